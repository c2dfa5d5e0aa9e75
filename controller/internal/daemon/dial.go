package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// dial is a connection attempt in progress.
type dial struct {
	began  time.Time
	cancel context.CancelCauseFunc
	canAsk bool
	step   string
	// greeted is when the host sent its first bytes. advanced is set once a question or a further step has followed.
	greeted  time.Time
	advanced bool
	// background is set if no command asked for the dial. passive is set if it therefore will not start a stopped host.
	background, passive bool
}

// stale reports whether the dial has made no progress for so long that the network may have changed since it began.
func (d *dial) stale(restarts int) bool {
	if d.greeted.IsZero() {
		return !d.advanced && time.Since(d.began) > staleDial<<restarts
	}
	return !d.advanced && time.Since(d.greeted) > staleLogin<<restarts
}

// connect dials, deploys if need be, and takes the host's snapshot.
func (r *remote) connect() (*connection, error) {
	ctx, cancel := context.WithCancelCause(r.ctx)
	defer cancel(nil)
	d := &dial{began: time.Now(), cancel: cancel}
	dialog := hosts.Dialog{
		Progress: func(step string) { r.update(func() { d.step, d.advanced = step, d.advanced || d.step != "" }) },
		Banner:   func(text string) { r.update(func() { r.banner, d.advanced = text, true }) },
		Heard:    func() { r.update(func() { d.greeted = time.Now() }) },
	}
	var host *hosts.Host
	var seenBefore bool
	r.update(func() {
		select {
		case <-r.wake:
		default:
		}
		r.dials++
		r.dialling, r.retryAt, r.banner = d, time.Time{}, ""
		host, seenBefore, d.canAsk = r.host, r.Registry != "", r.asker() != nil
		d.background, d.passive, r.asked = !r.asked, !r.asked && host.Wakes(), false
	})
	dialog.Unasked = d.passive
	if d.canAsk {
		dialog.Ask = func(ctx context.Context, question hosts.Question) (string, error) { return r.ask(ctx, d, question) }
	}
	pipe, err := host.Connect(ctx, dialog)
	var conn *connection
	if err == nil {
		conn, err = r.join(ctx, pipe)
	}
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), errRestarted):
		err = errRestarted
	case seenBefore && wire.CodeOf(err) == wire.CodeHostUnknown:
		// A host that was reached before may not resolve from another network. Treat it as unreachable, and retry.
		err = wire.Errorf(wire.CodeHostUnreachable, "%v", err)
	}
	return conn, err
}

// asker is the latest caller who can answer questions.
func (r *remote) asker() *caller {
	for _, c := range slices.Backward(r.callers) {
		if c.CanAsk {
			return c
		}
	}
	return nil
}

func (r *remote) ask(ctx context.Context, d *dial, question hosts.Question) (string, error) {
	var asker *caller
	r.update(func() { asker, d.advanced = r.asker(), true })
	if asker == nil {
		return "", errors.New("the command that could answer has ended")
	}
	return asker.ask(ctx, question)
}
