//go:build unix

package proc

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// End asks every member to end, kills those left after grace, and waits as long again for them.
func (f Family) End(grace time.Duration) {
	members := f.Signal(syscall.SIGTERM)
	await(members, grace)
	// A member may fork between being listed and being killed.
	for deadline := time.Now().Add(grace); len(members) > 0; {
		for _, member := range members {
			member.Signal(syscall.SIGKILL)
		}
		members = f.Signal(syscall.SIGKILL)
		if await(members, time.Until(deadline)); time.Now().After(deadline) {
			return
		}
	}
}

// Signal signals every member, and returns them.
func (f Family) Signal(signal syscall.Signal) []Identity {
	members := f.members()
	for _, member := range members {
		member.Signal(signal)
	}
	return members
}

// Signal signals the process, unless its pid now belongs to another.
func (id Identity) Signal(signal syscall.Signal) {
	// The handle pins the process where the kernel can, so the check holds until the signal.
	process, err := os.FindProcess(id.PID)
	if err != nil {
		return
	}
	defer func() { _ = process.Release() }()
	if presence, err := id.Check(); err == nil && presence == Present {
		_ = process.Signal(signal)
	}
}

func (f Family) members() []Identity {
	self := os.Getpid()
	children := map[int][]entry{}
	var next []entry
	for _, row := range table() {
		children[row.parent] = append(children[row.parent], row)
		if row.Identity == f.Root || f.Adopted && row.parent == self || f.inSession(row) || f.Mark != "" && slices.Contains(Environment(row.PID), f.Mark) {
			next = append(next, row)
		}
	}
	var members []Identity
	seen := map[int]bool{self: true}
	for ; len(next) > 0; next = next[1:] {
		row := next[0]
		// A session that was started from within this one is spared.
		if seen[row.PID] || row.Identity != f.Root && heldFolder(row.PID) != "" {
			continue
		}
		seen[row.PID] = true
		if !row.zombie {
			members = append(members, row.Identity)
		}
		next = append(next, children[row.PID]...)
	}
	return members
}

func (f Family) inSession(row entry) bool {
	if !f.Session {
		return false
	}
	session, err := unix.Getsid(row.PID)
	return err == nil && session == f.Root.PID
}

// RunWithin runs a command in a process that calls Reap. Past timeout, it ends the command's family.
func RunWithin(cmd *spawn.Cmd, timeout, grace time.Duration) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	identity, gone := Identify(cmd.Process.Pid)
	_ = cmd.Process.Release()
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if gone != nil || identity.Await(ctx) == nil {
		return nil
	}
	Family{Root: identity}.End(grace)
	return ctx.Err()
}
