package ops

import (
	"context"
	"iter"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/escape"
	"orca-ctl.invalid/orca-ctl/wire"
)

// DefaultLines is how many of a terminal's last lines stand for its output.
const DefaultLines = 200

// Type types keys into a terminal session.
func (c *Client) Type(ctx context.Context, command Command, keys []byte) (*Result, error) {
	return c.change(ctx, command, wire.Call{Op: wire.OpType, Keys: keys})
}

// Attach opens the stream of a terminal's frames, waiting out any outage.
// The stream is closed when ctx ends; when it breaks, attach again from where it stopped.
func (c *Client) Attach(ctx context.Context, session wire.Session, attach wire.Attach) (*wire.Conn, error) {
	conn, _, err := c.Open(ctx, api.Of(session), wire.Call{Op: wire.OpAttach, Attach: &attach})
	return conn, err
}

// Screen returns a terminal session and its screen as it is drawn, a line for each row.
func (c *Client) Screen(ctx context.Context, session api.Target) (*wire.Session, []string, error) {
	reply, err := c.Do(ctx, session, wire.Call{Op: wire.OpScreen})
	return reply.Session, reply.Lines, err
}

// PreviewScreen shows a terminal's screen, and returns at its next change or, with more false, at its exit.
// It reads none of the output, so that a flood stays on the host.
func (c *Client) PreviewScreen(ctx context.Context, session api.Target, show func(rows []string)) (more bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	output, _, err := c.Open(ctx, session, wire.Call{Op: wire.OpRead, Read: &wire.Read{Tail: new(uint64(0)), Follow: true}})
	if err != nil {
		return false, err
	}
	_, rows, err := c.Screen(ctx, session)
	if err != nil {
		return false, err
	}
	show(rows)
	frame, broken := output.Read()
	return broken != nil || frame.Type == wire.TypeEvents, nil
}

// PlainEvents is Events with a terminal's output turned into its text, without control sequences.
func (c *Client) PlainEvents(ctx context.Context, session api.Target, read wire.Read) iter.Seq2[[]wire.Event, error] {
	return func(yield func([]wire.Event, error) bool) {
		var screen escape.Unstyler
		for events, err := range c.Events(ctx, session, read) {
			for i, event := range events {
				if event.Kind == wire.KindText && event.Terminal {
					events[i].Text = string(screen.Append(nil, []byte(event.Text)))
				}
			}
			if !yield(events, err) {
				return
			}
		}
	}
}

// FollowOutput passes on a terminal's output as plain text, and any gap in it, until the session has exited.
func (c *Client) FollowOutput(ctx context.Context, session wire.Session, each func(wire.Event)) error {
	for events, err := range c.PlainEvents(ctx, api.Of(session), wire.Read{Follow: true}) {
		for _, event := range events {
			if event.Kind == wire.KindText || event.Kind == wire.KindGap {
				each(event)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Tail returns a terminal session and the last lines of its output, as plain text.
func (c *Client) Tail(ctx context.Context, target api.Target, count uint64) (*wire.Session, []string, error) {
	session, err := c.Show(ctx, target)
	if err != nil {
		return nil, nil, err
	}
	lines, err := c.lastLines(ctx, session, count)
	return &session, lines, err
}

func (c *Client) lastLines(ctx context.Context, session wire.Session, count uint64) ([]string, error) {
	var text strings.Builder
	for events, err := range c.PlainEvents(ctx, api.Of(session), wire.Read{Tail: &count}) {
		if err != nil {
			return nil, err
		}
		for _, event := range events {
			if event.Terminal {
				text.WriteString(event.Text)
			}
		}
	}
	if text.Len() == 0 {
		return nil, nil
	}
	return strings.Split(strings.TrimSuffix(text.String(), "\n"), "\n"), nil
}

// awaitCommand waits for the result's terminal session to exit. An exit code other than zero is a failure.
func (c *Client) awaitCommand(ctx context.Context, result *Result, wait Wait) error {
	ctx, cancel := Within(ctx, wait.Timeout, "the command")
	defer cancel()
	if wait.Event != nil {
		if err := c.FollowOutput(ctx, *result.Session, wait.Event); err != nil {
			return err
		}
	}
	session, err := c.Await(ctx, *result.Session, "exit")
	if result.Session = &session; err != nil {
		return err
	}
	if wait.Event == nil {
		lines, err := c.lastLines(ctx, session, DefaultLines)
		if result.Text = strings.Join(lines, "\n"); err != nil {
			return err
		}
	}
	if session.ExitCode == nil || *session.ExitCode != 0 {
		return wire.Errorf(wire.CodeFailed, "%s failed: %s", Label(&session), session.Evidence)
	}
	return nil
}
