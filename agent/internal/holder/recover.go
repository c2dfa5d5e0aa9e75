package holder

import (
	"cmp"
	"context"
	"fmt"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// recover takes over from a holder that left a run unended.
func (h *holder) recover() error {
	fence := h.record.Session.Fence
	if !h.record.Unended() || h.state.Fence == fence && h.state.Exit != nil {
		h.state.Fence, h.state.Exit = fence, cmp.Or(h.state.Exit, exitOf(&h.record))
		return nil
	}
	session := h.folder.Judge(&h.record)
	if session.Verdict == wire.Unverifiable {
		return unverifiable(session)
	}
	if h.state.Fence != fence {
		h.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateLaunched, Fence: fence})
	}
	// After a reboot the recorded pid means nothing, and nothing is left to sweep.
	h.run = &run{orphan: true, family: h.family(), sweep: h.record.ThisBoot(), stopped: h.state.Stopped == fence || h.record.Session.Leaving()}
	if session.Verdict == wire.Exited {
		h.processEnded(registry.Exit{Evidence: session.Evidence})
		return nil
	}
	if !h.state.Orphaned {
		h.closeOpenWork(wire.StateFailed, "the session's holder was killed")
		h.emit(wire.Event{Kind: wire.KindGap, Reason: "the session's holder was killed; what its process does from here on is not recorded"})
		h.state.Orphaned = true
	}
	if h.run.stopped {
		h.stop()
	}
	process := h.run.family.Root
	go func() {
		_ = process.Await(context.Background())
		h.post(func() { h.processEnded(registry.Exit{Evidence: fmt.Sprintf("pid %d is gone", process.PID)}) })
	}()
	return nil
}

func exitOf(record *registry.Record) *registry.Exit {
	if record.Run == nil {
		return nil
	}
	return record.Run.Exit
}
