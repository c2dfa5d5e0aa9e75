//go:build crash && unix

package crash

import (
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

// No process table shows goroutines, so on SIGUSR1 the process writes their number to its GoroutineFile.
func init() {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	go func() {
		for range asked {
			_ = os.WriteFile(filepath.Join(filepath.Dir(os.Args[0]), GoroutineFile(os.Getpid())), []byte(strconv.Itoa(runtime.NumGoroutine())), 0o600)
		}
	}()
}
