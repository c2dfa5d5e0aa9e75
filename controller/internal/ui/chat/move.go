package chat

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/move"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// move moves the session to another host. Without a host, and with prompts that could be reordered, it offers both.
func (m *model) move(host string) {
	if host != "" || len(m.waiting()) < 2 {
		m.askForHost(host)
		return
	}
	m.pickWaiting("Move which prompt?", m.moveWaiting)
	m.menu.options = append(m.menu.options, option{"The session", "to another host", func() { m.askForHost("") }})
}

func (m *model) askForHost(typed string) {
	if !m.refuseOffline() {
		m.menu = &menu{own: move.Open(m.loop, m.client, m.session, typed, m.moveSession)}
	}
}

func (m *model) moveSession(request ops.Move) {
	ctx, l := m.ctx, m.loop
	c := move.Report(l, m.client, func(notice string) { m.notice = notice })
	c.Warn = func(text string) { l.Tell(func() { m.print(look.Wrap(look.Alert(plain.Line(text)), m.width)) }) }
	m.calls++
	l.Start(func() loop.Outcome {
		moved, err := c.Move(ctx, request)
		return func() {
			if m.calls--; err != nil {
				m.warn(err.Error())
			} else {
				m.notice = move.Done(moved)
			}
		}
	})
}
