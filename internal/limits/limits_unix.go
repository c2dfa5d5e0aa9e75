//go:build unix

package limits

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const ownerBits = 0o700

// clearedBits are those that KeepOwnerAccess took out of the umask.
var clearedBits int

// KeepOwnerAccess takes the owner's bits out of this process's umask, so that
// its files and folders get the modes 0600 and 0700 whatever the user has set.
// Call it before anything is created.
func KeepOwnerAccess() {
	umask := unix.Umask(0o077)
	unix.Umask(umask &^ ownerBits)
	clearedBits |= umask & ownerBits
}

// Inherited returns the limits that this process was started with, or nil if they cannot be read.
func Inherited() *wire.ProcessLimits { return inherited() }

var inherited = sync.OnceValue(func() *wire.ProcessLimits {
	// Ask a child for these two. Go raises its own soft limit on open files and restores the original only for
	// children, and the umask cannot be read without changing it.
	shell := spawn.Command(context.Background(), "/bin/sh", "-c", "umask; ulimit -Sn")
	shell.Env, shell.Dir = []string{}, "/"
	output, err := shell.Output()
	if err != nil {
		return nil
	}
	own := &wire.ProcessLimits{Resources: map[string]wire.ResourceLimit{}}
	var openFiles string
	if _, err := fmt.Sscanf(string(output), "%o\n%s", &own.Umask, &openFiles); err != nil {
		return nil
	}
	own.Umask |= clearedBits
	if own.Nice, err = nice(); err != nil {
		return nil
	}
	for name, resource := range resources {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil {
			continue
		}
		if soft, err := strconv.ParseUint(openFiles, 10, 64); err == nil && resource == unix.RLIMIT_NOFILE {
			limit.Cur = soft
		}
		own.Resources[name] = wire.ResourceLimit{Soft: limit.Cur, Hard: limit.Max}
	}
	return own
})

// Apply gives the limits, as far as this process may, to the program that the calling goroutine executes next.
func Apply(want *wire.ProcessLimits) {
	if want == nil {
		return
	}
	runtime.LockOSThread() // On Linux each thread has its own nice value.
	unix.Umask(want.Umask)
	for name, wanted := range want.Resources {
		resource, known := resources[name]
		if !known || unix.Setrlimit(resource, &unix.Rlimit{Cur: wanted.Soft, Max: wanted.Hard}) == nil {
			continue
		}
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			limit.Cur = min(wanted.Soft, limit.Max)
			_ = unix.Setrlimit(resource, &limit)
		}
	}
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, want.Nice) // A failure was reported beforehand, through Unreachable.
}
