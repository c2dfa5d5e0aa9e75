package holder

import (
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
)

// drainTimeout bounds the wait for a pipe that a process outside the family keeps open.
const drainTimeout = 2 * time.Second

// pipes joins a holder to a structured provider. Neither direction ever blocks the loop.
type pipes struct {
	stdin, stdout, stderr *os.File

	output  chan []lines.Line
	errors  lines.Tail
	readers sync.WaitGroup

	// writes counts the lines given to write. The loop owns it.
	writes int
	// last is closed when all that was given so far has been written, or has failed.
	last chan struct{}
	// broken is owned by the write whose turn it is.
	broken bool
}

// openPipes returns the holder's ends and the child's.
func openPipes() (p *pipes, child [3]*os.File, err error) {
	p = &pipes{output: make(chan []lines.Line), last: make(chan struct{})}
	close(p.last)
	var errs [3]error
	child[0], p.stdin, errs[0] = os.Pipe()
	p.stdout, child[1], errs[1] = os.Pipe()
	p.stderr, child[2], errs[2] = os.Pipe()
	if err = errors.Join(errs[:]...); err != nil {
		closeAll(append(child[:], p.stdin, p.stdout, p.stderr)...)
	}
	return p, child, err
}

func (p *pipes) listen() {
	p.readers.Go(func() { _, _ = io.Copy(&p.errors, p.stderr) })
	p.readers.Go(func() { gather(p.stdout, p.output) })
}

// inOrder runs step after all earlier ones, off the loop. Their number is
// bounded by the prompts and answers that the holder has admitted.
func (p *pipes) inOrder(step func()) {
	previous, done := p.last, make(chan struct{})
	p.last = done
	go func() {
		defer close(done)
		<-previous
		step()
	}()
}

func (p *pipes) write(line []byte) {
	p.writes++
	line = append(line[:len(line):len(line)], '\n')
	p.inOrder(func() {
		if _, err := p.stdin.Write(line); err != nil {
			p.broken = true
		}
	})
}

// afterWritten calls done if and when all that was given so far has been written.
func (p *pipes) afterWritten(done func()) {
	p.inOrder(func() {
		if !p.broken {
			done()
		}
	})
}

func (p *pipes) closeInput() { p.inOrder(func() { p.stdin.Close() }) }

// drain returns once the loop has taken all that an ended provider wrote.
func (p *pipes) drain() {
	deadline := time.Now().Add(drainTimeout)
	_ = p.stdout.SetReadDeadline(deadline)
	_ = p.stderr.SetReadDeadline(deadline)
	if runtime.GOOS == "windows" { // Its pipes take no deadline.
		defer time.AfterFunc(drainTimeout, func() { closeAll(p.stdout, p.stderr) }).Stop()
	}
	p.readers.Wait()
	closeAll(p.stdin, p.stdout, p.stderr)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}
