package panel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// tableWidth is the least width on which a session takes one line.
	tableWidth = 120
	// maxEvidence bounds the evidence in a row, in bytes.
	maxEvidence = 400
)

func titleOf(s api.Placed) string { return plain.Brief(cmp.Or(s.Tab.Title, s.Name), 200) }

// kindOf gives the mark and the colour of an item.
func kindOf(kind wire.ItemKind) (string, look.Style) {
	switch kind {
	case wire.ItemFinished:
		return "✓", look.Good
	case wire.ItemBackground:
		return "●", look.Accent
	case wire.ItemFailed:
		return "✗", look.Bad
	case wire.ItemRateLimited, wire.ItemLoggedOut:
		return "!", look.Warn
	}
	return "◆", look.Ask
}

// hasFailed reports whether a turn has failed that nobody has seen.
func hasFailed(s api.Placed) bool { return s.News != nil && s.News.Kind == wire.ItemFailed }

// stateOf says how a session stands, in a mark and in words. Only a live one has an activity.
func stateOf(s api.Placed) (mark, words string, style look.Style) {
	activity := strings.ReplaceAll(plain.Line(string(look.Doing(s.Session))), "_", " ")
	switch {
	case s.Verdict == wire.Exited && hasFailed(s):
		return "✗", "exited", look.Bad
	case s.Verdict == wire.Exited && s.Lost:
		return "■", "exited", look.Warn
	case s.Verdict == wire.Exited:
		return "■", "exited", look.Faint
	case s.Verdict != wire.Live:
		return "?", "unverifiable", look.Warn
	case s.Activity == wire.NeedsInput:
		return "◆", activity, look.Ask
	case inbox.DeliveryUnknown(s.Session):
		return "!", "prompt unknown", look.Warn
	case s.Hold != nil && s.InTurn && s.Activity != wire.Working:
		return "!", "held", look.Warn
	case hasFailed(s) && s.Activity == wire.Working:
		return "✗", activity, look.Bad
	case s.News != nil:
		mark, style = kindOf(s.News.Kind)
		return mark, plain.Line(inbox.Item{Item: *s.News}.Words()), style
	case s.Activity == wire.RateLimited, s.Activity == wire.LoggedOut:
		return "!", activity, look.Warn
	case look.Doing(s.Session) == wire.Idle:
		return "○", activity, look.Style{}
	}
	return "●", activity, look.Accent
}

// lastOf is the line that says most about a session now. Evidence is for a verdict other than live.
func lastOf(s api.Placed) string {
	switch {
	case s.LastKnown != nil:
		return look.Faint.On(look.LastKnown(*s.LastKnown))
	case len(s.Pending) > 0:
		return plain.Line(s.Pending[0].Summary)
	case s.Hold != nil && s.Verdict == wire.Live:
		return inbox.HoldText(s.Session)
	case hasFailed(s) && (s.Verdict != wire.Live || s.Activity == wire.Working):
		return "A turn failed: " + look.Summary(*s.News)
	case s.News != nil:
		return look.Summary(*s.News)
	case s.Verdict != wire.Live, s.HolderPID == 0:
		return look.Faint.On(joinParts(plain.Brief(s.Evidence, maxEvidence), look.LastLine(s.Session)))
	}
	return look.Faint.On(cmp.Or(look.LastLine(s.Session), plain.Line(s.Cwd)))
}

// joinParts sets the parts that are not empty side by side.
func joinParts(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// drawChanges colours look.Changes.
func drawChanges(s api.Placed) string {
	text := look.Changes(s.Session)
	if added, removed, hasLines := strings.Cut(text, " -"); hasLines {
		return look.Good.On(added) + " " + look.Bad.On("-"+removed)
	}
	return look.Faint.On(text)
}

// height counts the lines that drawRow gives.
func (r row) height(width int, first bool) int {
	lines := 1
	switch {
	case r.session.Session != nil && width < tableWidth:
		return 2
	case r.session.Session != nil:
		return 1
	case r.host != nil && down(r.host):
		lines++
	}
	if !first {
		lines++
	}
	return lines
}

func (m *model) drawRow(r row, width int, selected, first bool) (lines []string) {
	if r.session.Session != nil {
		return m.drawSession(r, width, selected)
	}
	if !first {
		lines = append(lines, "")
	}
	if r.host == nil {
		return append(lines, "  "+look.Bold.On(look.Underline.On(look.Clip(plain.Line(r.heading), width-2))))
	}
	name := look.Pointer(selected) + look.Bold.On(look.Underline.On(plain.Line(r.host.Name)))
	switch {
	case down(r.host):
		state, _, _ := strings.Cut(strings.TrimPrefix(m.outage(r.host), plain.Line(r.host.Name)), "): ")
		return append(lines, name+look.Warn.On(" !"+state+")"), "  "+look.Faint.On(plain.Line(r.host.Reason)))
	case r.host.Contact != api.Connected:
		name += look.Faint.On(" ◌ " + plain.Line(cmp.Or(r.host.Step, "connecting")))
	case r.above > 0:
		name += look.Faint.On(" · " + plain.Count(r.above, "session") + " above")
	}
	return append(lines, name)
}

func (m *model) drawSession(r row, width int, selected bool) []string {
	s := r.session
	mark, state, style := stateOf(s)
	title, bar := titleOf(s), "  "
	if selected {
		title, bar = look.Accent.On(look.Bold.On(title)), look.Accent.On("│ ")
	} else if isOrchestrator(s) && priority(s) == inbox.Quiet {
		title, style = look.Faint.On(title), look.Faint
	}
	if !r.underHost {
		title = look.Faint.On(look.Clip(plain.Line(s.On.Name), 14)+"/") + title
	}
	// flags stay when the title is cut.
	flags := ""
	if s.Tab.Closed {
		flags += look.Faint.On(" (closed)")
	}
	if m.store.now.Drafts[s.ID].Text != "" {
		flags += " ✎"
	}
	title = look.Pointer(selected) + style.On(mark) + " " + title
	where, amounts := look.Where(s.Session), drawChanges(s)
	if look.Branch(s.Session) == titleOf(s) {
		where = look.Repository(s.Session)
	}
	if s.Usage != nil {
		amounts = strings.TrimSpace(amounts + " " + look.Faint.On(look.Cost(*s.Usage)))
	}
	age := look.Faint.On(fmt.Sprintf("  %3s", look.Age(s.Updated)))
	if width >= tableWidth {
		line := look.Pad(look.Clip(title, 32-look.Width(flags))+flags, 32) + " " + look.Fit(style.On(state), 14) + " " + look.Faint.On(look.Fit(plain.Line(s.Provider), 8)+" "+look.Fit(where, 24)) + " " + lastOf(s)
		return []string{look.Apart(line, amounts+age, width)}
	}
	right := style.On(state) + age
	// The provider gives way first, and then a long title shares the line with the repository.
	room := width - look.Width(right+flags) - 4
	if withProvider := joinParts(where, plain.Line(s.Provider)); look.Width(title)+look.Width(withProvider) <= room {
		where = withProvider
	}
	title = look.Clip(title, max(room-look.Width(where), min(room, max(room*3/5, 24))))
	room -= look.Width(title)
	if title += flags; room >= min(look.Width(where), 6) {
		title += "  " + look.Faint.On(look.Clip(where, room))
	}
	return []string{look.Apart(title, right, width), look.Apart(bar+"  "+lastOf(s), amounts, width)}
}
