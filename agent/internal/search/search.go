// Package search finds text in a host's sessions.
//
// It gets each history from the session's holder as any reader does. So it opens
// no journal, holds up no provider, and works with holders of every version.
package search

import (
	"context"
	"runtime"
	"slices"
	"sort"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxWaiting is how many results may wait for the caller before the search does.
const maxWaiting = 128

// workers is how many sessions one search reads at a time. Each that has ended needs a holder started.
var workers = min(max(runtime.NumCPU()/2, 2), 4)

// Reach connects to a session's holder, and starts one if there is none.
type Reach func(context.Context, registry.Folder) (*wire.Conn, error)

type search struct {
	wire.Search
	pattern *match.Pattern
	reach   Reach
	results chan wire.Found
}

// session is one to search.
type session struct {
	folder  registry.Folder
	name    string
	updated time.Time
}

// Serve answers a search on conn: a reply, the results as they are found, and another reply.
// It stops when the caller has gone.
func Serve(ctx context.Context, conn *wire.Conn, request wire.Search, reg registry.Registry, reach Reach) error {
	pattern, err := match.Compile(request)
	if err != nil {
		return err
	}
	s := &search{Search: request, pattern: pattern, reach: reach, results: make(chan wire.Found, maxWaiting)}
	sessions, err := s.sessions(reg)
	if err != nil {
		return err
	}
	if err := conn.Send(wire.TypeReply, wire.Reply{}); err != nil {
		return err
	}
	defer addThreads()()
	ctx, cancel := context.WithCancel(ctx)
	pacer := pace.NewSender()
	var running sync.WaitGroup
	defer running.Wait()
	defer conn.Close()
	defer cancel()
	running.Go(func() { s.searchAll(ctx, sessions) })
	running.Go(func() {
		defer cancel()
		for control := (wire.Control{}); conn.Receive(wire.TypeControl, &control) == nil; {
			if control.Ack != nil {
				pacer.Acked(control.Ack.Bytes)
			}
		}
	})
	return s.send(ctx, conn, pacer)
}

// sessions lists those that may have a match, the most recently active first.
func (s *search) sessions(reg registry.Registry) ([]session, error) {
	folders, err := reg.Folders()
	var all []session
	for _, folder := range folders {
		if len(s.Sessions) > 0 && !slices.Contains(s.Sessions, folder.ID()) {
			continue
		}
		switch record, unreadable := folder.Read(); {
		case unreadable != nil: // Its holder still offers the history, or says why not.
			all = append(all, session{folder: folder, name: folder.ID()})
		case record.Run == nil:
		case record.Session.MovedTo != nil && len(s.Sessions) == 0: // Its new host has the same history.
		case record.Run.Exit == nil || !record.Session.Updated.Before(s.Since):
			all = append(all, session{folder: folder, name: record.Session.Name, updated: record.Session.Updated})
		}
	}
	sort.SliceStable(all, func(a, b int) bool { return all[a].updated.After(all[b].updated) })
	return all, err
}

func (s *search) searchAll(ctx context.Context, sessions []session) {
	defer close(s.results)
	todo := make(chan session, len(sessions))
	for _, next := range sessions {
		todo <- next
	}
	close(todo)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for next := range todo {
				if ctx.Err() == nil {
					s.searchSession(ctx, next)
				}
			}
		})
	}
	running.Wait()
}

func (s *search) report(ctx context.Context, found wire.Found) {
	select {
	case s.results <- found:
	case <-ctx.Done():
	}
}

// send passes results on at the link's pace, each frame with as many as are waiting and have room.
func (s *search) send(ctx context.Context, conn *wire.Conn, pacer *pace.Sender) error {
	for frame := range s.results {
		for room := pacer.Await(ctx.Done()); len(s.results) > 0 && len(frame.Matches) < min(room/maxExcerpt, maxWaiting); {
			next := <-s.results
			frame.Matches, frame.Unsearched = append(frame.Matches, next.Matches...), append(frame.Unsearched, next.Unsearched...)
		}
		payload, err := wire.Marshal(frame)
		if err != nil {
			return err
		}
		pacer.Sent(len(payload))
		if err := conn.Write(wire.TypeFound, payload); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return conn.Send(wire.TypeReply, wire.Reply{})
}
