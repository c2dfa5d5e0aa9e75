package serve

import (
	"log/slog"
	"os"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestVersionOneIsStillRead(t *testing.T) {
	// The clock in here starts in the year 2000, when the sample's offer is open.
	synctest.Test(t, func(t *testing.T) {
		day := time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
		want := State{
			Devices: []Device{{ID: "3f9a61c07b", Name: "dev@laptop", Scope: share.Answer, Sessions: []Session{{ID: "k3x9", Name: "fix-login"}}, Key: "SHA256:device", Joined: day, LastUsed: day.Add(time.Hour)}},
			Offers:  []Device{{ID: "77d0e2a914", Scope: share.Control, Key: "SHA256:offer", Expires: day}},
			Reach:   Reach{Listen: "0.0.0.0:7422", Relay: pairing.Way{Address: "ssh://dev@vps.example.org:22", Relay: "vps", Port: 20008}},
		}
		if got := must(Store("testdata/v1").Read()); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestNewerBookIsRefusedAndKept(t *testing.T) {
	store, newer := Store(t.TempDir()), `{"version":2,"state":{}}`
	must(0, os.WriteFile(store.file().Path, []byte(newer), 0o600))
	_, err := Open(store, echo, slog.New(slog.DiscardHandler))
	wantCode(t, "serving", err, wire.CodeNewerFormat)
	_, _, err = store.Offer(pairing.Way{}, Device{}, time.Hour)
	wantCode(t, "an offer", err, wire.CodeNewerFormat)
	if got := string(must(os.ReadFile(store.file().Path))); got != newer {
		t.Errorf("the file is now %s", got)
	}
}

func TestOfferExpiresEvenAfterItsLogin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := Store(t.TempDir())
		code, _, err := store.Offer(pairing.Way{}, Device{}, time.Minute)
		key := ssh.FingerprintSHA256(must(code, err).Signer().PublicKey())
		time.Sleep(time.Minute)
		if _, err := store.enrol(key, pairing.Signer("late").PublicKey(), ""); err == nil {
			t.Error("an expired code enrolled a device")
		}
	})
}

func TestNameCannotHideAnotherDevicesID(t *testing.T) {
	store := Store(t.TempDir())
	must(0, store.change(func(state *State) error {
		state.Devices = []Device{{ID: "aa11", Name: "aa22", Key: "1"}, {ID: "aa22", Name: "Laptop", Key: "2"}, {ID: "aa33", Name: "laptop", Key: "3"}}
		return nil
	}))
	for word, code := range map[string]wire.Code{"aa": wire.CodeAmbiguous, "laptop": wire.CodeAmbiguous, "": wire.CodeSelectorNotFound, "b": wire.CodeSelectorNotFound} {
		_, err := store.Revoke(t.Context(), word)
		wantCode(t, word, err, code)
	}
	for _, c := range [][2]string{{"AA22", "2"}, {"LAPTOP", "3"}, {"aa", "1"}} {
		if got := must(store.Revoke(t.Context(), c[0])); got.Key != c[1] {
			t.Errorf("%s revoked %+v", c[0], got)
		}
	}
}

func TestADevicesNameGoesBeforeThatOfAnOpenCode(t *testing.T) {
	store := Store(t.TempDir())
	must(0, store.change(func(state *State) error {
		state.Devices = []Device{{ID: "aa11", Name: "phone", Key: "1", Joined: now()}}
		state.Offers = []Device{{ID: "aa22", Name: "phone", Key: "2", Expires: now().Add(time.Hour)}}
		return nil
	}))
	_, err := store.Revoke(t.Context(), "aa")
	wantCode(t, "the start of both ids", err, wire.CodeAmbiguous)
	if got := must(store.Revoke(t.Context(), "phone")); got.Key != "1" {
		t.Errorf("revoked %+v", got)
	}
}
