package chat

import (
	"io"
	"os"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// suggestionRows bounds the list of commands under the composer.
const suggestionRows = 6

func (m *model) View() tea.View {
	if m.gone {
		return tea.NewView("")
	}
	m.shown = m.frame()
	view := m.shown.View()
	view.ReportFocus = true
	return view
}

// rows keeps the frame off the screen's top row, from where tmux copies whatever is erased into its scrollback.
func (m *model) rows() int { return m.height - 1 }

// fits reports whether the controls can be seen whole.
func (m *model) fits() bool { return len(m.controls().Lines) <= m.rows() }

// frame gives the controls, under as much of the unfinished conversation as there is room for.
func (m *model) frame() look.Frame {
	controls := m.controls().Within(m.rows())
	room := m.rows() - len(controls.Lines)
	var whole look.Frame
	whole.Add(look.Last(slices.Concat(look.Last(m.provisional, room), m.feed.Live()), room)...)
	whole.Join(controls)
	for i, line := range whole.Lines {
		whole.Lines[i] = look.Clip(line, m.width)
	}
	return whole
}

func (m *model) controls() look.Frame {
	var f look.Frame
	if lines := slices.Concat(m.shellProgress(), m.progress(), m.queue(), m.condition()); len(lines) > 0 {
		f.Add("")
		f.Add(lines...)
	}
	switch {
	case m.menu != nil:
		f.Join(m.menu.panel(m.width, m.height/2))
	case len(m.questions) > 0:
		f.Join((&menu{own: m.questions[0]}).panel(m.width, m.height/2))
	case m.request != nil:
		f.Join(m.requestCard())
	}
	if m.passive {
		return f
	}
	f.Add("")
	if m.recipient != nil {
		f.Add(look.Rule(look.Ask, look.Faint.On("to ")+look.Bold.On(m.recipient.Name), m.width))
	} else if m.pane != nil {
		f.Add(look.Rule(look.Faint, look.Faint.On("to ")+m.name(), m.width))
	}
	lines, at := m.composer.View(m.hint(f.Cursor != nil))
	f.Join(look.Frame{Lines: look.Hang(look.Accent.On("❯ "), lines), Cursor: &tea.Position{X: at.X + 2, Y: at.Y}})
	f.Add(look.Faint.On(strings.Repeat("─", m.width)))
	f.Add(m.shellHint()...)
	matches := m.suggestions()
	for _, match := range matches[:min(len(matches), suggestionRows)] {
		f.Add("  " + look.Pad(match.name+" ", 15) + look.Faint.On(match.does))
	}
	f.Add(look.Indent("  ", look.Listing(m.paths, m.width-2, suggestionRows))...)
	if m.notice != "" {
		f.Add(look.Wrap(m.notice, m.width)...)
	}
	f.Add(m.status()...)
	return f
}

func (m *model) hint(elsewhere bool) string {
	switch {
	case elsewhere || m.request != nil:
		return ""
	case m.recipient != nil:
		return m.recipient.Hint
	case !m.may(permit.Control):
		return "This device cannot prompt"
	case m.working():
		return "Enter queues a prompt; Ctrl-S steers"
	}
	return "Write a prompt, or /help"
}

// undoReflow makes up for the rows that a narrowed terminal has added above the
// cursor by wrapping the frame, of which Bubble Tea would leave the top behind.
// It draws nothing between a resize and the next view, so this write is alone.
func (m *model) undoReflow(width int) {
	if m.shown.Cursor == nil || width <= 0 || os.Getenv("XTERM_VERSION") != "" && os.Getenv("TMUX") == "" {
		return // xterm cuts lines instead.
	}
	added := m.shown.Cursor.X / width
	for _, line := range m.shown.Lines[:m.shown.Cursor.Y] {
		added += max(look.Width(line)-1, 0) / width
	}
	if added > 0 {
		_, _ = io.WriteString(m.out, ansi.CursorUp(added))
	}
}
