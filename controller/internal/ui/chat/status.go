package chat

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// queueRows bounds the waiting prompts that are listed.
const queueRows = 4

const fullContextPercent = 80

// status gives the last rows of the frame.
func (m *model) status() []string {
	s := m.session
	parts := []string{m.name(), look.Verdict(s.Verdict)}
	switch {
	case m.host.Contact == api.Connecting && !m.offline():
		parts[1] = look.Faint.On("◌ " + plain.Line(cmp.Or(m.host.Step, "connecting")))
	case s.Verdict == wire.Live:
		parts = append(parts, look.Activity(look.Doing(&s)))
		if s.Hold != nil {
			parts = append(parts, look.Warn.On(inbox.HoldText(&s)))
		}
		if n := len(s.Background); n > 0 {
			parts = append(parts, look.Accent.On(plain.Count(n, "task")+" (/tasks)"))
		}
	}
	if s.Scope != "" {
		parts = append(parts, look.Warn.On(permit.Only(s.Scope)))
	}
	for _, option := range []string{cmp.Or(s.Options.Model, s.Provider), s.Options.Effort, string(s.Options.Permissions)} {
		parts = append(parts, look.Faint.On(plain.Line(option)))
	}
	parts = append(parts, contextUse(s.Context))
	if s.Usage != nil {
		parts = append(parts, look.Faint.On(look.Usage(*s.Usage)))
	}
	if m.phase != following && !m.offline() && m.readError == "" {
		parts = append(parts, look.Faint.On("loading"))
	}
	return look.Flow(m.width, parts...)
}

// contextUse says how full the model's context is. It stands out when that is nearly full.
func contextUse(use *wire.ContextUse) string {
	if use == nil || use.Size <= 0 || use.Used < 0 {
		return ""
	}
	percent, style := min(100*float64(use.Used)/float64(use.Size), 100), look.Faint
	if percent >= fullContextPercent {
		style = look.Warn
	}
	return style.On(fmt.Sprintf("context %.0f%%", percent))
}

// key names a key, unless the chat gets none.
func (m *model) key(key, does string) string {
	if m.passive {
		return ""
	}
	return look.Key(key, does)
}

// canControl reports whether the keys that control the session work here.
func (m *model) canControl() bool { return !m.passive && m.may(permit.Control) }

// progress shows that a turn is running.
func (m *model) progress() []string {
	if !m.working() || m.request != nil {
		return nil
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	mark := look.Accent.On(string(spinner[time.Now().UnixNano()/int64(spinInterval)%int64(len(spinner))]) + " ")
	if m.session.Activity == wire.Starting {
		return []string{mark + "Starting " + plain.Line(m.session.Provider)}
	}
	elapsed := ""
	if began := m.feed.Began(); !began.IsZero() {
		elapsed = look.Faint.On(max(time.Since(began), 0).Truncate(time.Second).String())
	}
	parts := []string{look.Clip(mark+cmp.Or(m.feed.Doing(), "Working"), m.width), elapsed}
	if m.canControl() && m.shell == nil {
		parts = append(parts, look.Key("Esc", "interrupts"))
	}
	return look.Flow(m.width, parts...)
}

// queue lists the prompts that the provider does not have, or may not have.
func (m *model) queue() []string {
	var lines []string
	row := func(state, text string) {
		lines = append(lines, look.Faint.On(look.Clip("◌ "+state+": "+plain.Brief(text, 4*m.width), m.width)))
	}
	for _, e := range m.waiting() {
		if slices.ContainsFunc(m.session.Queue, func(q wire.Queued) bool { return q.ID == e.ID && q.Held }) {
			row("held", e.Text)
		} else {
			row("queued", e.Text)
		}
	}
	for _, p := range m.outbox {
		row("sending", p.prompt.Text)
	}
	if more := len(lines) - queueRows; more > 0 {
		lines = append(lines[:queueRows], look.Faint.On(fmt.Sprintf("  and %d more", more)))
	}
	if len(m.feed.Waiting()) > 0 && m.canControl() {
		lines = append(lines, look.Indent("  ", look.Flow(m.width-2, look.Key("Ctrl-X", "withdraws"), look.Key("/queue", "edits, reorders or holds")))...)
	}
	lines = append(lines, m.holdKeys()...)
	unknown := m.unknown()
	for _, queued := range unknown[max(len(unknown)-queueRows, 0):] {
		lines = append(lines, look.Warn.On(look.Bold.On("! DELIVERY UNKNOWN: "))+plain.Line(queued.Summary))
	}
	if len(unknown) > 0 && m.canControl() {
		lines = append(lines, look.Indent("  ", look.Flow(m.width-2, look.Key("/queue resend", "sends it again"), look.Key("Ctrl-X", "dismisses")))...)
	}
	return lines
}

// condition explains any state but a running session on a working link, and what to do about it.
func (m *model) condition() []string {
	s := m.session
	alert := func(text string) []string { return look.Item(look.Warn.On("! "), text, m.width) }
	below := func(text string) []string { return look.Item("  ", text, m.width) }
	offer := func(key, does string) []string { return look.Indent("  ", look.Flow(m.width-2, m.key(key, does))) }
	var lines []string
	switch {
	case m.offline():
		lines = alert(plain.Brief(look.Outage(m.host, time.Now()), 4*m.width))
		if known := s.LastKnown; known != nil {
			lines = append(lines, below(look.Faint.On(look.LastKnown(*known)))...)
		}
		if m.needsSecret() {
			lines = append(lines, offer("Ctrl-R", "connects, and asks what is needed")...)
		} else if m.host.Contact == api.Refused {
			lines = append(lines, offer("Ctrl-R", "tries again")...)
		}
		return lines
	case m.host.Contact != api.Connected:
	case s.MovedTo != nil:
		lines = look.Item("■ ", "Moved to "+plain.Line(s.MovedTo.Host), m.width)
	case s.Move != nil:
		lines = alert(plain.Line("Between " + s.Move.From.Host + " and " + s.Move.To.Host + ". If the move has been cut off, /move finishes it."))
	case s.Verdict == wire.Exited:
		if !m.exitShown {
			lines = look.Item("■ ", "Exited: "+plain.Line(s.Evidence), m.width)
		}
		if m.may(permit.Control) {
			lines = append(lines, offer("Ctrl-R", "resumes the conversation")...)
		}
	case s.Verdict != wire.Live:
		lines = alert("Unverifiable: " + plain.Line(s.Evidence))
	case s.HolderPID == 0:
		lines = alert("Its holder was killed, so its output is no longer recorded. /stop it, and then /resume.")
	case s.Activity == wire.LoggedOut:
		lines = alert("Logged out. Sign in with: orca-ctl login " + plain.Line(s.Host+" "+s.Provider))
	}
	if m.readError != "" {
		lines = append(lines, alert(m.readError)...)
	}
	return lines
}
