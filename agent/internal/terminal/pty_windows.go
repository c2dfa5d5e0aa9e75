package terminal

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// lastFrameTimeout bounds the wait for a closed console to end its output.
const lastFrameTimeout = 2 * time.Second

// win32Input is the sequence with which ConPTY asks for keys as Win32 records. It is removed from the output: ConPTY
// reads ordinary key codes too, and a viewer whose terminal obeyed it would not recognise its detach key.
var win32Input = []byte("\x1b[?9001h")

// pseudoTerminal is one run's ConPTY.
type pseudoTerminal struct {
	// master takes the keys.
	master *os.File
	output *os.File
	input  input
	read   chan struct{}

	mu      sync.Mutex
	console windows.Handle // zero once closed
}

func openPTY(size wire.Size) (*pseudoTerminal, spawn.Terminal, error) {
	p := &pseudoTerminal{read: make(chan struct{})}
	p.input.pty = p
	keys, master, keysErr := os.Pipe()
	output, screen, screenErr := os.Pipe()
	defer keys.Close()
	defer screen.Close()
	err := errors.Join(keysErr, screenErr)
	if err == nil {
		err = windows.CreatePseudoConsole(coord(size), windows.Handle(keys.Fd()), windows.Handle(screen.Fd()), 0, &p.console)
	}
	if err != nil {
		master.Close()
		output.Close()
		return nil, nil, err
	}
	p.master, p.output = master, output
	return p, &spawn.Console{Handle: p.console}, nil
}

func coord(size wire.Size) windows.Coord {
	return windows.Coord{X: int16(size.Cols), Y: int16(size.Rows)}
}

func (p *pseudoTerminal) resize(size wire.Size) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.console != 0 {
		_ = windows.ResizePseudoConsole(p.console, coord(size))
	}
}

// start passes all output to onOutput, until the console has gone.
func (p *pseudoTerminal) start(onOutput func([]byte)) {
	go func() {
		defer close(p.read)
		for buffer := make([]byte, readSize); ; {
			n, err := p.output.Read(buffer)
			if err != nil {
				return
			}
			output := buffer[:n]
			if bytes.Contains(output, win32Input) {
				output = bytes.ReplaceAll(output, win32Input, nil)
			}
			onOutput(output)
		}
	}()
}

// finish closes the console, which then writes what it has not yet drawn.
func (p *pseudoTerminal) finish(func([]byte)) {
	p.close()
	select {
	case <-p.read:
	case <-time.After(lastFrameTimeout):
	}
	p.output.Close()
	p.master.Close()
	<-p.read
	p.input.writing.Wait()
}

// tryWrite writes nothing, since an anonymous pipe may always block.
func (p *pseudoTerminal) tryWrite([]byte) int { return 0 }

// close sends the console's programs CTRL_CLOSE_EVENT.
func (p *pseudoTerminal) close() {
	p.input.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.console != 0 {
		// Before Windows 11 24H2 this waits for the programs, and for their output to be read.
		go windows.ClosePseudoConsole(p.console)
		p.console = 0
	}
}
