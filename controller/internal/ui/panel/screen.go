package panel

import (
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// boxWidth is the least that has room for borders at the sides, and splitWidth for two boxes.
	boxWidth, splitWidth = 64, 100
	// noticeRows bounds a notice.
	noticeRows = 4
)

// area is a part of the screen.
type area struct{ x, y, width, height int }

// rows gives some of its rows, from the given one on.
func (a area) rows(from, count int) area {
	return area{a.x, a.y + from, a.width, max(min(count, a.height-from), 0)}
}

// split gives the list its share of a wide screen, and the preview the rest.
func (a area) split() (list, preview area) {
	width := min(max(a.width*46/100, 50), 128)
	return area{a.x, a.y, width, a.height}, area{a.x + width, a.y, a.width - width, a.height}
}

// zone is an area that the mouse can use.
type zone struct {
	area
	click func()
	wheel func(notches int)
}

func (m *model) onClick(a area, click func()) { m.zones = append(m.zones, zone{area: a, click: click}) }
func (m *model) onWheel(a area, wheel func(int)) {
	m.zones = append(m.zones, zone{area: a, wheel: wheel})
}

func (m *model) point(mouse tea.Mouse) {
	notches := map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[mouse.Button]
	for _, z := range m.zones {
		switch {
		case m.Asking(), mouse.X < z.x, mouse.X >= z.x+z.width, mouse.Y < z.y, mouse.Y >= z.y+z.height:
		case z.click != nil && mouse.Button == tea.MouseLeft:
			m.Notice = ""
			z.click()
			return
		case z.wheel != nil && notches != 0:
			z.wheel(notches)
			return
		}
	}
}

func (m *model) draw() {
	m.zones, m.countdown = m.zones[:0], false
	var below look.Frame
	if m.Notice != "" {
		lines := look.Wrap(m.Notice, m.width-2)
		below.Add(look.Indent(" ", lines[:min(len(lines), noticeRows)])...)
	}
	if dialog := m.Dialog(m.width - 3); dialog.Lines != nil {
		below.Join(dialog.Behind(" " + look.Ask.On("┃") + " "))
	}
	if m.Asking() {
		below.Add(look.Indent(" ", look.Flow(m.width-2, m.Keys()...))...)
	}
	below = below.Within(m.height - 3)

	var f look.Frame
	if !m.alone {
		f.Add(m.header())
	}
	body := area{0, len(f.Lines), m.width, m.height - len(f.Lines) - len(below.Lines)}
	if !m.Asking() {
		body.height--
	}
	var content look.Frame
	if inner := m.inside(body); m.FormOpen() {
		title, form := m.Form(inner.width, inner.height)
		content = m.box(body, look.Bold.On(title), look.Accent, form)
	} else if content = m.view.draw(body); m.Asking() {
		content.Cursor = nil
	}
	f.Join(fill(content, body.height))
	if f.Join(below); !m.Asking() {
		f.Add(m.footer())
	}
	m.frame = f
}

// fill gives a frame exactly this many lines.
func fill(f look.Frame, height int) look.Frame {
	if len(f.Lines) < height {
		f.Add(make([]string, height-len(f.Lines))...)
	}
	if f.Lines = f.Lines[:max(height, 0)]; f.Cursor != nil && f.Cursor.Y >= height {
		f.Cursor = nil
	}
	return f
}

// inside is what a box leaves of an area.
func (m *model) inside(a area) area {
	if m.width < boxWidth {
		return area{a.x, a.y + 1, a.width, max(a.height-1, 1)}
	}
	return area{a.x + 2, a.y + 1, a.width - 4, max(a.height-2, 1)}
}

// box draws a border with a title around what is inside an area.
func (m *model) box(a area, title string, border look.Style, content look.Frame) look.Frame {
	inner := m.inside(a)
	content = fill(content, inner.height)
	f := look.Frame{Lines: []string{look.Rule(border, title, a.width)}}
	left, right := "", ""
	if inner.width < a.width {
		f.Lines[0] = border.On("╭") + look.Rule(border, title, a.width-2) + border.On("╮")
		left, right = border.On("│")+" ", " "+border.On("│")
	}
	if content.Cursor != nil {
		f.Point(content.Cursor.X+inner.x-a.x, content.Cursor.Y)
	}
	for _, line := range content.Lines {
		f.Add(left + look.Fit(line, inner.width) + right)
	}
	if inner.width < a.width {
		f.Add(border.On("╰" + strings.Repeat("─", a.width-2) + "╯"))
	}
	return f
}

// beside joins two boxes of one height, and keeps the left one's cursor.
func beside(left, right look.Frame) look.Frame {
	for i := range left.Lines {
		left.Lines[i] += right.Lines[i]
	}
	return left
}

// button adds text that can be clicked to the line in row y.
func (m *model) button(line *string, y int, text string, click func()) {
	m.onClick(area{look.Width(*line), y, look.Width(text), 1}, click)
	*line += text
}

func (m *model) header() string {
	line := ""
	if m.width >= boxWidth {
		line = " " + look.Bold.On("orca-ctl") + "  "
	}
	waiting := "Inbox"
	if count := len(m.inbox.items); count > 0 {
		style := look.Bold
		if slices.ContainsFunc(m.inbox.items, inbox.Item.Request) && m.view != m.inbox {
			style = look.Ask
		}
		waiting = style.On(look.Bold.On(fmt.Sprint("Inbox ", count)))
	}
	for _, entry := range []struct {
		title string
		view  view
	}{{"Sessions", m.sessions}, {waiting, m.inbox}} {
		title := " " + entry.title + " "
		if entry.view == m.view {
			title = look.Reverse.On("[" + entry.title + "]")
		}
		m.button(&line, 0, title, func() { m.switchTo(entry.view) })
		line += " "
	}
	totals := m.withMeter(m.sessions.totals)
	for len(totals) > 0 && look.Width(line)+look.Width(strings.Join(totals, " · "))+2 > m.width {
		totals = totals[:len(totals)-1]
	}
	return look.Apart(line, strings.Join(totals, look.Faint.On(" · "))+" ", m.width)
}

// totals sums the fleet up, the most important first.
func (f fleet) totals() (parts []string) {
	var down, working int
	var usage wire.Usage
	for _, host := range f.hosts {
		if host.Contact != api.Connected && host.Reason != "" {
			down++
		}
	}
	for _, s := range f.sessions {
		if s.Verdict == wire.Live && s.Activity == wire.Working {
			working++
		}
		if s.Usage != nil && !s.Tab.Closed {
			usage = usage.Plus(*s.Usage)
		}
	}
	if down > 0 {
		parts = append(parts, look.Warn.On("! "+plain.Count(down, "host")+" down"))
	}
	if working > 0 {
		parts = append(parts, fmt.Sprint(working, " working"))
	}
	parts = append(parts, look.Faint.On(plain.Count(len(f.sessions), "session")+" on "+plain.Count(len(f.hosts), "host")))
	if cost := look.Cost(usage); cost != "" {
		parts = append(parts, look.Faint.On(cost))
	}
	return parts
}

// footer names as many of the view's keys as fit, and always the last.
func (m *model) footer() string {
	hints := slices.DeleteFunc(m.view.hints(), func(h hint) bool {
		return h.key == "" && m.keys.name(h.action) == "" || m.refusal(h.action) != ""
	})
	text := func(h hint) string { return look.Key(h.key+m.keys.name(h.action), h.does) }
	line, full := " ", false
	for i, h := range hints {
		last := len(hints) - 1
		if full = full || look.Width(line+text(h)+text(hints[last]))+2 > m.width; full && i < last {
			continue
		}
		m.button(&line, m.height-1, text(h), func() { m.do(h.action) })
		line += "  "
	}
	return look.Clip(strings.TrimRight(line, " "), m.width)
}

// outage says why a host does not answer, and keeps its countdown running.
func (m *model) outage(host *api.Host) string {
	now := time.Now()
	m.countdown = m.countdown || host.Contact == api.Unreachable && host.RetryAt.After(now)
	return look.Outage(*host, now)
}

// scroller keeps the selected one of rows of any height in sight.
type scroller struct{ top int }

// window gives the bounds of the rows to draw, of which the last may be cut.
func (s *scroller) window(count, selected, room int, height func(int) int) (from, to int) {
	// lowest is the first of the rows that fit above and with the given one.
	lowest := func(row int) int {
		for used := 0; row >= 0; row-- {
			if used += height(row); used > room {
				break
			}
		}
		return row + 1
	}
	if count == 0 {
		return 0, 0
	}
	s.top = max(min(s.top, selected-1, lowest(count-1)), min(lowest(min(selected+1, count-1)), selected), 0)
	to = s.top
	for used := 0; to < count && used < room; to++ {
		used += height(to)
	}
	return s.top, to
}
