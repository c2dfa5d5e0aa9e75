package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/remedy"
	"orca-ctl.invalid/orca-ctl/internal/link"
	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// reopenPause keeps a stream that breaks at once from being reopened in a tight loop.
	reopenPause = 100 * time.Millisecond
	// unpacedTail is a first screen's worth of events, which must come in one round trip.
	unpacedTail = 200
)

// Open makes a call whose reply, which has the session, is followed by a stream. It waits out
// any outage, until ctx ends or the host refuses. The stream is closed when
// ctx ends; when it breaks, open it again from where it stopped.
func (c *Client) Open(ctx context.Context, target api.Target, call wire.Call) (*wire.Conn, wire.Reply, error) {
	for {
		conn, reply, err := c.open(ctx, target, call, api.Forever)
		if !errors.Is(err, errBroken) {
			return conn, reply, err
		}
		if err := pause(ctx); err != nil {
			return nil, reply, err
		}
	}
}

// OpenNow is Open for a stream that cannot be resumed, and so does not wait for a link.
func (c *Client) OpenNow(ctx context.Context, target api.Target, call wire.Call) (*wire.Conn, error) {
	conn, _, err := c.open(ctx, target, call, 0)
	return conn, err
}

// OpenNowWithReply is OpenNow for a caller that needs the stream's first reply.
func (c *Client) OpenNowWithReply(ctx context.Context, target api.Target, call wire.Call) (*wire.Conn, wire.Reply, error) {
	return c.open(ctx, target, call, 0)
}

func (c *Client) open(ctx context.Context, target api.Target, call wire.Call, retryFor time.Duration) (*wire.Conn, wire.Reply, error) {
	x, err := c.request(ctx, api.Request{Op: api.OpCall, Target: target, Call: &call, RetryFor: retryFor})
	if err != nil {
		return nil, wire.Reply{}, err
	}
	var reply wire.Reply
	if err := x.receive(ctx, wire.TypeReply, &reply); err != nil {
		x.Close()
		return nil, wire.Reply{}, err
	}
	return x.Conn, reply, nil
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(reopenPause):
		return nil
	}
}

// Lines returns the selected events as batches of JSON lines, each event once
// and in order, across any number of reconnects. With read.Follow it waits out
// outages, follows a move, and ends when the session has exited. A batch is valid until the next.
func (c *Client) Lines(ctx context.Context, target api.Target, read wire.Read) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		retryFor := time.Duration(0)
		read.Paced = read.Tail == nil || *read.Tail > unpacedTail
		for {
			if read.Follow {
				retryFor = api.Forever
			}
			err := c.lines(ctx, &target, &read, retryFor, yield)
			if errors.Is(err, errBroken) {
				retryFor, err = lostReplyTimeout, pause(ctx)
				if err == nil {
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

// lines reads one stream, and updates target and read to the position to resume from.
func (c *Client) lines(ctx context.Context, target *api.Target, read *wire.Read, retryFor time.Duration, yield func([]byte, error) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, reply, err := c.open(ctx, *target, wire.Call{Op: wire.OpRead, Read: read}, retryFor)
	if err != nil {
		return err
	}
	*target = api.Of(*reply.Session)
	if read.Tail != nil {
		read.After, read.Tail = reply.After, nil
	}
	var buffer []byte
	for received, acked := uint64(0), uint64(0); ; {
		frame, err := conn.ReadInto(buffer)
		if err != nil {
			return streamError(ctx, err)
		}
		buffer = link.Reuse(frame)
		if frame.Type != wire.TypeEvents {
			var last wire.Reply
			if err := frame.Decode(wire.TypeReply, &last); err != nil || last.Session == nil || last.Session.MovedTo == nil {
				return remedy.Spell(err, target.Host)
			}
			// The new session takes the old one's cursors.
			next, err := c.Successor(ctx, *last.Session)
			if err != nil {
				return err
			}
			*target = api.Of(next)
			return errBroken
		}
		if received += uint64(len(frame.Payload)); read.Paced && received-acked >= pace.AckEvery {
			acked = received
			// This fails once the host has sent everything and closed the stream. The next reads still return the rest.
			_ = conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: acked}})
		}
		if frame.Payload, err = sanitizeEvents(frame); err != nil {
			return err
		}
		batch := bytes.TrimSuffix(frame.Payload, []byte("\n"))
		var last wire.Event
		if err := decodeEvent(batch[bytes.LastIndexByte(batch, '\n')+1:], &last); err != nil {
			return err
		}
		read.After = last.Cursor
		if !yield(frame.Payload, nil) {
			return nil
		}
	}
}

// Events is Lines, decoded.
func (c *Client) Events(ctx context.Context, target api.Target, read wire.Read) iter.Seq2[[]wire.Event, error] {
	return func(yield func([]wire.Event, error) bool) {
		for batch, err := range c.Lines(ctx, target, read) {
			var events []wire.Event
			for line := range bytes.Lines(batch) {
				var event wire.Event
				if err = decodeEvent(line, &event); err != nil {
					break
				}
				events = append(events, event)
			}
			if !yield(events, err) || err != nil {
				return
			}
		}
	}
}

func decodeEvent(line []byte, event *wire.Event) error {
	if err := json.Unmarshal(line, event); err != nil {
		return wire.Errorf(wire.CodeBadFrame, "the host sent a garbled event (%v); read on with --after", err)
	}
	return nil
}
