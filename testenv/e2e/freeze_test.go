//go:build unix

package e2e

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
)

func TestCostlyReplyFreezesNoView(t *testing.T) {
	w := newWorld(t)
	nested := strings.Repeat("*a **a ", 2000) + "b" + strings.Repeat(" a** a*", 2000)
	table := strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + "\n" + strings.Repeat("|\n", 1000)
	w.api.On("draw", modelapi.Text(nested, "\n\n", table, "\nThe **end**."))
	w.wait(w.start("claude", "--prompt", "draw").ID, "idle")
	panel, chat := w.terminal(), w.terminal("attach", "claude")
	panel.Wait("gpu1")
	panel.Resize(140, 40)
	panel.Wait("The end.")
	panel.Keys("q")
	chat.Wait("The end.")
	chat.Keys("C-c", "C-c")
	want(t, "the exit codes", [2]int{panel.WaitExit(), chat.WaitExit()}, [2]int{})
}
