package holder

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// exitTimeout is how long a process has to end once its input is closed.
	exitTimeout = 1500 * time.Millisecond
	// killTimeout is how long it has after SIGTERM, and again after SIGKILL.
	killTimeout = 2 * time.Second
	// maxEvidence bounds the provider's error output in a verdict.
	maxEvidence = 600
)

// stop ends the run because a user asked.
func (h *holder) stop() {
	if run := h.run; run != nil && run.exit == nil {
		run.stopped = true
		run.end(h)
	}
}

// onHostShutdown ends the run as the host asks, leaving its queue for a resume.
func (h *holder) onHostShutdown() {
	if run := h.run; run != nil {
		run.hostShutdown = true
		run.end(h)
	}
}

// end asks the process to end, and kills it if it does not.
func (r *run) end(h *holder) {
	if r.stopping || r.exit != nil {
		return
	}
	r.stopping = true
	timeout := exitTimeout
	switch {
	case r.orphan:
		timeout = 0
	case r.adapter == nil:
		h.terminal.Hangup()
	default:
		if h.state.Ready && r.failure == nil {
			r.adapter.Interrupt()
		}
		r.pipes.closeInput()
	}
	family := r.family
	r.forcing.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		// Once the root has gone, processEnded clears up.
		if family.Root.Await(ctx) != nil {
			family.End(killTimeout)
		}
	})
}

func (h *holder) childEnded(exit proc.Exit) {
	if run := h.run; run != nil && !run.orphan && run.exit == nil && exit.PID == run.family.Root.PID {
		h.processEnded(registry.Exit{Code: &exit.Code, Evidence: fmt.Sprintf("pid %d %s", exit.PID, exit.How)})
	}
}

// processEnded clears away what the process left, and then finishes the run.
// Only then can the session be resumed, so no helper of the old provider meets a new one.
func (h *holder) processEnded(exit registry.Exit) {
	run := h.run
	run.exit = &exit
	sweep := run.sweep || run.stopping
	// An orphan may be a shell, whose jobs stay unless it was stopped.
	run.family.Session = run.family.Session && (run.stopping || !run.orphan)
	session, loggedIn := h.record.Session, h.record.Login && exit.Code != nil && *exit.Code == 0
	awaitSnapshots := h.finishSnapshots()
	go func() {
		awaitSnapshots()
		run.changes.finish()
		run.forcing.Wait() // It signals every child of the holder, so it must not meet the next run.
		if sweep {
			run.family.End(killTimeout)
		}
		h.disconnect(run)
		if loggedIn {
			announceLogin(h.folder.Registry(), session)
		}
		h.post(h.finish)
	}()
}

func (h *holder) finish() {
	run, exit := h.run, h.run.exit
	h.abandonSnapshots()
	if run.adapter != nil {
		for _, event := range run.redact.release() {
			h.emit(event)
		}
	}
	if h.relaunch(run) {
		return
	}
	exit.Stopped, exit.Lost = run.stopped, !run.stopped && (run.hostShutdown || exit.Code == nil)
	switch {
	case h.record.Session.Leaving():
		exit.Evidence = "stopped, to move to " + h.record.Session.Move.To.Host
	case run.stopped:
		exit.Evidence = "stopped: " + exit.Evidence
	case run.hostShutdown:
		exit.Evidence = "the host told its holder to end: " + exit.Evidence
	default:
		if words := run.failureText(); words != "" {
			exit.Evidence += ": " + words
		}
	}
	if h.record.Session.Move != nil {
		h.closeOpenWork(wire.StateInterrupted, "the session was moved") // Its queue goes along.
	} else if run.stopped {
		h.closeOpenWork(wire.StateInterrupted, "the session was stopped")
		h.stopQueue()
	} else if exit.Lost {
		h.closeOpenWork(wire.StateFailed, "the session was cut off: "+exit.Evidence)
	} else {
		h.closeOpenWork(wire.StateFailed, "the provider exited")
	}
	if !h.state.Ready && !exit.Lost && h.state.Fence == 1 {
		h.rejectWaiting("the provider did not start")
	}
	h.emit(wire.Event{Kind: wire.KindExit, Reason: exit.Evidence, ExitCode: exit.Code, Fence: h.state.Fence})
	h.state.Exit, h.state.dirty = exit, true
	run.lock.Close()
	h.run = nil
}

// failureText explains a run that failed.
func (r *run) failureText() string {
	var words string
	if r.pipes != nil && *r.exit.Code != 0 {
		words = r.pipes.errors.String()
	}
	if r.failure != nil {
		words = r.failure.Error()
	}
	if words == "" {
		return ""
	}
	return plain.Brief(r.redact.Replace(words), maxEvidence)
}

// closeOpenWork closes all that was open, once the provider's output can no longer be read.
func (h *holder) closeOpenWork(turn wire.State, why string) {
	for _, pending := range slices.Clone(h.state.Pending) {
		h.emit(wire.Event{Kind: wire.KindResolution, ID: pending.ID, State: wire.StateWithdrawn, Text: why})
	}
	if len(h.state.Background) > 0 {
		h.emit(wire.Event{Kind: wire.KindBackground})
	}
	current, turning := cmp.Or(h.state.Turn, h.state.Current), h.state.Turning
	h.resolveUnconfirmed(why)
	if turning || h.state.Current != "" {
		h.emit(wire.Event{Kind: wire.KindTurn, ID: current, State: turn, Reason: why})
	}
	h.endTurn(turn) // A turn in the provider's own interface has no event.
	h.state.Current, h.state.dirty = "", true
}
