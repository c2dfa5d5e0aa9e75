package holder

import (
	"cmp"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stopTask ends one of the provider's background tasks.
func (h *holder) stopTask(call Call) (answered chan struct{}, err error) {
	if err := h.checkConnected(); err != nil {
		return nil, err
	}
	var running []string
	for _, task := range h.state.Background {
		running = append(running, task.ID)
	}
	stopper, ok := h.run.adapter.(provider.TaskStopper)
	if !ok || !slices.Contains(running, call.Target) {
		return nil, wire.Errorf(wire.CodeUsage, "%s has no background task %q; those that run: %s", h.record.Session.Name, call.Target, cmp.Or(strings.Join(running, ", "), "none"))
	}
	return h.askProvider(call, func(done func(error)) { stopper.StopTask(call.Target, done) })
}

// announceCompleted makes news of a completed turn. A background agent ends
// and starts another turn, which is the news then. A command may run for ever.
func (h *holder) announceCompleted() {
	s := &h.state
	summary := cmp.Or(s.Last, "The turn is complete.")
	switch {
	case len(s.Background) == 0:
		h.announce(wire.ItemFinished, summary)
	case !slices.ContainsFunc(s.Background, func(task wire.Task) bool { return task.Kind != wire.TaskCommand }):
		h.announce(wire.ItemBackground, summary)
	}
}
