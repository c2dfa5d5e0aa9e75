//go:build unix

package e2e

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestProviderThatIsTooOldRunsInATerminal(t *testing.T) {
	w := bareWorld(t)
	const old = `#!/bin/sh
case $* in
--version) echo '2.1.149 (Claude Code)'; exit ;;
*stream-json*) ;;
*) echo 'its own interface'; exec cat ;;
esac
`
	w.plant("old", old+standin.Script)
	w.configure("[providers.claude]\npath = \"~/old\"\n")
	const why = "is version 2.1.149, and a chat needs 2.1.150 or later; update claude"

	w.refused(1, wire.CodeProviderTooOld, []string{"run", "gpu1", "--structured"}, why)
	session := w.ok("run", "gpu1").Session
	want(t, "the route", session.Route, wire.Terminal)
	wantText(t, "the reason", session.Reason, "provider_too_old: ", why)
	w.terminal("attach", session.ID).Wait("its own interface")
	wantText(t, "doctor", string(must(w.Command("doctor", "gpu1").Output())(t)), why)

	w.ok("stop", session.ID)
	w.plant("old", standin.Script)
	want(t, "the route after an update", w.ok("resume", session.ID).Session.Route, wire.Structured)
}
