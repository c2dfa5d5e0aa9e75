//go:build unix

package e2e

import (
	"fmt"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestDiffGoesOnPastFilesThatCannotBeRead(t *testing.T) {
	w := bareWorld(t)
	w.makeApp()
	w.ok("run", "gpu1", "--cwd", "app", "--name", "agent", "--", "cat")
	w.host.Run(t, `cd app; echo >new; echo >database; echo edited >>src/code; chmod 0 database src/code`)
	diff := must(w.JSON("", "diff", "agent"))(t)
	wantText(t, "the warning", diff.Stderr, "cannot be read", "database, src/code")
	want(t, "the files", fmt.Sprint(w.work("diff", "agent").Files), fmt.Sprint([]wire.FileDiff{{Path: "new", Status: "added", Added: 1}}))
}
