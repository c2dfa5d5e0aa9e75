package termview

import (
	"errors"
	"fmt"
	"os"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/wire"
)

// console is the input side of the user's terminal.
type console struct {
	in    *os.File
	keys  watcher
	start func(func())
	// typed gets all input up to the detach key. A closed terminal counts as that key.
	typed func(input []byte, detach bool)

	cooked    *term.State
	unprepare func()
	reader    cancelreader.CancelReader
	done      chan struct{}
}

func (c *console) size() wire.Size {
	cols, rows, _ := term.GetSize(int(c.measured().Fd()))
	return wire.Size{Cols: uint16(max(cols, 0)), Rows: uint16(max(rows, 0))}
}

// take puts the terminal in raw mode and reads it.
func (c *console) take() error {
	cooked, err := term.MakeRaw(int(c.in.Fd()))
	if err != nil {
		return fmt.Errorf("put the terminal in raw mode: %w", err)
	}
	c.cooked, c.unprepare = cooked, prepare()
	reader, err := cancelreader.NewReader(c.in)
	if err != nil {
		c.restore()
		return fmt.Errorf("read the terminal: %w", err)
	}
	done := make(chan struct{})
	c.reader, c.done = reader, done
	c.start(func() {
		defer close(done)
		for buffer, detach := make([]byte, inputFrame), false; !detach; {
			n, err := reader.Read(buffer)
			if errors.Is(err, cancelreader.ErrCanceled) {
				return
			}
			input, pressed := c.keys.cut(buffer[:n])
			detach = pressed || err != nil
			c.typed(input, detach)
		}
	})
	return nil
}

// retake follows a stop, during which a shell has set the terminal's modes to its own.
func (c *console) retake() { _, _ = term.MakeRaw(int(c.in.Fd())) }

// release undoes take. No later input is read here.
func (c *console) release() {
	if c.reader.Cancel() {
		<-c.done
	}
	c.reader.Close()
	c.restore()
}

func (c *console) restore() {
	c.unprepare()
	_ = term.Restore(int(c.in.Fd()), c.cooked)
}
