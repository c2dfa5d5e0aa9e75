package search

import (
	"context"
	"errors"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/internal/match"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxExcerpt is about how many bytes of a line a match carries.
	maxExcerpt = 300
	// readTimeout is how long a holder may send nothing before its session is given up.
	readTimeout = 30 * time.Second
	// maxRemembered bounds the number of lines that are kept to detect duplicates.
	maxRemembered = 1000
)

var errHolderSilent = errors.New("its holder stopped answering; search again")

// searchSession reports a session's matches, and then whatever kept it from being searched whole.
func (s *search) searchSession(ctx context.Context, in session) {
	var reason string
	seen := repeats{}
	scanner := &match.Scanner{
		Pattern: s.pattern,
		Found: func(event *wire.Event, line string) {
			// The text of a launch is our own words on its route, which every session has.
			if event.State == wire.StateLaunched || !event.Terminal && event.Time.Before(s.Since) {
				return
			}
			if text := s.pattern.Excerpt(line, maxExcerpt); !seen.repeated(event, text) {
				s.report(ctx, wire.Found{Matches: []wire.Match{{
					Session: in.folder.ID(), Name: in.name,
					Seq: event.Seq, Cursor: event.Cursor, Time: event.Time, Kind: event.Kind, Terminal: event.Terminal, Text: text,
				}}})
			}
		},
		Gap: func(gap *wire.Event) {
			if !gap.Time.Before(s.Since) {
				reason = gap.Reason
			}
		},
	}
	err := s.read(ctx, in, scanner)
	scanner.Flush()
	// A session that was removed meanwhile has nothing left to find.
	if err != nil && wire.CodeOf(err) != wire.CodeSessionNotFound {
		reason = err.Error()
	}
	if reason != "" {
		s.report(ctx, wire.Found{Unsearched: []wire.Unsearched{{Session: in.folder.ID(), Name: in.name, Reason: reason}}})
	}
}

// read gives the scanner a session's whole history.
func (s *search) read(ctx context.Context, in session, scanner *match.Scanner) error {
	conn, err := s.reach(ctx, in.folder)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	timeout := time.AfterFunc(readTimeout, func() { conn.Close() })
	defer timeout.Stop()
	if conn.Send(wire.TypeCall, wire.Call{Op: wire.OpRead, Session: in.folder.ID(), Read: &wire.Read{}}) != nil {
		return errHolderSilent
	}
	var buffer []byte
	// One reply comes before the events, and one after them.
	for replies := 0; replies < 2; {
		timeout.Reset(readTimeout)
		frame, err := conn.ReadInto(buffer)
		if timeout.Stop(); err != nil {
			return errHolderSilent
		}
		if buffer = link.Reuse(frame); frame.Type == wire.TypeEvents {
			err = scanner.JSON(frame.Payload)
		} else {
			replies++
			err = frame.Decode(wire.TypeReply, new(wire.Reply))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// repeats remembers lines that come again: the end of a tool call repeats its start, a
// request's detail its summary, and a to-do list the one before.
type repeats map[reportedLine]bool

type reportedLine struct {
	kind     wire.Kind
	id, text string
}

func (r repeats) repeated(event *wire.Event, text string) bool {
	if event.Kind != wire.KindTool && event.Kind != wire.KindRequest && event.Kind != wire.KindTodo {
		return false
	}
	line := reportedLine{event.Kind, event.ID, text}
	if r[line] {
		return true
	}
	if len(r) >= maxRemembered {
		clear(r)
	}
	r[line] = true
	return false
}
