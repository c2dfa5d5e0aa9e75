package laptop

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// Race reports whether this program was built with the race detector. Build
// then gives orca-ctl and its agents the detector too.
func Race() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

const raceReport = "race-report"

// RaceVariable is the NAME=value that makes every race-built process write its
// reports into home, since nobody reads a background process's standard error.
func RaceVariable(home string) string {
	// By default each process sleeps for a second as it exits.
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(home, raceReport)
}

// RaceReports returns all that was reported into home.
func RaceReports(home string) string {
	var all strings.Builder
	paths, _ := filepath.Glob(filepath.Join(home, raceReport+".*"))
	for _, path := range paths {
		report, err := os.ReadFile(path)
		if err != nil {
			report = []byte(err.Error())
		}
		all.Write(report)
	}
	return all.String()
}
