package client

import (
	"context"
	"errors"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

// workTimeout is how long Gather waits for a host that has shown that it is there.
const workTimeout = 2 * time.Minute

var errGatherOver = errors.New("the time for slow hosts is over")

// Gather makes a call that changes nothing on the named hosts, or on all known ones. It gives an entry for
// each: with a Reply, with the Reason for none, or still api.Connecting once the timeout has passed.
func (c *Client) Gather(ctx context.Context, names []string, call wire.Call, timeout time.Duration) ([]api.Gathered, error) {
	if err := call.Check(); err != nil {
		return nil, err
	}
	answers, err := c.gather(ctx, names, call, timeout)
	if errors.Is(err, errBroken) { // The controller was killed or replaced.
		answers, err = c.gather(ctx, names, call, timeout)
	}
	for i, answer := range answers {
		if host := &answers[i].Host; !answer.Done && host.Contact == api.Connected {
			host.Code, host.Reason = wire.CodeTimeout, "it is still working out its answer; ask again"
		}
	}
	return answers, err
}

func (c *Client) gather(ctx context.Context, names []string, call wire.Call, timeout time.Duration) ([]api.Gathered, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	clock := time.AfterFunc(api.Forever, func() { cancel(errGatherOver) })
	defer clock.Stop()
	var began time.Time
	asker := *c
	if len(names) == 0 {
		asker.Ask = nil // A look at everything must not stop for one host's password.
	} else if c.Ask != nil {
		asker.Ask = func(ctx context.Context, question hosts.Question) (string, error) {
			clock.Stop()
			defer func() {
				began = time.Now()
				clock.Reset(timeout)
			}()
			return c.Ask(ctx, question)
		}
	}
	x, err := asker.request(ctx, api.Request{Op: api.OpGather, Hosts: names, Call: &call})
	if err != nil {
		return nil, err
	}
	var view api.View
	if err := x.receive(ctx, api.TypeView, &view); err != nil {
		return nil, err
	}
	answers := make([]api.Gathered, len(view.Hosts))
	for i, host := range view.Hosts {
		answers[i].Host = host
	}
	for began = time.Now(); slices.ContainsFunc(answers, func(a api.Gathered) bool { return !a.Done }); {
		limit := timeout
		if slices.ContainsFunc(answers, func(a api.Gathered) bool { return !a.Done && a.Host.Contact == api.Connected }) {
			limit = max(timeout, workTimeout)
		}
		clock.Reset(limit - time.Since(began))
		var answer api.Gathered
		switch err := x.receive(ctx, api.TypeGathered, &answer); {
		case errors.Is(err, errGatherOver):
			return answers, nil
		case err != nil:
			return nil, err
		case !answers[answer.Index].Done:
			answers[answer.Index] = answer
		}
	}
	return answers, nil
}
