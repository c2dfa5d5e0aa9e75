// Package wire is the protocol between controller, gateway and holder: frames,
// messages, capabilities and error codes.
//
// Peers of any age must understand each other. A field keeps its meaning for
// ever, a new field is optional, and a new operation needs a Capability.
package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"
)

// Type says what a frame's payload is.
type Type byte

// The frame types. A payload is JSON unless noted.
const (
	TypeHello   Type = 'H' // Hello
	TypeCall    Type = 'C' // Call
	TypeReply   Type = 'R' // Reply
	TypeEvents  Type = 'E' // Events, one per line
	TypeUpdate  Type = 'U' // Update
	TypeSync    Type = 'S' // Sync
	TypeOutput  Type = 'O' // raw terminal output, after an 8-byte offset
	TypeInput   Type = 'I' // raw terminal input
	TypeControl Type = 'T' // Control
	TypeEntry   Type = 'F' // Entry
	TypeData    Type = 'D' // raw bytes of a file or a forwarded connection
	TypeFound   Type = 'M' // Found
)

const headerSize = 5

// writeBuffers saves an allocation for each frame at each hop.
var writeBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Frame is one unit on a stream: four bytes of big-endian payload length, a
// Type, and the payload.
type Frame struct {
	Type    Type
	Payload []byte
}

// Decode reads the frame's JSON into message. A Reply that carries an error is
// returned as that error, whichever type was wanted.
func (f Frame) Decode(want Type, message any) error {
	if err := f.Check(); err != nil {
		return err
	}
	if f.Type == TypeReply {
		var reply struct {
			Error *Error `json:"error"`
		}
		if json.Unmarshal(f.Payload, &reply) == nil && reply.Error != nil {
			return reply.Error
		}
	}
	if f.Type != want {
		return Errorf(CodeBadFrame, "garbled frame: type %q where %q belongs; connect again", byte(f.Type), byte(want))
	}
	if err := json.Unmarshal(f.Payload, message); err != nil {
		return Errorf(CodeBadFrame, "garbled frame of type %q (%v); connect again", byte(f.Type), err)
	}
	return nil
}

// Conn carries frames over a stream. One goroutine may read while any number write.
type Conn struct {
	stream io.ReadWriteCloser
	reader *bufio.Reader
	limit  int64

	writing sync.Mutex
}

// NewConn frames stream, and owns it from then on.
func NewConn(stream io.ReadWriteCloser) *Conn {
	return &Conn{stream: stream, reader: bufio.NewReader(stream), limit: MaxFrame}
}

// Limit makes Read refuse a payload of more than size bytes, in place of MaxFrame.
func (c *Conn) Limit(size int) { c.limit = int64(size) }

// Read returns the next frame, or io.EOF if the stream ends between frames.
func (c *Conn) Read() (Frame, error) { return c.ReadInto(nil) }

// ReadInto is Read with a buffer, which becomes the payload if it is large enough.
func (c *Conn) ReadInto(buffer []byte) (Frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.reader, header[:]); err != nil {
		return Frame{}, err
	}
	size := int64(binary.BigEndian.Uint32(header[:]))
	if size > c.limit {
		return Frame{}, frameTooLarge(size, c.limit)
	}
	// The length may be false, so allocate a large payload only as it arrives.
	eager := int(min(size, eagerPayload))
	payload := slices.Grow(buffer[:0], eager)[:eager]
	_, err := io.ReadFull(c.reader, payload)
	if rest := size - eagerPayload; err == nil && rest > 0 {
		grown := bytes.NewBuffer(payload)
		_, err = io.CopyN(grown, c.reader, rest)
		payload = grown.Bytes()
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return Frame{Type: Type(header[4]), Payload: payload}, err
}

// Write sends one frame whose payload is the parts, joined.
func (c *Conn) Write(t Type, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > MaxFrame {
		return frameTooLarge(int64(size), MaxFrame)
	}
	buffer := writeBuffers.Get().(*[]byte)
	frame := slices.Grow((*buffer)[:0], headerSize+size)
	if size <= eagerPayload {
		*buffer = frame
	}
	defer writeBuffers.Put(buffer)
	frame = append(binary.BigEndian.AppendUint32(frame, uint32(size)), byte(t))
	for _, part := range parts {
		frame = append(frame, part...)
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	_, err := c.stream.Write(frame)
	return err
}

// Send writes message as a JSON frame.
func (c *Conn) Send(t Type, message any) error {
	payload, err := Marshal(message)
	if err != nil {
		return err
	}
	return c.Write(t, payload)
}

// Receive reads the next frame and decodes it as Frame.Decode does.
func (c *Conn) Receive(want Type, message any) error {
	frame, err := c.Read()
	if err != nil {
		return err
	}
	return frame.Decode(want, message)
}

// Close closes the stream.
func (c *Conn) Close() error { return c.stream.Close() }

// Marshal encodes a message as one line of JSON, without a newline and without
// escaping for HTML.
func Marshal(message any) ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return bytes.TrimSuffix(line.Bytes(), []byte("\n")), err
}

func frameTooLarge(size, limit int64) error {
	return Errorf(CodeTooLarge, "a frame of %d bytes is over the limit of %d MiB; send less at once", size, limit>>20)
}
