package chat

import (
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/attachment"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

func (m *model) press(press tea.KeyPressMsg) {
	name, previous := press.String(), m.lastKey
	m.notice, m.lastKey, m.paths = "", name, nil
	switch {
	case name == "ctrl+c" && m.shell != nil && !m.shell.stopping:
		m.shell.interrupt()
		m.lastKey = ""
	case name == "ctrl+c" && previous == name:
		m.composer.SetDraft(m.cleared) // So that it is left in the scrollback.
		m.detach()
	case name == m.detachKey.Press(), name == "ctrl+d" && m.composer.Empty() && m.reply.Empty():
		m.detach()
	case name == "ctrl+c":
		m.markTyping()
		m.menu, m.cleared = nil, m.composer.Take()
		if m.notice = look.Key("Ctrl-C", "again detaches"); m.may(permit.Control) {
			m.notice = look.Key("Ctrl-C", "again detaches; Esc interrupts")
		}
	case name == "ctrl+r" && m.offline():
		m.redial()
	case name == "ctrl+r":
		m.resume("")
	case m.inputDialog(press):
	case m.menu != nil:
		m.pressInMenu(name)
	case name == "ctrl+l":
		m.expand("")
	case name == "esc" && m.recipient != nil:
		m.recipient = nil
	case m.pressInRequest(press):
	case name == "esc" && m.shell != nil:
		m.shell.interrupt()
	case name == "esc":
		m.interrupt()
	default:
		m.compose(press)
	}
}

func (m *model) compose(press tea.KeyPressMsg) {
	m.markTyping()
	if m.prompting(press) && (m.request != nil && m.refuse(permit.Answer) || m.refuse(permit.Control)) {
		return
	}
	switch press.String() {
	case "ctrl+s":
		m.submit(true)
	case "ctrl+x":
		m.withdraw("")
	case "ctrl+v":
		m.pasteImage()
	case "ctrl+g":
		m.edit()
	case "tab":
		m.complete()
	default:
		if m.composer.Press(press) {
			m.submit(false)
		} else if m.composer.Draft() == "/" && m.may(permit.Control) {
			m.withCatalog(nil)
		}
	}
}

// prompting reports whether a key begins or serves a prompt, as against a command such as /help.
func (m *model) prompting(press tea.KeyPressMsg) bool {
	switch press.String() {
	case "ctrl+s", "ctrl+x", "ctrl+v", "ctrl+g":
		return true
	case "tab":
		return m.mentioning() || m.request != nil && !m.may(permit.Answer)
	case "enter", "up", "ctrl+n":
		return m.composer.Empty()
	}
	return m.composer.Empty() && press.Text != "" && !strings.HasPrefix(press.Text, "/")
}

// markTyping notes that the user is writing, so that no request takes their next key.
func (m *model) markTyping() {
	m.typed = time.Now()
	if m.request != nil {
		m.request.focused = false
	}
}

func (m *model) paste(text string) {
	m.notice, m.lastKey, m.menu = "", "", nil
	if m.pasteInRequest(text) {
		return
	}
	if m.markTyping(); !m.refuse(permit.Control) {
		m.report(m.composer.Paste(text))
	}
}

func (m *model) pasteImage() {
	ctx, done := m.ctx, m.announce("Reading the clipboard")
	m.loop.Start(func() loop.Outcome {
		image, err := attachment.Clipboard(ctx)
		return func() {
			if done(err); err == nil {
				m.markTyping()
				m.composer.Attach(image)
			}
		}
	})
}

func (m *model) interrupt() {
	if m.session.Verdict != wire.Exited && (m.session.InTurn || !m.feed.Began().IsZero() || len(m.outbox) > 0) {
		m.interrupted = m.working()
		m.command("Interrupting", (*ops.Client).Interrupt)
	}
}

// detach lets the commands on their way arrive first, unless it is asked twice.
func (m *model) detach() {
	if m.pane != nil {
		m.leaving = true
		return
	}
	abandon := func() { m.calls = 0 }
	if m.leaving {
		abandon()
	}
	m.leaving, m.notice = true, look.Faint.On("Detaching…")
	m.loop.After(detachTimeout, abandon)
}

// needsSecret reports whether a dial that may ask could succeed where the last one was refused.
func (m *model) needsSecret() bool {
	return m.offline() && m.asker.Ask != nil && look.NeedsSecret(m.host)
}

// redial asks for the host again.
func (m *model) redial() {
	ctx, session, done := m.ctx, m.session, m.announce("Connecting")
	if quiet, asker := m.client, m.asker; m.needsSecret() {
		m.outside(func() error { return asker.Reconnect(ctx, session) }, done)
	} else {
		m.loop.Start(func() loop.Outcome {
			err := quiet.Reconnect(ctx, session)
			return func() { done(err) }
		})
	}
}

// outside gives the terminal to run, in the mode in which the chat found it.
func (m *model) outside(run func() error, done func(error)) {
	m.loop.Outside(func() error {
		m.release()
		return run()
	}, done)
}
