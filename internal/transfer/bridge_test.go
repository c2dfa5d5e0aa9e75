package transfer

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"

	"orca-ctl.invalid/orca-ctl/internal/pace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// program bridges conn to a program's input and output.
func program(conn net.Conn) (in io.Reader, out io.WriteCloser) {
	in, to := io.Pipe()
	from, out := io.Pipe()
	go Bridge(wire.NewConn(conn), Pipes{From: from, To: to})
	return in, out
}

func say(out io.WriteCloser, text []byte) {
	_, _ = out.Write(text)
	out.Close()
}

func TestBridgeKeepsLittleInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		_, out := program(near)
		go say(out, make([]byte, pace.MaxWindow))
		inFlight := make(chan int64)
		go func() {
			n, _ := io.Copy(io.Discard, far)
			inFlight <- n
		}()
		synctest.Wait()
		far.Close()
		if n := <-inFlight; n == 0 || n > 2*chunkSize {
			t.Errorf("%d bytes went out with no acknowledgement", n)
		}
	})
}

func TestBridgeCarriesOneDirectionWhileTheOtherIsNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		clientIn, clientOut := program(near)
		serverIn, serverOut := program(far)
		request, response := bytes.Repeat([]byte("request"), pace.MaxWindow/4), bytes.Repeat([]byte("response"), pace.MaxWindow/4)
		go say(serverOut, response)
		go say(clientOut, request)
		if got, err := io.ReadAll(serverIn); err != nil || !bytes.Equal(got, request) {
			t.Errorf("the server got %d bytes, and %v", len(got), err)
		}
		if got, err := io.ReadAll(clientIn); err != nil || !bytes.Equal(got, response) {
			t.Errorf("the client got %d bytes, and %v", len(got), err)
		}
	})
}
