package providers

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// killProcessesOf ends every process that runs with this test home, and returns once none is left. A provider
// that is exiting still writes to its home, which would make the home's removal fail. It finds them on Linux only.
func killProcessesOf(home string) {
	for found := true; found; {
		found = false
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			env, _ := os.ReadFile(file)
			if !slices.Contains(strings.Split(string(env), "\x00"), "HOME="+home) {
				continue
			}
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			if process, err := os.FindProcess(pid); err == nil && pid != os.Getpid() {
				found = process.Kill() == nil || found
				_ = process.Release()
			}
		}
	}
}
