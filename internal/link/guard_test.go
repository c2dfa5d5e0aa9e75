package link

import (
	"errors"
	"io"
	"net"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestStreamPastTheLimitIsRefusedAndAnsweredPingsAreNot(t *testing.T) {
	near, far := net.Pipe()
	greeted := make(chan *Link)
	go func() {
		gateway, _ := Greet(far, wire.Hello{}, Wide)
		greeted <- gateway
	}()
	_, _ = io.CopyN(io.Discard, near, int64(len(wire.Marker)))
	controller, _, err := Join(near, Wide)
	if err != nil {
		t.Fatal(err)
	}
	gateway := <-greeted
	defer controller.Close()
	defer gateway.Close()
	for range 2 * maxPings {
		if _, err := gateway.mux.Ping(); err != nil {
			t.Fatal(err)
		}
	}
	for range maxStreams {
		if _, err := controller.Open(); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := controller.Open(); !errors.Is(err, ErrBusy) {
		t.Errorf("one more gave %v", err)
	}
}

func FuzzHeadersAreFoundHoweverReadsFall(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x02ab\x00\x02\x00\x01\x00\x00\x00\x00\x00\x00\x00\x07"), uint8(4))
	f.Fuzz(func(t *testing.T, stream []byte, read uint8) {
		scan := func(size int) (found []uint16) {
			var h headers
			for piece := range slices.Chunk(stream, size) {
				h.scan(piece, func(kind byte, flags uint16) { found = append(found, uint16(kind), flags) })
			}
			return found
		}
		if whole, cut := scan(len(stream)+1), scan(int(read)+1); !slices.Equal(whole, cut) {
			t.Errorf("%v in one read, and %v in reads of %d", whole, cut, int(read)+1)
		}
	})
}
