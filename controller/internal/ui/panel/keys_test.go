package panel

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/picker"
)

func TestNoActionNeedsAlt(t *testing.T) {
	for _, b := range defaultKeys() {
		if first := altLast(b.keys)[0]; strings.Contains(first, "alt+") {
			t.Errorf("on a Mac, %s is offered as %s", b.action, first)
		}
	}
}

func TestAKeyHasOneMeaningInEveryList(t *testing.T) {
	meanings := map[string]action{}
	note := func(key string, a action) {
		if earlier, taken := meanings[key]; taken && earlier != a {
			t.Errorf("%s means both %s and %s", key, earlier, a)
		}
		meanings[key] = a
	}
	for _, b := range defaultKeys() {
		for _, key := range b.keys {
			// A review is no list, and has its own keys. Denying has the chat's key.
			if b.scope != inTab && b.scope != inDiff && b.action != "deny" {
				note(key, b.action)
			}
		}
	}
	for key, a := range picker.Keys {
		note(key, action(a))
	}
}

func TestOneKeyMayStillBeBoundDifferentlyInTwoLists(t *testing.T) {
	n := config.Keys{{Presses: []string{"n"}}}
	for _, own := range []map[string]config.Keys{{"deny": n}, {"deny": n, "new": n}} {
		c := new(config.Config)
		c.Keys = own
		keys, err := bind(c)
		if err != nil {
			t.Fatal(err)
		}
		if inbox, list := keys.find(inInbox, "n"), keys.find(inFleet, "n"); inbox != "deny" || list != "new" {
			t.Errorf("with %v, n does %q and %q", own, inbox, list)
		}
	}
}

func TestNDeniesARequestAndElseStartsASession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t, t.TempDir())
		m.push(asking())
		m.key("tab")
		if m.key("n"); !m.FormOpen() {
			t.Error("n in an empty inbox has not opened the form")
		}
		m.key("esc")
		m.push(asking(1))
		m.arrive("rm -r x")
		time.Sleep(time.Minute)
		if m.key("n"); m.FormOpen() || len(m.inbox.handled) != 1 {
			t.Errorf("n has not denied the request:\n%s", m.screen())
		}
	})
}

func TestOldKeysWorkUntilTheirActionIsRebound(t *testing.T) {
	c := new(config.Config)
	c.Keys = map[string]config.Keys{"go": {{Presses: []string{"!"}}}}
	keys, err := bind(c)
	if err != nil {
		t.Fatal(err)
	}
	got := []action{keys.find(inInbox, "D"), keys.find(inDiff, "p"), keys.find(inFleet, "p"), keys.find(inInbox, "g")}
	if !slices.Equal(got, []action{"dismiss_all", "previous_file", "", ""}) {
		t.Errorf("the keys do %q", got)
	}
}

func TestSlipsDecideNoRequest(t *testing.T) {
	for _, typed := range []string{"d", "say", "okay", "then"} {
		synctest.Test(t, func(t *testing.T) {
			m := open(t, t.TempDir())
			m.push(asking(1))
			m.key("tab")
			m.arrive("rm -r x")
			time.Sleep(time.Minute)
			for _, key := range typed {
				m.key(string(key))
			}
			if len(m.inbox.handled) > 0 {
				t.Errorf("typing %q has decided the request", typed)
			}
		})
	}
}
