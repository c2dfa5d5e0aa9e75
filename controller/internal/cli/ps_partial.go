package cli

import (
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// batchDelay is how long to wait for another host to answer before showing those that have.
const batchDelay = 100 * time.Millisecond

// listAsTheyAnswer prints each host's sessions as it answers, without waiting for the slow ones.
func listAsTheyAnswer(ctx context.Context, a *app, words []string, timeout time.Duration, view listView) error {
	var err error
	states := make(chan []api.Host)
	var last []api.Host
	go func() {
		defer close(states)
		last, err = a.client.List(ctx, ops.List{Hosts: words, Timeout: timeout, Partial: func(found []api.Host) { states <- found }})
	}()
	shown := map[string]bool{}
	unshown := func(found []api.Host, answeredOnly bool) []api.Host {
		return slices.DeleteFunc(slices.Clone(found), func(host api.Host) bool { return shown[host.Name] || answeredOnly && host.Contact != api.Connected })
	}
	var ready []api.Host
	var quiet <-chan time.Time
	for {
		select {
		case found, more := <-states:
			if !more && err != nil {
				return err
			}
			if !more {
				return printRest(a.console, unshown(last, false), shown, view)
			}
			if now := unshown(found, true); len(now) != len(ready) {
				ready, quiet = now, time.After(batchDelay)
			}
		case <-quiet:
			if len(ops.Flatten(ready, view.closedToo).Sessions) > 0 {
				_ = printRest(a.console, ready, shown, view)
				ready = nil
			}
		}
	}
}

// printRest lists more hosts, without the sessions that have been shown, and adds the names and ids to shown.
func printRest(out *console, found []api.Host, shown map[string]bool, view listView) error {
	if len(shown) == 0 && len(ops.Flatten(found, view.closedToo).Sessions) == 0 {
		return printListing(out, found, view)
	}
	result := ops.Flatten(found, view.closedToo)
	result.Sessions = slices.DeleteFunc(result.Sessions, func(session wire.Session) bool { return shown[session.ID] })
	for _, session := range result.Sessions {
		shown[session.ID] = true
	}
	for _, host := range found {
		shown[host.Name] = true
	}
	return out.show(result, func() { printSessions(out, result, view) })
}
