package pipe

import (
	"bufio"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"

	"orca-ctl.invalid/orca-ctl/hosts/internal/attempt"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Process is a running command, here or on a host.
type Process struct {
	Stdin  io.WriteCloser
	Stdout *bufio.Reader
	Stderr Tail
	Noise  Tail // what came on stdout that was not meant for us
	// Reported is set once the script has sent a report, which proves that the login succeeded.
	Reported bool
	// Wait says how the command ended. It fails if it was the link that ended.
	Wait func() (how string, err error)
}

// Report is a line from start.sh.
type Report struct{ Word, Detail string }

// These stand for the marker and for the end of the output.
const (
	ReportServing = "serving"
	ReportEnded   = "ended"
)

// Next reads up to the marker, the next line that starts with token, or the end.
func (p *Process) Next(token string) (Report, error) {
	for seen := 0; seen < attempt.MaxStartupOutput; {
		raw, err := p.Stdout.ReadSlice('\n')
		line := string(raw)
		if line == wire.Marker[1:] {
			return Report{Word: ReportServing}, nil
		}
		if rest, ok := strings.CutPrefix(line, token+" "); ok && err == nil {
			word, detail, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), " ")
			p.Reported = true
			return Report{word, detail}, nil
		}
		seen += len(raw)
		p.Noise.Add(raw)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			how, err := p.Wait()
			return Report{ReportEnded, how + p.Noise.quoteUnless(token) + p.Stderr.quoteUnless(token)}, err
		}
	}
	return Report{}, wire.Errorf(wire.CodeDeployFailed, "the login shell printed more than %d MB before running a command; quieten its start-up files", attempt.MaxStartupOutput>>20)
}

// Tail keeps the end of what is written to it.
type Tail struct {
	mu   sync.Mutex
	text []byte
	head []byte // the start, for when the end is of no use
}

func (t *Tail) Write(p []byte) (int, error) {
	t.Add(p)
	return len(p), nil
}

// Add is Write, which cannot fail.
func (t *Tail) Add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.head = append(t.head, p[:min(len(p), attempt.MaxQuoted-len(t.head))]...)
	t.text = append(t.text, p[max(0, len(p)-maxTail):]...)
	t.text = t.text[max(0, len(t.text)-maxTail):]
}

func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// Quote is the text as the end of a message: cleaned, short and after a colon, or empty.
func (t *Tail) Quote() string {
	line := plain.Line(t.String())
	if len(line) > attempt.MaxQuoted {
		line = "…" + strings.ToValidUTF8(line[len(line)-attempt.MaxQuoted:], "")
	}
	if line == "" {
		return ""
	}
	return ": " + line
}

// quoteUnless is like Quote, but if the text repeats our whole command, it keeps only the part before that.
func (t *Tail) quoteUnless(token string) string {
	t.mu.Lock()
	before, _, repeats := strings.Cut(string(t.head), ScriptStart)
	t.mu.Unlock()
	if !repeats && !strings.Contains(t.String(), token) {
		return t.Quote()
	}
	return ": " + plain.Line(before) + "…"
}

// ScriptStart does nothing in sh. To cmd.exe, which knows no single quotes, it makes the rest of the line a comment.
const ScriptStart = ": || rem ; "

// Mentions reports whether a program's output has any of the phrases.
func Mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
