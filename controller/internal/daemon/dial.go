package daemon

import (
	"context"
	"errors"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// dial is an attempt under way.
type dial struct {
	began  time.Time
	cancel context.CancelCauseFunc
	canAsk bool
	step   string
	// greeted is when the host first spoke, and advanced says that a question or a further step has followed.
	greeted  time.Time
	advanced bool
	// unasked says that no command wanted it, and passive that it will therefore not start a host that has stopped.
	unasked, passive bool
}

// stale reports whether the dial has got nowhere for so long that the network may have changed under it.
func (d *dial) stale(restarts int) bool {
	if d.greeted.IsZero() {
		return !d.advanced && time.Since(d.began) > staleDial<<restarts
	}
	return !d.advanced && time.Since(d.greeted) > staleLogin<<restarts
}

// connect dials, deploys if need be, and takes the host's snapshot.
func (p *peer) connect() (*connection, error) {
	ctx, cancel := context.WithCancelCause(p.ctx)
	defer cancel(nil)
	d := &dial{began: time.Now(), cancel: cancel}
	dialog := hosts.Dialog{
		Progress: func(step string) { p.update(func() { d.step, d.advanced = step, d.advanced || d.step != "" }) },
		Banner:   func(text string) { p.update(func() { p.banner, d.advanced = text, true }) },
		Heard:    func() { p.update(func() { d.greeted = time.Now() }) },
	}
	var host *hosts.Host
	var seenBefore bool
	p.update(func() {
		select {
		case <-p.wake:
		default:
		}
		p.dials++
		p.dialling, p.retryAt, p.banner = d, time.Time{}, ""
		host, seenBefore, d.canAsk = p.host, p.Registry != "", p.asker() != nil
		d.unasked, d.passive, p.asked = !p.asked, !p.asked && host.Wakes(), false
	})
	dialog.Unasked = d.passive
	if d.canAsk {
		dialog.Ask = func(ctx context.Context, question hosts.Question) (string, error) { return p.ask(ctx, d, question) }
	}
	pipe, err := host.Connect(ctx, dialog)
	var conn *connection
	if err == nil {
		conn, err = p.join(ctx, pipe)
	}
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), errRestarted):
		err = errRestarted
	case seenBefore && wire.CodeOf(err) == wire.CodeHostUnknown:
		// Away from its network a host's name does not resolve.
		err = wire.Errorf(wire.CodeHostUnreachable, "%v", err)
	}
	return conn, err
}

// asker is the latest caller who can answer questions.
func (p *peer) asker() *caller {
	for _, c := range slices.Backward(p.callers) {
		if c.CanAsk {
			return c
		}
	}
	return nil
}

func (p *peer) ask(ctx context.Context, d *dial, question hosts.Question) (string, error) {
	var asker *caller
	p.update(func() { asker, d.advanced = p.asker(), true })
	if asker == nil {
		return "", errors.New("the command that could answer has ended")
	}
	return asker.ask(ctx, question)
}
