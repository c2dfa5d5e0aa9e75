package proc

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// Await waits until the process is proved to have ended. It need not be a child.
func (id Identity) Await(ctx context.Context) error {
	if fd, err := unix.PidfdOpen(id.PID, 0); err == nil {
		_ = unix.SetNonblock(fd, true)
		exit := os.NewFile(uintptr(fd), "exit")
		defer exit.Close()
		defer context.AfterFunc(ctx, func() { exit.Close() })()
		// The first check comes after the descriptor was opened, so the descriptor is known to refer to this process.
		if raw, err := exit.SyscallConn(); err == nil {
			_ = raw.Read(func(uintptr) bool { return id.Gone() })
		}
	}
	return id.poll(ctx)
}
