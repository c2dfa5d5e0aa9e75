package holder

import (
	"context"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// wakeups are the things that a held queue waits for. None of them polls.
type wakeups struct {
	// alarm calls ring once the wall clock has reached at, unless ctx ends first. It does not block.
	alarm func(ctx context.Context, at time.Time, ring func())
	// alarmAt is the time that the alarm is set for, or zero.
	alarmAt     time.Time
	cancelAlarm context.CancelFunc
	// cancelWatch is set while the provider's credentials are watched.
	cancelWatch context.CancelFunc
}

// updateWakeups waits for what would end the queue's hold, and for nothing else.
func (h *holder) updateWakeups() {
	w, at, loggedOut := &h.wakeups, time.Time{}, false
	if h.takesPrompts() {
		at, loggedOut = h.state.WakeAt(), h.state.Outage.Reason == wire.HoldLoggedOut && !h.state.Running()
	}
	if !at.Equal(w.alarmAt) {
		cancel(&w.cancelAlarm)
		if w.alarmAt = at; !at.IsZero() {
			w.alarm(begin(&w.cancelAlarm), at, func() { h.post(h.limitPassed) })
		}
	}
	if !loggedOut {
		cancel(&w.cancelWatch)
	} else if w.cancelWatch == nil {
		h.run.credentials.watch(begin(&w.cancelWatch), func() { h.post(h.credentialsChanged) })
	}
}

func begin(stop *context.CancelFunc) (ctx context.Context) {
	ctx, *stop = context.WithCancel(context.Background())
	return ctx
}

func cancel(stop *context.CancelFunc) {
	if *stop != nil {
		(*stop)()
		*stop = nil
	}
}

func (h *holder) limitPassed() {
	h.wakeups.alarmAt = time.Time{} // If the clock has been set back since, the alarm is set again.
	cancel(&h.wakeups.cancelAlarm)
	if h.state.Wake(time.Now()) {
		h.notice("The wait for the usage limit is over.")
	}
}
