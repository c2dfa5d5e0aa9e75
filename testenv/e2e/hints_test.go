//go:build unix

package e2e

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Without --host, a command that is pasted from a message would act on local.
func TestSuggestedCommandsNameTheirHost(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	for _, subcommand := range []string{"init", "ls"} {
		said := must(w.Command(inApp("ticket", subcommand)...).Output())(t)
		wantText(t, subcommand, string(said), "`orca-ctl ticket intake TEXT --host gpu1 --cwd "+w.host.Home+"/app`")
	}
	w.refused(1, wire.CodeSelectorNotFound, []string{"worktree", "rm", "branch:none", "--host", "gpu1"}, "`orca-ctl worktree list --host gpu1`")
	w.refused(2, wire.CodeUsage, []string{"worktree", "show", "path:app"}, "takes no arguments")
}
