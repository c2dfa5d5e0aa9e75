package laptop

import (
	"fmt"
	"io/fs"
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

// RaceVariable is the NAME=value that makes a race-built process write its reports
// into home, where nobody would read its standard error.
func RaceVariable(home string) string {
	// By default each process sleeps for a second as it exits.
	return "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(home, "race-report")
}

// RaceReports returns the files below home that report a race. Controllers and
// holders run with no environment, so they report into their own logs.
func RaceReports(home string) string {
	var all strings.Builder
	_ = filepath.WalkDir(home, func(path string, _ fs.DirEntry, _ error) error {
		name := filepath.Base(path)
		if name == "controller.log" || name == "holder.log" || strings.HasPrefix(name, "race-report.") {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), "WARNING: DATA RACE") {
				fmt.Fprintf(&all, "%s:\n%s", path, text)
			}
		}
		return nil
	})
	return all.String()
}
