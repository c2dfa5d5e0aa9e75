// Package lines reads a provider's output, whose lines may be of any length.
package lines

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"sync"
)

// Max is the longest line that is kept whole. Providers write lines as large as the files they edit.
const Max = 64 << 20

// Line is one line, without its ending.
type Line struct {
	Text []byte
	// Cut is the number of bytes dropped past Max.
	Cut int
}

// Batches yields the lines that are not blank. Each batch holds all that could be read without blocking.
func Batches(output io.Reader) iter.Seq[[]Line] {
	return func(yield func([]Line) bool) {
		reader := bufio.NewReaderSize(output, 64<<10)
		var batch []Line
		for {
			line, err := read(reader)
			if len(bytes.TrimSpace(line.Text)) > 0 {
				batch = append(batch, line)
			}
			if ahead, _ := reader.Peek(reader.Buffered()); len(batch) > 0 && bytes.IndexByte(ahead, '\n') < 0 {
				if !yield(batch) {
					return
				}
				batch = nil
			}
			if err != nil {
				return
			}
		}
	}
}

func read(reader *bufio.Reader) (Line, error) {
	var line Line
	for {
		part, err := reader.ReadSlice('\n')
		part = bytes.TrimSuffix(part, []byte("\n"))
		kept := min(len(part), Max-len(line.Text))
		line.Text = append(line.Text, part[:kept]...)
		line.Cut += len(part) - kept
		if !errors.Is(err, bufio.ErrBufferFull) {
			line.Text = bytes.TrimSuffix(line.Text, []byte("\r"))
			return line, err
		}
	}
}

// tailSize is enough for an error message with some context.
const tailSize = 2 << 10

// Tail is a writer that keeps the end of what it is given, to explain a failure with.
type Tail struct {
	// Size is how many bytes it keeps, if not tailSize.
	Size int

	mu   sync.Mutex
	last []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-cmp.Or(t.Size, tailSize)):]
	return len(p), nil
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.last))
}
