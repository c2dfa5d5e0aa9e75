// Package executable writes programs for tests to run.
package executable

import (
	"os"
	"syscall"
)

// Write is os.WriteFile with forks held off. A child of a parallel test would keep the file
// open until its own exec, and starting the program would fail with "text file busy".
func Write(path, content string, mode os.FileMode) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(content), mode)
}
