//go:build unix

package ops

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/client/clienttest"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestHostSaysWhichProviderCanPlayARoleUnlessItIsTooOld(t *testing.T) {
	publishes := func(x clienttest.Exchange) {
		x.Reply(wire.Reply{Providers: []wire.ProviderInfo{{Name: "codex"}, {Name: "gemini", Roles: true}}})
	}
	tooOld := func(x clienttest.Exchange) { x.Refuse(wire.CodeUnsupported) }
	for able, host := range map[string]func(clienttest.Exchange){"gemini": publishes, "codex": tooOld} {
		site := (&Client{Client: clienttest.New(t, host)}).Site("desk", "")
		for _, beside := range []string{"codex", "gemini", wire.ProviderTerminal} {
			if got, err := site.RoleProvider(t.Context(), beside); err != nil || (got != "") != (beside == able) {
				t.Errorf("where only %s is able, %s gives %q and %v", able, beside, got, err)
			}
		}
	}
}
