package chat

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/move"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// move asks for the host that the session is to go to.
func (m *model) move(typed string) {
	if !m.refuseOffline() {
		m.menu = &menu{own: move.Open(m.loop, m.client, m.session, typed, m.moveSession)}
	}
}

func (m *model) moveSession(request ops.Move) {
	ctx, l := m.ctx, m.loop
	c := move.Report(l, m.client, func(notice string) { m.notice = notice })
	c.Warn = func(text string) {
		l.Tell(func() { m.print(look.Wrap(look.Alert(plain.Line(ops.WithoutTrustFlag(text))), m.width)) })
	}
	c.Trust = manage.AskTrust(l, func(question look.Dialog) { m.questions = append(m.questions, question) })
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
