package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// stdout is standard output. It remembers a failed write, so that no command succeeds without its output.
var stdout = new(checkedOutput)

type checkedOutput struct {
	mu      sync.Mutex
	failure error
}

func (o *checkedOutput) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := os.Stdout.Write(p)
	o.failure = cmp.Or(o.failure, err)
	return n, err
}

// envelope is the one document that --json prints.
type envelope struct {
	OK    bool        `json:"ok"`
	Error *wire.Error `json:"error,omitempty"`
	// Result is one of the named result types. A failure has one if it got part of the way.
	Result any `json:"result,omitempty"`
}

// partial is an error that comes with a result.
type partial struct {
	error
	result any
}

func (p partial) Unwrap() error { return p.error }

// failure is err with the result that it has, if it has one.
func failure[T any](result *T, err error) error {
	if result == nil {
		return err
	}
	return partial{err, result}
}

// done prints a result: as JSON, or for people as the given line.
func (c *console) done(result any, format string, args ...any) error {
	return c.show(result, func() { say(format, args...) })
}

// show prints a result: as JSON, or for people through describe.
func (c *console) show(result any, describe func()) error {
	c.clearProgress()
	if c.json {
		return printJSON(envelope{OK: true, Result: result})
	}
	describe()
	return nil
}

func (c *console) fail(err error) {
	if !c.json || stdout.failure != nil {
		if !errors.Is(err, errInterrupted) {
			c.warn(err.Error())
		}
		return
	}
	document := envelope{Error: wire.ErrorOf(err)}
	if some, ok := errors.AsType[partial](err); ok {
		document.Result = some.result
	}
	_ = printJSON(document)
}

func printJSON(document any) error {
	line, err := wire.Marshal(document)
	if err == nil {
		line, _ = plain.JSON(line)
		_, err = stdout.Write(append(line, '\n'))
	}
	return err
}

// say prints a line that may hold a host's text.
func say(format string, args ...any) {
	if format != "" {
		fmt.Fprintln(stdout, plain.Text(fmt.Sprintf(format, args...)))
	}
}

// cell is text with the SGR colour that it gets on a terminal, if any.
type cell struct{ text, colour string }

const (
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
	bold   = "1"
	faint  = "2"
)

func cells(texts ...string) []cell {
	row := make([]cell, len(texts))
	for i, text := range texts {
		row[i].text = text
	}
	return row
}

func (c *console) paint(value cell) string {
	if !c.colour || value.colour == "" || value.text == "" {
		return value.text
	}
	return "\x1b[" + value.colour + "m" + value.text + "\x1b[m"
}

// maxColumn keeps one long cell from having every row padded to its width.
const maxColumn = 200

// table prints rows in columns under a heading.
func (c *console) table(heading []string, rows [][]cell) {
	top := cells(heading...)
	for i := range top {
		top[i].colour = faint
	}
	rows = append([][]cell{top}, rows...)
	widths := make([]int, len(heading))
	for _, row := range rows {
		for i := range row {
			row[i].text = plain.Line(row[i].text)
			widths[i] = max(widths[i], min(ansi.StringWidth(row[i].text), maxColumn))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, value := range row {
			line.WriteString(c.paint(value) + strings.Repeat(" ", max(widths[i]-ansi.StringWidth(value.text), 0)+2))
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	fmt.Fprint(stdout, out.String())
}

// ago says roughly how long ago a moment was.
func ago(moment time.Time) string {
	const day = 24 * time.Hour
	switch age := max(time.Since(moment), 0); {
	case age < time.Minute:
		return fmt.Sprintf("%ds ago", age/time.Second)
	case age < time.Hour:
		return fmt.Sprintf("%dm ago", age/time.Minute)
	case age < 2*day:
		return fmt.Sprintf("%dh ago", age/time.Hour)
	default:
		return fmt.Sprintf("%dd ago", age/day)
	}
}
