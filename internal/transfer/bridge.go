package transfer

import (
	"errors"
	"io"
	"net"
	"sync"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Socket is a connection whose two directions can be closed separately.
type Socket interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Pipes is a Socket made of a program's output and input.
type Pipes struct {
	From io.ReadCloser
	To   io.WriteCloser
}

func (p Pipes) Read(b []byte) (int, error)  { return p.From.Read(b) }
func (p Pipes) Write(b []byte) (int, error) { return p.To.Write(b) }

// CloseWrite ends the program's input.
func (p Pipes) CloseWrite() error { return p.To.Close() }

// Close ends both directions.
func (p Pipes) Close() error { return errors.Join(p.To.Close(), p.From.Close()) }

// maxBuffered frames hold a whole window of a busy connection, so that a slow socket never delays the acknowledgements
// for the other direction.
const maxBuffered = 4 * pace.MaxWindow / chunkSize

// Bridge carries a connection over a stream, until both directions have ended or either
// side breaks. An empty data frame ends a direction. Each is paced by its acknowledgements.
func Bridge(conn *wire.Conn, socket Socket) {
	conn.Limit(chunkSize)
	b := &bridge{
		conn: conn, socket: socket, pace: pace.NewSender(),
		arrived: make(chan []byte, maxBuffered), gone: make(chan struct{}), delivered: make(chan struct{}),
	}
	var tasks sync.WaitGroup
	tasks.Go(b.readLoop)
	tasks.Go(b.deliver)
	if b.send() {
		<-b.delivered
	}
	conn.Close()
	tasks.Wait()
}

type bridge struct {
	conn    *wire.Conn
	socket  Socket
	pace    *pace.Sender
	arrived chan []byte
	// gone is closed when the stream has ended, and delivered when nothing more will be written to the socket.
	gone, delivered chan struct{}
}

// send forwards the socket's bytes, and reports whether it reached EOF.
func (b *bridge) send() bool {
	for buffer := make([]byte, chunkSize); ; {
		room := min(b.pace.Await(b.gone), chunkSize)
		if room == 0 {
			return false
		}
		n, err := b.socket.Read(buffer[:room])
		if b.pace.Sent(n); err != nil && !errors.Is(err, io.EOF) || b.conn.Write(wire.TypeData, buffer[:n]) != nil {
			return false
		}
		if n == 0 {
			return true
		}
	}
}

func (b *bridge) readLoop() {
	defer close(b.gone)
	defer close(b.arrived)
	for {
		frame, err := b.conn.Read()
		var control wire.Control
		switch {
		case err != nil:
			return
		case frame.Type == wire.TypeData:
			b.arrived <- frame.Payload
		case frame.Decode(wire.TypeControl, &control) == nil && control.Ack != nil:
			b.pace.Acked(control.Ack.Bytes)
		}
	}
}

// deliver gives the socket what arrives, and closes it when the stream ends.
func (b *bridge) deliver() {
	if b.write() {
		_ = b.socket.CloseWrite()
	} else {
		if tcp, is := b.socket.(*net.TCPConn); is {
			_ = tcp.SetLinger(0) // Reset the connection, so that a broken stream does not look complete.
		}
		b.conn.Close()
	}
	close(b.delivered)
	for range b.arrived {
	}
	b.socket.Close()
}

// write copies the other side's bytes to the socket, and reports whether it reached their end.
func (b *bridge) write() bool {
	var taken, acked uint64
	for data := range b.arrived {
		if len(data) == 0 {
			return true
		}
		if _, err := b.socket.Write(data); err != nil {
			return false
		}
		if taken += uint64(len(data)); taken-acked >= pace.AckEvery {
			acked = taken
			// This fails once the other side has closed, while its last frames may be unread.
			_ = b.conn.Send(wire.TypeControl, wire.Control{Ack: &wire.Ack{Bytes: acked}})
		}
	}
	return false
}
