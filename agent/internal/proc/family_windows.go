package proc

import (
	"context"
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

// jobName is global, because a desktop and each SSH login may be in different Windows sessions.
func (id Identity) jobName() string { return fmt.Sprintf(`Global\orca-ctl-%d-%x`, id.PID, id.Start) }

// End kills the root's job, and waits for its members for at most twice grace.
// Windows has no signal that asks a process to end.
func (f Family) End(grace time.Duration) {
	members := []Identity{f.Root}
	if job, err := spawn.OpenJob(f.Root.jobName()); err == nil {
		defer job.Close()
		for _, pid := range job.Members() {
			if member, err := Identify(pid); err == nil {
				members = append(members, member)
			}
		}
		_ = job.Kill()
	} else {
		f.Root.Signal(syscall.SIGKILL)
	}
	await(members, 2*grace)
}

// Signal kills the process, whatever the signal, unless its pid now belongs to another.
func (id Identity) Signal(syscall.Signal) {
	if process, err := id.open(windows.PROCESS_TERMINATE); err == nil {
		_ = windows.TerminateProcess(process, spawn.Killed)
		_ = windows.CloseHandle(process)
	}
}

// AdoptOrphans has nothing to do: a job keeps its members whatever becomes of their parents.
func AdoptOrphans() {}

// RunWithin runs a command. Past timeout, it ends the command's family.
func RunWithin(cmd *spawn.Cmd, timeout, _ time.Duration) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	timer := time.AfterFunc(timeout, func() { _ = cmd.Kill() })
	if _ = cmd.Wait(); !timer.Stop() {
		return context.DeadlineExceeded
	}
	return nil
}
