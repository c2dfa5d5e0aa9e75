package hosts

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// process is a running command, here or on a host.
type process struct {
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr tail
	noise  tail // what came on stdout that was not meant for us
	// reported is set once the script has spoken, which proves the login.
	reported bool
	// wait says how the command ended. It fails if it was the link that ended.
	wait func() (how string, err error)
}

// report is a line from start.sh.
type report struct{ word, detail string }

// These stand for the marker and for the end of the output.
const (
	reportServing = "serving"
	reportEnded   = "ended"
)

// next reads up to the marker, the next line that starts with token, or the end.
func (p *process) next(token string) (report, error) {
	for seen := 0; seen < maxNoise; {
		raw, err := p.stdout.ReadSlice('\n')
		line := string(raw)
		if line == wire.Marker[1:] {
			return report{word: reportServing}, nil
		}
		if rest, ok := strings.CutPrefix(line, token+" "); ok && err == nil {
			word, detail, _ := strings.Cut(strings.TrimSuffix(rest, "\n"), " ")
			p.reported = true
			return report{word, detail}, nil
		}
		seen += len(raw)
		p.noise.add(raw)
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			how, err := p.wait()
			return report{reportEnded, how + p.noise.quoteUnless(token) + p.stderr.quoteUnless(token)}, err
		}
	}
	return report{}, wire.Errorf(wire.CodeDeployFailed, "the login shell printed more than %d MB before running a command; quieten its start-up files", maxNoise>>20)
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	head []byte // the start, for when the end is of no use
}

func (t *tail) Write(p []byte) (int, error) {
	t.add(p)
	return len(p), nil
}

func (t *tail) add(p []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.head = append(t.head, p[:min(len(p), maxQuoted-len(t.head))]...)
	t.text = append(t.text, p[max(0, len(p)-maxSaid):]...)
	t.text = t.text[max(0, len(t.text)-maxSaid):]
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}

// quote is the text as the end of a message: cleaned, short and after a colon, or empty.
func (t *tail) quote() string {
	line := plain.Line(t.String())
	if len(line) > maxQuoted {
		line = "…" + strings.ToValidUTF8(line[len(line)-maxQuoted:], "")
	}
	if line == "" {
		return ""
	}
	return ": " + line
}

// quoteUnless is quote, except that of a refusal which repeats our whole command it keeps the start.
func (t *tail) quoteUnless(token string) string {
	t.mu.Lock()
	said, _, repeats := strings.Cut(string(t.head), scriptStart)
	t.mu.Unlock()
	if !repeats && !strings.Contains(t.String(), token) {
		return t.quote()
	}
	return ": " + plain.Line(said) + "…"
}

// link is a gateway's stream.
type link struct {
	gateway *process
	carrier io.Closer
	closed  atomic.Bool
}

func (l *link) Read(p []byte) (int, error) {
	n, err := l.gateway.stdout.Read(p)
	if l.closed.Load() {
		return 0, net.ErrClosed
	}
	return n, err
}

func (l *link) Write(p []byte) (int, error) {
	if l.closed.Load() {
		return 0, net.ErrClosed
	}
	return l.gateway.stdin.Write(p)
}

func (l *link) Close() error {
	if !l.closed.Swap(true) {
		l.carrier.Close()
	}
	return nil
}
