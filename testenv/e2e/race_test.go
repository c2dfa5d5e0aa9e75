//go:build linux && race

package e2e

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
)

// Without this, a run under the race detector could pass while it watched nothing.
func TestBackgroundProcessesReportRaces(t *testing.T) {
	w := standInWorld(t)
	holder := w.start("claude").HolderPID

	controller := fmt.Sprint("/proc/", w.controller())
	wantText(t, "the controller's build", must(buildinfo.ReadFile(controller+"/exe"))(t).String(), "-race=true")
	wantText(t, "the controller's environment", string(must(os.ReadFile(controller+"/environ"))(t)), laptop.RaceVariable(w.Home))

	w.host.Run(t, fmt.Sprintf("cp /proc/%d/exe holder", holder))
	wantText(t, "the holder's build", must(buildinfo.ReadFile(w.host.HomeOnDisk+"/holder"))(t).String(), "-race=true")
	wantText(t, "the holder's environment", w.host.Run(t, fmt.Sprintf("cat /proc/%d/environ", holder)), laptop.RaceVariable(w.host.Home))
}
