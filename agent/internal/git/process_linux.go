package git

import (
	"os"
	"path/filepath"
	"strconv"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
)

// RunsIn reports whether a process's current folder is dir, or lies below it.
func RunsIn(pid int, dir string) bool {
	current, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd")
	return err == nil && workspace.Within(current, dir)
}

// gitRunsIn reports whether a git may be at work in dir.
func gitRunsIn(dir string) bool {
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if pid, err := strconv.Atoi(process.Name()); err == nil && RunsIn(pid, dir) {
			if name, _ := os.ReadFile(filepath.Join("/proc", process.Name(), "comm")); string(name) == "git\n" {
				return true
			}
		}
	}
	return false
}
