package link

import "orca-ctl.invalid/orca-ctl/wire"

// maxReusedBuffer is the largest buffer that a stream keeps between frames.
const maxReusedBuffer = 128 << 10

// Reuse returns the buffer for the frame after this one.
func Reuse(frame wire.Frame) []byte {
	if cap(frame.Payload) > maxReusedBuffer {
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
		// Closing near unblocks a write to it whose reader has gone.
		defer near.Close()
		defer far.Close()
		for {
			frame, err := near.Read()
			if err != nil {
				return
			}
			// Ignore the error: a write fails once far has closed, but its last frames may still be unread.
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
