package ops

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// SearchTimeout is how long a search usually waits for a host to connect.
	SearchTimeout = 10 * time.Second
	// maxUnsearched is more than the sessions that a host may have.
	maxUnsearched = 10_000
)

// Search says what to find, and where.
type Search struct {
	wire.Search
	// Hosts holds names, patterns and groups. Empty means all known hosts.
	Hosts []string
	// Timeout is how long a host may take to connect. The search itself has no limit.
	Timeout time.Duration
	// Limit ends the search after that many matches. Zero means none.
	Limit int
	// Found gets the matches as they come, one call at a time, and those of a
	// session in their order. The hosts wait while it runs, and its error ends the search.
	Found func([]wire.Match) error
}

// Searched says how complete a search was.
type Searched struct {
	Hosts []SearchedHost `json:"hosts"`
	// Limited says that the search ended at its limit, so there may be more matches.
	Limited bool `json:"limited,omitempty"`
}

// SearchedHost is a host, without its sessions, and what a search missed there.
type SearchedHost struct {
	api.Host
	// Error says why the host was not searched, or not to the end.
	Error      *wire.Error       `json:"error,omitempty"`
	Unsearched []wire.Unsearched `json:"unsearched,omitempty"`
}

// Search has each host search its sessions as soon as it answers. A host that fails does not fail the search.
func (c *Client) Search(ctx context.Context, request Search) (*Searched, error) {
	if err := (&wire.Call{Search: &request.Search}).Check(); err != nil {
		return nil, err
	}
	if _, err := match.Compile(request.Search); err != nil {
		return nil, err
	}
	if request.Limit < 0 {
		return nil, wire.Errorf(wire.CodeUsage, "the limit is %d; give a number of matches, or 0 for all", request.Limit)
	}
	s := &searching{Search: request, client: c.Quiet(), slots: semaphore.NewWeighted(maxParallel), hosts: map[string]*SearchedHost{}, owners: map[string]string{}}
	s.ctx, s.stop = context.WithCancel(ctx)
	defer s.stop()
	var last []api.Host
	found, err := c.List(s.ctx, List{Hosts: request.Hosts, Timeout: request.Timeout, Partial: func(now []api.Host) {
		last = now
		s.start(now)
	}})
	switch {
	case err == nil:
		s.start(found)
	case s.ctx.Err() != nil:
		found, err = last, nil
	default:
		s.stop()
	}
	s.running.Wait()
	for _, failure := range []error{context.Cause(ctx), s.err, err} {
		if failure != nil {
			return s.result(found), failure
		}
	}
	return s.result(found), nil
}

// searching is a search under way.
type searching struct {
	Search
	client  *Client
	ctx     context.Context
	stop    context.CancelFunc
	slots   *semaphore.Weighted
	running sync.WaitGroup
	// hosts has the hosts whose search has begun. Each entry belongs to its goroutine until that ends.
	hosts map[string]*SearchedHost

	mu sync.Mutex
	// owners names the host whose matches count for a session, since two names may lead to one machine.
	owners  map[string]string
	count   int
	limited bool
	err     error
}

// start begins the search of each host that has newly connected.
func (s *searching) start(hosts []api.Host) {
	for _, host := range hosts {
		if host.Contact != api.Connected || s.hosts[host.Name] != nil {
			continue
		}
		searched := &SearchedHost{Host: host}
		s.hosts[host.Name] = searched
		s.running.Go(func() {
			if s.slots.Acquire(s.ctx, 1) != nil {
				return
			}
			defer s.slots.Release(1)
			if err := s.searchHost(searched); s.ctx.Err() == nil {
				searched.Error = wire.ErrorOf(err)
			}
		})
	}
}

func (s *searching) searchHost(host *SearchedHost) error {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	conn, err := s.client.OpenNow(ctx, api.Target{Host: host.Name}, wire.Call{Op: wire.OpSearch, Search: &s.Search.Search})
	if err != nil {
		return err
	}
	for received, acked := uint64(0), uint64(0); ; {
		frame, err := conn.Read()
		if err != nil {
			return wire.Errorf(wire.CodeHostUnreachable, "the connection was lost during the search; search again")
		}
		if frame.Type != wire.TypeFound {
			return frame.Decode(wire.TypeReply, new(wire.Reply))
		}
		var found wire.Found
		if err := frame.Decode(wire.TypeFound, &found); err != nil {
			return err
		}
		if received += uint64(len(frame.Payload)); received-acked >= pace.AckEvery {
			acked = received
			// This fails once the host has sent everything and closed the stream. The next reads still return the rest.
			_ = conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: acked}})
		}
		if len(host.Unsearched) < maxUnsearched {
			host.Unsearched = append(host.Unsearched, found.Unsearched...)
		}
		s.deliver(host.Name, found.Matches)
	}
}

func (s *searching) deliver(host string, matches []wire.Match) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return
	}
	matches = slices.DeleteFunc(matches, func(m wire.Match) bool {
		if s.owners[m.Session] == "" {
			s.owners[m.Session] = host
		}
		return s.owners[m.Session] != host
	})
	if s.Limit > 0 && s.count+len(matches) >= s.Limit {
		matches, s.limited = matches[:s.Limit-s.count], true
	}
	for i := range matches {
		matches[i].Host = host
	}
	if s.count += len(matches); len(matches) > 0 {
		s.err = s.Found(matches)
	}
	if s.limited || s.err != nil {
		s.stop()
	}
}

func (s *searching) result(hosts []api.Host) *Searched {
	result := &Searched{Hosts: []SearchedHost{}, Limited: s.limited}
	for _, host := range hosts {
		searched := s.hosts[host.Name]
		switch {
		case searched != nil:
		case host.Reason != "":
			searched = &SearchedHost{Host: host, Error: &wire.Error{Code: host.Code, Message: host.Reason}}
		default:
			searched = &SearchedHost{Host: host, Error: &wire.Error{Code: wire.CodeTimeout, Message: "it has not answered yet"}}
		}
		searched.Sessions = nil
		result.Hosts = append(result.Hosts, *searched)
	}
	return result
}

// Missed says, a line each, which hosts and sessions were not searched whole.
func (s *Searched) Missed() (lines []string) {
	for _, host := range s.Hosts {
		if host.Error != nil {
			lines = append(lines, host.Name+" was not searched: "+host.Error.Message)
		}
		for _, session := range host.Unsearched {
			lines = append(lines, host.Name+"/"+session.Name+" was not searched in full: "+session.Reason)
		}
	}
	return lines
}
