package picker

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (m *model) View() tea.View {
	if m.done {
		return tea.NewView("")
	}
	var s look.Frame
	footer := m.footer()
	if m.FormOpen() {
		title, form := m.Form(m.width, m.height-len(footer)-3)
		s.Add(look.Bold.On(title), "")
		s.Join(form)
	} else {
		m.drawList(&s, m.height-len(footer)-8)
	}
	if dialog := m.Dialog(m.width); dialog.Lines != nil {
		s.Add("")
		s.Join(dialog)
	}
	s.Add(footer...)
	return s.View()
}

func (m *model) drawList(s *look.Frame, room int) {
	title := look.Bold.On("Sessions on " + plain.Line(m.host.Name))
	if all := m.host.Sessions; len(all) > 0 && all[0].Scope != "" {
		title += look.Faint.On(" · ") + look.Warn.On(permit.Only(all[0].Scope))
	}
	s.Add(look.Clip(title, m.width), "")
	if !m.listed {
		s.Add(look.Faint.On("  Asking the host…"))
		return
	}
	sessions := m.sessions()
	row := m.row(sessions)
	from, to := look.Window(len(sessions), row, room)
	rows := make([][]string, 0, to-from)
	var widths [3]int
	for _, session := range sessions[from:to] {
		cells := m.cells(session)
		for i := range widths {
			widths[i] = max(widths[i], look.Width(cells[i]))
		}
		rows = append(rows, cells)
	}
	for i, cells := range rows {
		for column, width := range widths {
			cells[column] = look.Pad(cells[column], width)
		}
		s.Add(look.Clip(look.Pointer(from+i == row)+strings.Join(cells, "  "), m.width))
	}
	if hidden := len(sessions) - len(rows); hidden > 0 {
		s.Add(look.Faint.On(fmt.Sprintf("  … %d more", hidden)))
	}
	if m.mayStart() {
		s.Add(look.Pointer(row == len(sessions)) + "+ New session")
	} else if len(sessions) == 0 {
		s.Add(look.Faint.On("  None is open."))
	}
}

// cells come in order of importance, since a narrow screen cuts the last.
func (m *model) cells(s wire.Session) []string {
	title := plain.Line(cmp.Or(s.Tab.Title, s.Name))
	if title != plain.Line(s.Name) {
		title += look.Faint.On(" " + plain.Line(s.Name))
	}
	if title = look.Clip(title, m.width/3); s.Tab.Closed {
		title += look.Faint.On(" (closed)")
	}
	state := look.Verdict(s.Verdict)
	if s.Verdict == wire.Live {
		state += " " + look.Activity(look.Doing(&s))
	}
	about := look.Faint.On(strings.Join(strings.Fields(look.Where(&s)+" "+look.Changes(&s)), " ") + "  " + look.LastLine(&s))
	if len(s.Pending) > 0 {
		about = plain.Line(s.Pending[0].Summary)
	}
	return []string{title, state, look.Provider(&s), about}
}

func (m *model) footer() []string {
	lines := []string{""}
	// Without a timer a countdown would stand still, so the retry's time is left out.
	host := m.host
	host.RetryAt = time.Time{}
	if outage := look.Outage(host, time.Now()); outage != "" {
		lines = append(lines, look.Item(look.Warn.On("! "), outage, m.width)...)
	}
	if m.Notice != "" {
		lines = append(lines, look.Wrap(m.Notice, m.width)...)
	}
	return append(lines, look.Flow(m.width, m.keys()...)...)
}

func (m *model) keys() []string {
	if m.Asking() {
		return m.Keys()
	}
	var keys []string
	sessions := m.sessions()
	switch row := m.row(sessions); {
	case row == len(sessions) && m.mayStart():
		keys = []string{look.Key("Enter", "start one")}
	case row == len(sessions):
	case !permit.Has(&sessions[row], permit.Control):
		keys = []string{look.Key("Enter", "attach")}
	default:
		run, tab := look.Key("s", "stop"), look.Key("c", "close tab")
		if sessions[row].Verdict == wire.Exited {
			run = look.Key("r", "resume")
		}
		if sessions[row].Tab.Closed {
			tab = look.Key("c", "reopen")
		}
		if keys = []string{look.Key("Enter", "attach")}; m.mayStart() {
			keys = append(keys, look.Key("n", "new"))
		}
		keys = append(keys, run, look.Key("t", "rename"), tab, look.Key("x", "remove"))
	}
	if closed := len(m.host.Sessions) - len(sessions); closed > 0 {
		keys = append(keys, look.Key(".", fmt.Sprintf("show %d closed", closed)))
	} else if m.showClosed {
		keys = append(keys, look.Key(".", "hide closed"))
	}
	return append(keys, look.Key("q", "quit"))
}
