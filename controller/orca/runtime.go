package orca

import (
	"cmp"
	"context"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/wire"
)

func init() {
	runtimes.Register("orca", func(options runtimes.Options) (runtimes.Runtime, error) {
		c, err := New(options)
		if err != nil {
			return nil, err
		}
		return runtime{c}, nil
	})
}

// runtime is the runtimes.Runtime named "orca".
type runtime struct{ client *Client }

func statusOf(session wire.Session) runtimes.Status {
	return runtimes.Status{Handle: runtimes.Handle{Host: session.Host, ID: session.ID, Name: session.Name}, Session: session}
}

func hostOf(handle runtimes.Handle) string { return cmp.Or(handle.Host, hosts.Local) }

func nameOf(handle runtimes.Handle) string {
	return hostOf(handle) + "/" + cmp.Or(handle.ID, handle.Name)
}

// Spawn is one request: the host resolves the workspace as part of the start.
func (r runtime) Spawn(ctx context.Context, spec runtimes.Spec) (runtimes.Status, error) {
	session, err := r.client.Start(ctx, "", spec)
	return statusOf(session), err
}

func (r runtime) Status(ctx context.Context, handles ...runtimes.Handle) ([]runtimes.Status, error) {
	if len(handles) == 0 {
		return nil, nil
	}
	var names []string
	for _, handle := range handles {
		names = append(names, hostOf(handle))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	found, err := r.client.ops.Survey(ctx, names, api.Forever, nil)
	if err != nil {
		return nil, err
	}
	sessions := map[runtimes.Handle]wire.Session{}
	for _, host := range found {
		for _, session := range host.Sessions {
			sessions[runtimes.Handle{Host: host.Name, ID: session.ID}] = session
			sessions[runtimes.Handle{Host: host.Name, Name: session.Name}] = session
		}
	}
	statuses := make([]runtimes.Status, len(handles))
	for i, handle := range handles {
		key := runtimes.Handle{Host: hostOf(handle), ID: handle.ID}
		if handle.ID == "" {
			key.Name = handle.Name
		}
		at, _ := slices.BinarySearch(names, key.Host)
		if session, known := sessions[key]; known {
			statuses[i] = statusOf(session)
		} else if statuses[i].Handle = handle; found[at].Contact == api.Connected {
			statuses[i].Absent = true
		} else {
			statuses[i].Session = wire.Session{ID: handle.ID, Host: key.Host, Name: handle.Name, Verdict: wire.Unverifiable, Evidence: found[at].Reason}
		}
	}
	return statuses, nil
}

func (r runtime) Interrupt(ctx context.Context, handle runtimes.Handle) error {
	_, err := r.client.Interrupt(ctx, nameOf(handle))
	return err
}

func (r runtime) Close(ctx context.Context, handle runtimes.Handle) (runtimes.Status, error) {
	session, err := r.client.Stop(ctx, nameOf(handle))
	return statusOf(session), err
}

func (r runtime) Wait(ctx context.Context, handle runtimes.Handle, timeout time.Duration) (runtimes.Status, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, wire.Errorf(wire.CodeTimeout, "%s has not exited after %v", nameOf(handle), timeout))
	defer cancel()
	session, err := r.client.Wait(ctx, nameOf(handle), Exit)
	return statusOf(session), err
}
