package link

import "orca-ctl.invalid/orca-ctl/wire"

// maxKept is the largest buffer that a stream holds on to between frames.
const maxKept = 128 << 10

// Reuse gives the buffer for the frame after this one.
func Reuse(frame wire.Frame) []byte {
	if cap(frame.Payload) > maxKept {
		return nil
	}
	return frame.Payload
}

// Frames is the near side of a splice. Close must end a waiting Read.
type Frames interface {
	Read() (wire.Frame, error)
	Write(wire.Type, ...[]byte) error
	Close() error
}

// Splice passes whole frames both ways, undecoded, until either side ends, and
// closes both. What far sent before it ended still reaches near.
func Splice(near Frames, far *wire.Conn) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Closing near ends a write to it that its reader, being gone, would never make room for.
		defer near.Close()
		defer far.Close()
		for {
			frame, err := near.Read()
			if err != nil {
				return
			}
			// A write fails once far has closed, while its last frames may be unread.
			_ = far.Write(frame.Type, frame.Payload)
		}
	}()
	for buffer := []byte(nil); ; {
		frame, err := far.ReadInto(buffer)
		if err != nil || near.Write(frame.Type, frame.Payload) != nil {
			break
		}
		buffer = Reuse(frame)
	}
	near.Close()
	far.Close()
	<-done
}
