package daemon

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOldestOrphansAreForgottenPastTheLimit(t *testing.T) {
	r := new(remote)
	r.Orphans = map[string]orphan{}
	for n := range 5 {
		id := strconv.Itoa(n)
		r.Orphans[id] = orphan{Session: wire.Session{ID: id, Evidence: strings.Repeat("x", maxOrphansSize/4-1000)}, Time: time.Unix(int64(n), 0)}
	}
	r.trimOrphans()
	if _, kept := r.Orphans["0"]; kept || len(r.Orphans) != 4 {
		t.Errorf("%d are kept; the oldest: %v", len(r.Orphans), kept)
	}
}
