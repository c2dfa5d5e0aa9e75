package ops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/wire"
)

// ReportTimeout is how long a recap or a report of usage usually waits for a host to show that it is there.
const ReportTimeout = 3 * time.Second

// RecapRequest asks what has happened.
type RecapRequest struct {
	// Targets holds sessions, hosts, patterns and groups. Empty means all known hosts.
	Targets []string
	// Since, if set, takes the place of each session's last look.
	Since time.Time
	// Timeout is as in List. A host that is there, and still at work on its answer, is given longer.
	Timeout time.Duration
}

// Recaps is the sessions that have something to tell, the most urgent first, and the hosts that were asked.
// A host that gave no answer is not connected, or has a Reason.
type Recaps struct {
	Sessions []wire.Recap `json:"sessions"`
	Hosts    []api.Host   `json:"hosts"`
}

// Recap sums up sessions. One that is named is listed even if nothing has happened in it. It marks nothing as seen.
func (c *Client) Recap(ctx context.Context, request RecapRequest) (Recaps, error) {
	hosts, named, err := c.splitTargets(ctx, request.Targets)
	if err != nil {
		return Recaps{}, err
	}
	recaps := Recaps{Sessions: []wire.Recap{}, Hosts: []api.Host{}}
	ask := func(hosts []string, query wire.Query) error {
		answers, err := c.Gather(ctx, hosts, wire.Call{Op: wire.OpRecap, Query: &query}, request.Timeout)
		recaps.add(answers)
		return err
	}
	if len(hosts) > 0 || len(named) == 0 {
		err = ask(hosts, wire.Query{Since: request.Since})
	}
	// A host is told of its own sessions only: a paired one refuses an id that it does not share.
	for _, host := range slices.Sorted(maps.Keys(named)) {
		if err == nil {
			err = ask([]string{host}, wire.Query{Since: request.Since, Sessions: named[host], Unchanged: true})
		}
	}
	recaps.arrange()
	return recaps, err
}

// splitTargets tells the hosts from the sessions, and expands the former. It gives the ids of the latter by host.
func (c *Client) splitTargets(ctx context.Context, words []string) (hosts []string, sessions map[string][]string, err error) {
	sessions = map[string][]string{}
	for _, word := range words {
		var session *wire.Session
		if !c.Several(word) {
			if session, err = c.Identify(ctx, word); err != nil {
				return nil, nil, err
			}
		}
		if session != nil {
			sessions[session.Host] = append(sessions[session.Host], session.ID)
		} else {
			hosts = append(hosts, word)
		}
	}
	hosts, err = c.Expand(ctx, hosts...)
	return hosts, sessions, err
}

func (r *Recaps) add(answers []api.Gathered) {
	for _, answer := range answers {
		if !slices.ContainsFunc(r.Hosts, func(host api.Host) bool { return host.Name == answer.Host.Name }) {
			r.Hosts = append(r.Hosts, answer.Host)
		}
		if answer.Reply == nil {
			continue
		}
		for _, recap := range answer.Reply.Recaps {
			recap.Host = answer.Host.Name
			r.Sessions = append(r.Sessions, recap)
		}
	}
}

// arrange sorts the sessions, and lists each once. Of machines that share a home, the one that can judge it speaks for it.
func (r *Recaps) arrange() {
	judged := map[string]bool{}
	for _, recap := range r.Sessions {
		judged[recap.ID] = judged[recap.ID] || recap.Verdict != wire.Unverifiable
	}
	listed := map[string]bool{}
	r.Sessions = slices.DeleteFunc(r.Sessions, func(recap wire.Recap) bool {
		if listed[recap.ID] || recap.Verdict == wire.Unverifiable && judged[recap.ID] {
			return true
		}
		listed[recap.ID] = true
		return false
	})
	urgency := func(recap *wire.Recap) int {
		switch {
		case len(recap.Waiting) > 0 || recap.Hold != nil:
			return 0
		case recap.Failed > 0 || recap.Ending != "":
			return 1
		}
		return 2
	}
	slices.SortFunc(r.Sessions, func(a, b wire.Recap) int {
		return cmp.Or(cmp.Compare(urgency(&a), urgency(&b)), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Name, b.Name))
	})
}

// MarkSeen has the next recap of each session begin where this one ends. What has happened since stays unseen,
// and so does the inbox. A session that cannot be marked does not stop the others.
func (c *Client) MarkSeen(ctx context.Context, recaps []wire.Recap, id string) error {
	outcomes := make([]Outcome, len(recaps))
	c.forEach(outcomes, "marking as seen", func(i int, o *Outcome) error {
		recap := recaps[i]
		if o.Host, o.Name = recap.Host, recap.Name; recap.Through == 0 {
			return nil
		}
		command := Command{Session: api.Target{Host: recap.Host, Session: recap.ID}}
		if id != "" {
			command.ID = id + "/seen"
		}
		_, err := c.MarkViewed(ctx, command, recap.Through)
		if wire.CodeOf(err) == wire.CodeConflict {
			return nil // The id has had its effect, and newer events stay unseen.
		}
		return err
	})
	failed := slices.DeleteFunc(slices.Clone(outcomes), func(o Outcome) bool { return o.OK })
	if len(failed) == 0 {
		return nil
	}
	first := failed[0]
	return fmt.Errorf("%d of %d sessions could not be marked as seen; %s/%s: %w", len(failed), len(outcomes), first.Host, first.Name, first.Error)
}
