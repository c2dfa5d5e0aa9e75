package ops

import (
	"context"
	"errors"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

// offsetSize is the length of the offset that starts a frame of a terminal's output.
const offsetSize = 8

var errNoSize = errors.New("the holder does not say how large its terminal is")

// Mirror keeps a copy of a terminal's screen, through any outage, until the run has ended. It never resizes the
// terminal. show is called after each change, must not keep the screen, and paces the host by how long it takes.
// An older holder's screen comes without its colours.
func (c *Client) Mirror(ctx context.Context, session wire.Session, show func(*screen.Screen)) error {
	for {
		ended, err := c.mirrorStream(ctx, session, show)
		if errors.Is(err, errNoSize) {
			return c.mirrorText(ctx, session, show)
		}
		if ended || err != nil {
			return err
		}
	}
}

// mirrorStream returns false and nil if its stream breaks.
func (c *Client) mirrorStream(ctx context.Context, session wire.Session, show func(*screen.Screen)) (ended bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conn, err := c.Attach(ctx, session, wire.Attach{ReadOnly: true})
	if err != nil {
		return false, err
	}
	var mirror *screen.Screen
	var ack wire.Ack
	for {
		frame, broken := conn.Read()
		if broken != nil {
			return false, context.Cause(ctx)
		}
		switch frame.Type {
		case wire.TypeReply:
			return true, frame.Decode(wire.TypeReply, new(wire.Reply))
		case wire.TypeControl:
			var control wire.Control
			if err := frame.Decode(wire.TypeControl, &control); err != nil {
				return false, err
			}
			if control.Paint != nil && control.Paint.Size == (wire.Size{}) {
				return false, errNoSize
			}
			if control.Paint != nil {
				mirror = screen.NewShallow(control.Paint.Size)
				continue
			}
		case wire.TypeOutput:
			if mirror == nil || len(frame.Payload) < offsetSize {
				return false, wire.Errorf(wire.CodeBadFrame, "the host sent garbled terminal output; open the session again")
			}
			output := frame.Payload[offsetSize:]
			mirror.Write(output, nil)
			ack.Bytes += uint64(len(output))
			show(mirror)
		}
		// If this fails, so does the next read.
		_ = conn.Send(wire.TypeControl, wire.Control{Ack: &ack})
	}
}

func (c *Client) mirrorText(ctx context.Context, session wire.Session, show func(*screen.Screen)) (err error) {
	for more := true; more && err == nil; {
		more, err = c.PreviewScreen(ctx, api.Of(session), func(rows []string) { show(screen.OfText(rows)) })
	}
	return err
}
