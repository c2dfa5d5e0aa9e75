package paired

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

var sample = pairing.Host{Way: pairing.Way{Address: "ssh://dev@vps.example.org:22", Relay: "vps", Port: 20008}, Fingerprint: "SHA256:host", Secret: "SAMPLE"}

func TestVersionOneIsStillRead(t *testing.T) {
	if all, err := In("testdata/v1").All(); err != nil || len(all) != 1 || all["desk"] != sample {
		t.Errorf("got %#v, %v", all, err)
	}
}

func TestKeyIsNeverOverwritten(t *testing.T) {
	store := In(t.TempDir())
	first, second := store.Add("desk", Joined{Host: sample}), store.Add("desk", Joined{Host: pairing.Host{Secret: "other"}})
	if all, _ := store.All(); first != nil || wire.CodeOf(second) != wire.CodeNameInUse || all["desk"] != sample {
		t.Errorf("got %v, %v and %#v", first, second, all)
	}
}
