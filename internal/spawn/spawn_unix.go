//go:build unix

package spawn

import (
	"context"
	"os"
	"syscall"
)

type platform struct{} //nolint:unused // Only Windows has fields in it.

// Terminal is a program's side of a PTY.
type Terminal = *os.File

// Shell prepares a user's command line to run in sh, in the mode Isolated.
func Shell(ctx context.Context, text string) *Cmd {
	c := Command(ctx, "/bin/sh", "-c", text)
	c.Args[0], c.Mode = "sh", Isolated
	return c
}

// Start starts the child.
func (c *Cmd) Start() error {
	if c.Mode == Isolated || c.Mode == Detached {
		if c.SysProcAttr == nil {
			c.SysProcAttr = new(syscall.SysProcAttr)
		}
		c.SysProcAttr.Setsid = true
	}
	return c.Cmd.Start()
}

// Kill ends a started child at once, and its descendants if its mode says so.
func (c *Cmd) Kill() error {
	if c.Mode == Isolated {
		return syscall.Kill(-c.Process.Pid, syscall.SIGKILL)
	}
	return c.Process.Kill()
}

// Executable reports whether path is a program.
func Executable(path string, _ []string) (string, bool) {
	info, err := os.Stat(path)
	return path, err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// Replace turns this process into another program. It returns only if that fails.
func Replace(path string, args, env []string) error { return syscall.Exec(path, args, env) }
