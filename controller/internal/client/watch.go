package client

import (
	"context"
	"errors"
	"iter"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Watch dials the named hosts, or all known ones, and gives all of them at
// once and again whenever one changes, until ctx ends. Each starts as
// api.Connecting, with its sessions unverifiable, until it has answered afresh.
func (c *Client) Watch(ctx context.Context, names ...string) iter.Seq2[[]api.Host, error] {
	return func(yield func([]api.Host, error) bool) {
		for {
			err := c.watch(ctx, names, yield)
			if errors.Is(err, errBroken) {
				if err = pause(ctx); err == nil {
					continue
				}
			}
			if err != nil {
				yield(nil, err)
			}
			return
		}
	}
}

func (c *Client) watch(ctx context.Context, names []string, yield func([]api.Host, error) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	x, err := c.request(ctx, api.Request{Op: api.OpWatch, Hosts: names})
	if err != nil {
		return err
	}
	var all []api.Host
	for {
		var view api.View
		if err := x.receive(ctx, api.TypeView, &view); err != nil {
			return err
		}
		all = slices.DeleteFunc(slices.Clone(all), func(h api.Host) bool { return slices.Contains(view.Dropped, h.Name) })
		places := make(map[string]int, len(all))
		for at, host := range all {
			places[host.Name] = at
		}
		for _, host := range view.Hosts {
			if at, known := places[host.Name]; known {
				all[at] = host
			} else {
				all = append(all, host)
			}
		}
		if !view.More && !yield(all, nil) {
			return nil
		}
	}
}

// Status is a session and the state of its host, without the host's other sessions.
type Status struct {
	Session wire.Session
	Host    api.Host
}

// WatchSession is Watch for one session. It follows a move, and fails once the session has been removed.
func (c *Client) WatchSession(ctx context.Context, session wire.Session) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		for next := &session; next != nil; {
			watched := *next
			next = nil
			for status, err := range c.watchOnHost(ctx, watched) {
				if err == nil && status.Session.MovedTo != nil {
					if successor, err := c.Successor(ctx, status.Session); err == nil {
						next = &successor
						break
					}
				}
				if move := status.Session.Move; move != nil && status.Session.Verdict == wire.Exited {
					// Its holder has yet to record the end that the move asked for.
					status.Session.Verdict, status.Session.Evidence = wire.Unverifiable, move.Evidence()
				}
				if !yield(status, err) {
					return
				}
			}
		}
	}
}

func (c *Client) watchOnHost(ctx context.Context, session wire.Session) iter.Seq2[Status, error] {
	return func(yield func(Status, error) bool) {
		for all, err := range c.Watch(ctx, session.Host) {
			if err != nil {
				yield(Status{}, err)
				return
			}
			host := all[0]
			switch at := slices.IndexFunc(host.Sessions, func(s wire.Session) bool { return s.ID == session.ID }); {
			case at >= 0:
				session = host.Sessions[at]
			case host.Contact == api.Connected:
				yield(Status{}, wire.Errorf(wire.CodeSessionNotFound, "%s/%s has been removed", session.Host, session.Name))
				return
			default:
				session.Verdict, session.Evidence = wire.Unverifiable, "no link to the host"
			}
			host.Sessions = nil
			if !yield(Status{Session: session, Host: host}, nil) {
				return
			}
		}
	}
}
