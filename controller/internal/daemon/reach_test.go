package daemon

import (
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestACallerThatSleptThroughALinkGetsAnError(t *testing.T) {
	// The dial that the caller waits for has failed, and a link that is gone again has cleared the reason.
	p := &remote{fleet: new(fleet), ctx: t.Context(), running: true, dials: 1, failed: 1, dialling: &dial{advanced: true}}
	conn, err := p.awaitLink(&caller{Request: &api.Request{RetryFor: time.Millisecond}, ctx: t.Context()}, "gpu1")
	if conn != nil || wire.CodeOf(err) != wire.CodeHostUnreachable {
		t.Fatalf("got %v and %v", conn, err)
	}
}
