package look

import (
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// minWidth holds one wide character: no layout is asked for less.
const minWidth = 2

// Width counts the columns of styled text.
func Width(text string) int { return ansi.StringWidth(text) }

// Wrap breaks prose between words. Each line carries its own styles.
func Wrap(text string, width int) []string {
	text, width = expandTabs(text), max(width, minWidth)
	if len(text) <= width && !strings.Contains(text, "\n") {
		return []string{text}
	}
	// Word wrapping alone lets indentation and hyphens pass the limit.
	return split(ansi.Hardwrap(ansi.Wrap(text, width, ""), width, true))
}

// Fold breaks code at the last column, and keeps every space.
func Fold(text string, width int) []string {
	return split(ansi.Hardwrap(expandTabs(text), max(width, minWidth), true))
}

func split(text string) []string {
	if strings.Contains(text, "\x1b") && strings.Contains(text, "\n") {
		var carried strings.Builder
		w := lipgloss.NewWrapWriter(&carried)
		_, _ = w.Write([]byte(text))
		_ = w.Close()
		text = carried.String()
	}
	return strings.Split(text, "\n")
}

// Clip ends one line with an ellipsis where it would pass width.
func Clip(line string, width int) string {
	return ansi.Truncate(expandTabs(line), max(width, minWidth), "…")
}

// Pad fills a line with spaces up to width.
func Pad(line string, width int) string {
	return line + strings.Repeat(" ", max(width-Width(line), 0))
}

func expandTabs(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// Hang puts mark before the first of lines and lines the others up, in place.
func Hang(mark string, lines []string) []string {
	if len(lines) > 0 {
		lines[0] = mark + lines[0]
		Indent(strings.Repeat(" ", Width(mark)), lines[1:])
	}
	return lines
}

// Indent puts prefix before each of lines, in place.
func Indent(prefix string, lines []string) []string {
	for i, line := range lines {
		if line == "" {
			lines[i] = strings.TrimRight(prefix, " ")
		} else {
			lines[i] = prefix + line
		}
	}
	return lines
}

// Item wraps text behind a mark.
func Item(mark, text string, width int) []string {
	return Hang(mark, Wrap(text, width-Width(mark)))
}

// Flow sets the non-empty parts side by side, on as few lines as hold them whole.
func Flow(width int, parts ...string) []string {
	const between = " · "
	var lines []string
	for _, part := range parts {
		switch last := len(lines) - 1; {
		case part == "":
		case last >= 0 && Width(lines[last])+Width(between)+Width(part) <= width:
			lines[last] += Faint.On(between) + part
		default:
			lines = append(lines, Wrap(part, width)...)
		}
	}
	return lines
}

// Listing sets what a word could be completed to on at most rows lines.
func Listing(words []string, width, rows int) []string {
	lines := Faint.Each(Wrap(strings.Join(words, "  "), width))
	if len(words) == 0 {
		return nil
	}
	if len(lines) > rows {
		lines = append(lines[:rows-1], Faint.On("… "+plain.Count(len(words), "name")+" in all"))
	}
	return lines
}

// Key names a key and what it does, for a row of hints.
func Key(key, does string) string { return Bold.On(key) + " " + Faint.On(does) }

// Pointer gives the margin of a list's row.
func Pointer(selected bool) string {
	if selected {
		return Accent.On("❯ ")
	}
	return "  "
}

// Last gives at most the last n of lines.
func Last(lines []string, n int) []string { return lines[max(len(lines)-max(n, 0), 0):] }

// Window gives the bounds of at most room of count rows, around the selected one.
func Window(count, selected, room int) (from, to int) {
	room = max(room, 1)
	from = max(min(selected-room/2, count-room), 0)
	return from, min(from+room, count)
}
