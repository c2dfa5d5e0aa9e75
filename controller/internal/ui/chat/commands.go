package chat

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// slash is a command. Those without run are the provider's, and go to it as prompts.
type slash struct {
	name, does string
	run        func(argument string)
}

func (m *model) commands() []slash {
	help, detach := slash{"/help", "show keys and commands", m.help}, slash{"/detach", "leave, and stop nothing", func(string) { m.detach() }}
	expand := slash{"/expand", "show the whole of a tool call", m.expand}
	if !m.may(permit.Control) {
		return []slash{help, expand, detach}
	}
	return []slash{
		help,
		{"/model", "choose the model", m.setModel},
		{"/effort", "choose how hard it thinks", m.setEffort},
		{"/permissions", "choose what it may do unasked", m.setPermissions},
		{"/queue", "change, reorder or hold the waiting prompts", m.changeQueue},
		{"/retry", "have the last failed turn finished", m.retry},
		expand,
		{"/review", "read the changes, comment and revert", func(string) { m.review() }},
		{"/tasks", "list the background tasks, and stop one", m.tasks},
		{"/land", "commit the work, and merge, push or fetch it", m.land},
		{"/rewind", "take files and conversation back to an earlier turn", m.rewind},
		{"/move", "take the session to another host", m.move},
		{"/stop", "end the provider; the conversation is kept", m.stop},
		{"/resume", "run an exited session again", m.resume},
		detach,
	}
}

// aliases are older names, which work and complete but are not in the help.
func (m *model) aliases() []slash {
	if !m.may(permit.Control) {
		return nil
	}
	return []slash{{"/withdraw", "the same as /queue rm", m.withdraw}, {"/resend", "the same as /queue resend", m.resend}}
}

// runCommand reports whether the draft was a command of the chat's own.
func (m *model) runCommand(draft string) bool {
	words := strings.Fields(draft)
	for _, command := range append(m.commands(), m.aliases()...) {
		if words[0] == command.name && strings.HasPrefix(draft, "/") {
			m.composer.Take()
			command.run(strings.Join(words[1:], " "))
			return true
		}
	}
	return false
}

// suggestions gives the commands that the draft is the start of.
func (m *model) suggestions() []slash {
	draft := m.composer.Draft()
	if !strings.HasPrefix(draft, "/") {
		return nil
	}
	all := append(m.commands(), m.aliases()...)
	if strings.HasPrefix(draft, "/queue ") && m.may(permit.Control) {
		all = m.queueCommands()
	}
	for _, name := range m.catalog.Commands {
		name = "/" + plain.Line(name)
		if !slices.ContainsFunc(all, func(c slash) bool { return c.name == name }) {
			all = append(all, slash{name: name, does: plain.Line(m.session.Provider) + "'s own"})
		}
	}
	return slices.DeleteFunc(all, func(c slash) bool { return !strings.HasPrefix(c.name, draft) })
}

func (m *model) complete() {
	if matches := m.suggestions(); len(matches) > 0 {
		m.composer.SetDraft(matches[0].name + " ")
	} else if m.mentioning() {
		m.completePath()
	}
}

// Keys lists the keys of a session's chat, with what each does.
func Keys(s *wire.Session) [][2]string {
	expand := [2]string{transcript.ExpandKey, "show the whole of a tool call"}
	switch connect := [2]string{"Ctrl-R", "without a link, connect now"}; {
	case !permit.Has(s, permit.Answer):
		return [][2]string{expand, connect}
	case !permit.Has(s, permit.Control):
		return [][2]string{{"Tab", "go to a request and back"}, expand, connect}
	}
	return [][2]string{
		{"Enter", "send; during a turn, queue"},
		{"Ctrl-S", "steer: send into the running turn"},
		{"Alt-Enter", `new line (or Shift-Enter, Ctrl-J, \ Enter)`},
		{"!command", `run it in the session's folder, unseen by the model (\! for a prompt)`},
		{"Up, Down", "earlier prompts"},
		{"Ctrl-V", "attach the clipboard's image (or drop a file)"},
		{"Ctrl-G", "edit the draft in $EDITOR"},
		{"Esc", "interrupt the turn"},
		expand,
		{"Ctrl-X", "withdraw a waiting prompt"},
		{"Tab", "complete a command or an @file; go to a request and back"},
		{"Ctrl-R", "resume; without a link, connect now"},
	}
}

func (m *model) help(string) {
	rows := append(Keys(&m.session), [2]string{m.detachKey.String(), "detach (or Ctrl-D, or Ctrl-C twice)"})
	for _, command := range m.commands() {
		rows = append(rows, [2]string{command.name, command.does})
	}
	if m.may(permit.Control) {
		rows = append(rows, [2]string{"/…", "any other goes to the provider"})
	}
	lines := []string{""}
	for _, row := range rows {
		lines = append(lines, look.Item("  "+look.Pad(look.Bold.On(row[0]), 14), row[1], m.width)...)
	}
	m.print(lines)
}

func (m *model) stop(string) {
	m.menu = &menu{title: "Stop " + m.name() + "?", options: []option{
		{"Stop", "ends the provider and its commands; /resume continues", func() { m.command("Stopping", (*ops.Client).Stop) }},
		{"Keep running", "", func() {}},
	}}
}

func (m *model) resume(string) {
	if m.refuse(permit.Control) {
		return
	}
	if m.session.Verdict == wire.Live {
		m.warn("The session is running, so there is nothing to resume.")
		return
	}
	if m.refuseOffline() {
		return
	}
	ctx, c, session, done := m.ctx, m.client, m.session, m.announce("Resuming")
	launch := ops.Launch{Size: wire.Size{Cols: uint16(m.width + 1), Rows: uint16(m.height)}}
	m.loop.Start(func() loop.Outcome {
		_, err := c.Resume(ctx, ops.Resume{Session: api.Of(session), Launch: launch})
		return func() { done(err) }
	})
}
