package page

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/internal/screen"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// framePause bounds how often a terminal is drawn.
	framePause = 30 * time.Millisecond
	// earlierLines is how much of a terminal's output is shown on request.
	earlierLines = 1000
)

// terminal draws a terminal's screen into the element "screen", sending only the rows that have changed.
type terminal struct {
	v       *view
	session wire.Session
	// sent holds the rows as the browser has them.
	sent []string

	mu     sync.Mutex
	latest terminalFrame
}

type terminalFrame struct {
	rows [][]screen.Span
	// Application says how it wants the arrow keys.
	Application bool
}

// mirror returns when the run has ended. A slow browser misses frames, and slows nobody.
func (t *terminal) mirror(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for range changed {
			t.draw()
			pause(ctx, framePause)
		}
	})
	defer drawing.Wait()
	defer close(changed)
	return t.v.client.Mirror(ctx, t.session, func(s *screen.Screen) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.latest = terminalFrame{s.Spans(), s.ApplicationKeys()}
		select {
		case changed <- struct{}{}:
		default:
		}
	})
}

type terminalRow struct {
	Number int
	Spans  []terminalSpan
}

// terminalSpan has the 16 basic colours as classes. The script applies the others, which the page's policy keeps out of markup.
type terminalSpan struct{ Text, Class, Foreground, Background string }

func (t *terminal) draw() {
	t.mu.Lock()
	frame := t.latest
	t.mu.Unlock()
	for len(frame.rows) > 1 && len(frame.rows[len(frame.rows)-1]) == 0 {
		frame.rows = frame.rows[:len(frame.rows)-1]
	}
	op := "put"
	if len(frame.rows) < len(t.sent) || t.sent == nil {
		op, t.sent = "set", nil
	}
	var changed strings.Builder
	rows := make([]string, len(frame.rows))
	for y, spans := range frame.rows {
		row := terminalRow{Number: y}
		for _, span := range spans {
			row.Spans = append(row.Spans, spanOf(span))
		}
		if rows[y] = render("terminal-row", row); y >= len(t.sent) || rows[y] != t.sent[y] {
			changed.WriteString(rows[y])
		}
	}
	t.sent = rows
	t.v.send(update{Op: op, ID: "screen", HTML: changed.String()})
	t.v.set("terminal-mode", "terminal-mode", frame)
}

func spanOf(span screen.Span) terminalSpan {
	out := terminalSpan{Text: span.Text}
	var classes []string
	for _, flag := range []struct {
		on    bool
		class string
	}{
		{span.Bold, "bold"}, {span.Faint, "dim"}, {span.Italic, "italic"}, {span.Underline, "underline"},
		{span.Crossout, "crossout"}, {span.Reverse, "reverse"}, {span.Cursor, "cursor"}, {span.Wide, "wide"},
	} {
		if flag.on {
			classes = append(classes, flag.class)
		}
	}
	colour := func(c screen.Colour, prefix string) string {
		switch {
		case !c.Set:
			return ""
		case c.Index >= 16:
			r, g, b, _ := ansi.IndexedColor(c.Index).RGBA()
			c.R, c.G, c.B = uint8(r>>8), uint8(g>>8), uint8(b>>8)
		case c.Index >= 0:
			classes = append(classes, fmt.Sprint(prefix, c.Index))
			return ""
		}
		return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B)
	}
	out.Foreground, out.Background = colour(span.Foreground, "f"), colour(span.Background, "b")
	out.Class = strings.Join(classes, " ")
	return out
}

var namedKeys = map[string]string{
	"Escape": "\x1b", "Tab": "\t", "BackTab": "\x1b[Z", "Enter": "\r", "Backspace": "\x7f", "PageUp": "\x1b[5~", "PageDown": "\x1b[6~",
	"ArrowUp": "\x1b[A", "ArrowDown": "\x1b[B", "ArrowRight": "\x1b[C", "ArrowLeft": "\x1b[D",
	"Control-c": "\x03", "Control-d": "\x04", "Control-l": "\x0c", "Control-r": "\x12", "Control-z": "\x1a",
}

// typeKeys types the field's text and then a key. They go apart, since programs take an Enter inside text for a paste.
func typeKeys(v *view) error {
	command, name := v.command(), v.field("key")
	key, known := namedKeys[name]
	if !known && name != "" {
		return wire.Errorf(wire.CodeUsage, "the key %.20q is not known; reload the page", name)
	}
	if strings.HasPrefix(name, "Arrow") && v.field("application") != "" {
		key = strings.Replace(key, "[", "O", 1)
	}
	for _, keys := range []string{v.field("text"), key} {
		if command.ID += "+"; keys != "" {
			if _, err := v.client.Type(v.ctx, command, []byte(keys)); err != nil {
				return err
			}
		}
	}
	return nil
}

func earlierOutput(v *view) error {
	_, lines, err := v.client.Tail(v.ctx, v.target(), earlierLines)
	if err == nil {
		v.set("earlier-output", "earlier-output", strings.Join(lines, "\n"))
	}
	return err
}
