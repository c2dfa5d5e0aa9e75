// Package upkeep removes expired sessions and old agents from a host, and checks how it is set up.
package upkeep

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// defaultKeepDays is how long an ended session stays, unless its start said otherwise.
	defaultKeepDays = 90
	agentPrefix     = "orca-agent-"
)

// Expired reports whether an exited session is past its retention period.
func Expired(record *registry.Record, now time.Time) bool {
	days := record.KeepDays
	if days == 0 {
		days = defaultKeepDays
	}
	return days > 0 && record.Session.Move == nil && record.Run != nil && record.Run.Exit != nil && now.After(record.Session.Updated.AddDate(0, 0, days))
}

// RemoveOldAgents deletes the older agents in this one's folder that no process is running.
func RemoveOldAgents(agent string, reg registry.Registry) {
	own, err := os.Stat(agent)
	all := agents(agent)
	if err != nil || len(all) < 2 {
		return
	}
	records, _ := reg.Records()
	for _, record := range records {
		// Another machine that shares the folder may be running one, which this process table would not show.
		if folder, _ := reg.Folder(record.Session.ID); folder.Foreign(record) {
			return
		}
	}
	for _, path := range all {
		if info, err := os.Stat(path); err == nil && info.ModTime().Before(own.ModTime()) && !proc.Runs(filepath.Base(path)) {
			_ = os.Remove(path)
		}
	}
}

func agents(agent string) []string {
	files, _ := os.ReadDir(filepath.Dir(agent))
	var paths []string
	for _, file := range files {
		if strings.HasPrefix(file.Name(), agentPrefix) {
			paths = append(paths, filepath.Join(filepath.Dir(agent), file.Name()))
		}
	}
	return paths
}

// Uninstall deletes the agents and the registry. It leaves whatever else is in
// their folders, such as worktrees, and the folders too unless they are then empty.
func Uninstall(agent string, reg registry.Registry) error {
	var failures []error
	for _, path := range reg.Contents() {
		failures = append(failures, registry.RemoveAll(path))
	}
	for _, path := range agents(agent) {
		failures = append(failures, removeAgent(path))
	}
	bin := filepath.Dir(agent)
	for _, dir := range []string{bin, filepath.Dir(bin), string(reg)} {
		_ = os.Remove(dir)
	}
	if err := errors.Join(failures...); err != nil {
		return wire.Errorf(wire.CodeFailed, "not everything could be removed: %v", err)
	}
	return nil
}
