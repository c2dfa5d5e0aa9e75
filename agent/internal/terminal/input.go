package terminal

import (
	"bytes"
	"sync"

	"orca-ctl.invalid/orca-ctl/wire"
)

var errNoRun = wire.Errorf(wire.CodeSessionExited, "the terminal's program has exited; resume the session to type into it")

// input is the queue of keys that the program has not taken yet.
type input struct {
	pty     *pseudoTerminal
	writing sync.WaitGroup

	mu     sync.Mutex
	queue  []waiting
	bytes  int
	closed bool
}

type waiting struct {
	keys    []byte
	written func()
}

// add queues keys. It calls written, if that is not nil, once the PTY has them all.
func (in *input) add(keys []byte, written func()) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.closed:
		return errNoRun
	case in.bytes+len(keys) > maxInput:
		return wire.Errorf(wire.CodeTooLarge, "at most %d MiB of input may wait for the terminal's program; send less, or wait until it reads", maxInput>>20)
	case len(in.queue) == 0:
		if keys = keys[in.pty.tryWrite(keys):]; len(keys) == 0 {
			if written != nil {
				written()
			}
			return nil
		}
		in.writing.Go(in.drain)
	}
	in.queue, in.bytes = append(in.queue, waiting{bytes.Clone(keys), written}), in.bytes+len(keys)
	return nil
}

// drain runs for as long as the queue is not empty.
func (in *input) drain() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for len(in.queue) > 0 {
		next := in.queue[0]
		in.mu.Unlock()
		_, err := in.pty.master.Write(next.keys)
		in.mu.Lock()
		if err == nil && next.written != nil {
			next.written()
		}
		in.queue[0], in.queue, in.bytes = waiting{}, in.queue[1:], in.bytes-len(next.keys)
	}
}

func (in *input) close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.closed = true
}
