package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// console is the user's terminal, as far as there is one. Progress, warnings
// and questions go to standard error.
type console struct {
	stdinIsTerminal, stdoutIsTerminal, stderrIsTerminal bool
	colour                                              bool
	// json is the --json flag.
	json bool

	// mu keeps the output and questions of parallel work from interleaving.
	mu sync.Mutex
	// shown is the last progress message, which on a terminal is still on the line.
	shown string
}

func newConsole() *console {
	is := func(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }
	c := &console{stdinIsTerminal: is(os.Stdin), stdoutIsTerminal: is(os.Stdout), stderrIsTerminal: is(os.Stderr)}
	c.colour = c.stdoutIsTerminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return c
}

// size is the terminal's, or zero.
func (c *console) size() wire.Size {
	cols, rows, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return wire.Size{}
	}
	return wire.Size{Cols: uint16(cols), Rows: uint16(rows)}
}

func (c *console) progress(host, step string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := plain.Line(host + ": " + step)
	if step == "" || line == c.shown {
		return
	}
	c.erase()
	if c.shown = line; c.stderrIsTerminal {
		fmt.Fprint(os.Stderr, line, "…")
	} else {
		fmt.Fprintln(os.Stderr, line)
	}
}

func (c *console) clearProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
}

func (c *console) erase() {
	if c.shown != "" && c.stderrIsTerminal {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		c.shown = ""
	}
}

func (c *console) warn(message string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	fmt.Fprintln(os.Stderr, "orca-ctl:", plain.Text(message))
}

// ask puts a question to the user.
func (c *console) ask(ctx context.Context, question hosts.Question) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.erase()
	stdin := int(os.Stdin.Fd())
	before, err := term.GetState(stdin)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(stdin, before) }()
	fmt.Fprint(os.Stderr, strings.TrimRight(plain.Text(question.Text), " "), " ")
	type result struct {
		text string
		err  error
	}
	typed := make(chan result, 1)
	go func() {
		if question.Secret {
			secret, err := term.ReadPassword(stdin)
			fmt.Fprintln(os.Stderr)
			typed <- result{string(secret), err}
			return
		}
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- result{strings.TrimRight(line, "\r\n"), err}
	}()
	select {
	case answer := <-typed:
		return answer.text, answer.err
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", context.Cause(ctx)
	}
}
