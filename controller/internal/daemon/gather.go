package daemon

import (
	"errors"
	"reflect"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// slowAnswer is when a host that has not answered is asked whether it is there at all.
const slowAnswer = 250 * time.Millisecond

// gather makes one call, which changes nothing, on many hosts at once, and sends each answer as it comes.
func (f *fleet) gather(c *caller) error {
	if c.Call == nil || c.Call.Op.Changes() || c.Call.Op.Streams() {
		return wire.Errorf(wire.CodeUsage, "only a call that reads, and has one reply, can go to many hosts at once")
	}
	names := c.Hosts
	if len(names) == 0 {
		names = f.names()
	}
	var view api.View
	f.mu.Lock()
	for _, name := range names {
		view.Hosts = append(view.Hosts, api.Host{Name: name, Way: f.known[name].Way, Contact: api.Connecting})
	}
	f.mu.Unlock()
	if err := c.Send(api.TypeView, view); err != nil {
		return err
	}
	var asking sync.WaitGroup
	for i, host := range view.Hosts {
		asking.Go(func() {
			answer := f.askHost(c, api.Gathered{Index: i, Host: host})
			// Some times can be read and not written, and a reply may not fit into a frame with its host.
			if err := c.Send(api.TypeGathered, answer); err != nil {
				_ = c.Send(api.TypeGathered, failed(answer, api.Connected, wire.Errorf(wire.CodeBadFrame, "its answer cannot be passed on: %v", err)))
			}
		})
	}
	asking.Wait()
	return nil
}

// askHost completes the answer of one host.
func (f *fleet) askHost(c *caller, answer api.Gathered) api.Gathered {
	name := answer.Host.Name
	r, release, err := f.bind(c, name, len(c.Hosts) > 0, false)
	if err != nil {
		return failed(answer, contactAfter(err), err)
	}
	defer release()
	for {
		conn, err := r.awaitLink(c, name)
		if err != nil {
			return failed(answer, contactAfter(err), err)
		}
		working := answer
		working.Host.Contact = api.Connected
		probe := time.AfterFunc(slowAnswer, func() {
			if conn.sync(c.ctx) == nil {
				_ = c.Send(api.TypeGathered, working)
			}
		})
		reply, err := conn.command(c.ctx, *c.Call)
		probe.Stop()
		switch {
		case errors.Is(err, errLinkLost) && c.ctx.Err() == nil && conn.lost():
		case err != nil:
			return failed(answer, api.Connected, err)
		default:
			truncateStrings(reflect.ValueOf(&reply), maxText)
			answer.Host.Contact, answer.Done, answer.Reply = api.Connected, true, &reply
			return answer
		}
	}
}

func failed(answer api.Gathered, contact api.Contact, err error) api.Gathered {
	answer.Done, answer.Reply, answer.Host.Contact = true, nil, contact
	answer.Host.Reason, answer.Host.Code = truncate(err.Error(), maxText), wire.Code(truncate(string(wire.CodeOf(err)), maxItemID))
	return answer
}

// contactAfter is the state of a host whose dial has failed.
func contactAfter(failure error) api.Contact {
	if code := wire.CodeOf(failure); code == wire.CodeHostUnreachable || code == wire.CodeHostUnknown {
		return api.Unreachable
	}
	return api.Refused
}
