package holder

import (
	"fmt"
	"os"

	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/wire"
)

// spawn starts the run's process behind its gate, and records it.
func (h *holder) spawn(run *run, plan *launch.Plan, program proc.Program) (child *proc.Gated, err error) {
	record := h.record
	if record.Place, err = proc.Here(); err != nil && (!proc.RunsUnproved || run.adapter != nil) {
		return nil, fmt.Errorf("this host cannot prove which process is which: %w", err)
	}
	self, err := proc.Identify(os.Getpid())
	if err != nil {
		return nil, err
	}
	if run.lock, err = lockfile.Take(h.folder.RunLock()); err != nil {
		return nil, registry.StorageError(err)
	}
	start := proc.Start{Agent: h.agent, Dir: record.Session.Cwd, Program: program, Bound: run.sweep}
	if err := h.connect(run, plan, &start); err != nil {
		run.lock.Close()
		return nil, err
	}
	child, err = proc.StartGated(start)
	crash.At(crash.RunSpawned)
	if err == nil {
		session := &record.Session
		session.Fence++
		session.Route, session.Reason, session.Activity = plan.Route, plan.Reason, wire.Starting
		session.Root, session.Env, record.RootSet = plan.Root, plan.Given, plan.RootSet
		record.Run = &registry.Run{Process: child.Identity, Holder: self}
		if err = h.writeRecord(record); err != nil {
			child.Abandon()
		}
	}
	if err != nil {
		h.disconnect(run)
		run.lock.Close()
		return nil, err
	}
	run.family = h.family()
	run.family.Adopted = true
	// The last run's end no longer describes the session.
	h.state.Exit, h.state.Ready = nil, false
	return child, nil
}

// connect makes the run's pipes or PTY, and puts the child's ends in start.
func (h *holder) connect(run *run, plan *launch.Plan, start *proc.Start) (err error) {
	if run.adapter == nil {
		start.Terminal, err = h.terminal.Begin(plan.Terminal)
		return err
	}
	if run.pipes, start.Pipes, err = openPipes(); err == nil {
		run.pipes.listen()
	}
	return err
}

// disconnect takes the last output of a process that has ended.
func (h *holder) disconnect(run *run) {
	if run.pipes != nil {
		run.pipes.drain()
	} else if !run.orphan {
		h.terminal.Finish()
	}
}

// family is that of the recorded run.
func (h *holder) family() proc.Family {
	root := h.record.Run.Process
	return proc.Family{Root: root, Session: !root.Gone(), Mark: fmt.Sprintf("ORCA_CTL_RUN=%s.%d", h.folder.ID(), h.record.Session.Fence)}
}
