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
// The detector writes to standard error, and so does this test.
func TestBackgroundProcessesReportRaces(t *testing.T) {
	w := standInWorld(t)
	session := w.start("claude")
	const report = "WARNING: DATA RACE"

	controller := fmt.Sprint("/proc/", w.controller())
	wantText(t, "the controller's build", must(buildinfo.ReadFile(controller+"/exe"))(t).String(), "-race=true")
	check(t, os.WriteFile(controller+"/fd/2", []byte(report), 0))
	wantText(t, "the laptop's reports", laptop.RaceReports(w.Home), report)
	check(t, os.Truncate(controller+"/fd/2", 0))

	holder := fmt.Sprint("/proc/", session.HolderPID)
	w.host.Run(t, "cp "+holder+"/exe holder && echo "+report+" >"+holder+"/fd/2")
	wantText(t, "the holder's build", must(buildinfo.ReadFile(w.host.HomeOnDisk+"/holder"))(t).String(), "-race=true")
	wantText(t, "the host's reports", laptop.RaceReports(w.host.HomeOnDisk), report)
	w.host.Run(t, ": >"+holder+"/fd/2")

	gateway := w.processes(" serve /")[0]
	wantText(t, "the gateway's environment", w.host.Run(t, fmt.Sprintf("cat /proc/%d/environ", gateway.PID)), laptop.RaceVariable(w.host.Home))
}
