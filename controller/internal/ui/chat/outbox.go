package chat

import (
	"context"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// outgoing is a prompt that the journal has not shown yet.
type outgoing struct {
	ops.Attempt
	draft  string
	prompt wire.Prompt
	// dispatched says that the call was made, and admitted that the host has said yes to it.
	dispatched, admitted bool
}

// submit takes the draft, unless it is certain not to be sent.
func (m *model) submit(steer bool) {
	draft := m.composer.Draft()
	if strings.TrimSpace(draft) == "" || m.runShell() || m.runCommand(draft) || m.refuse(permit.Control) || m.refuseOffline() {
		return
	}
	if m.recipient != nil {
		m.sendToRecipient(draft)
		return
	}
	if m.session.Verdict == wire.Exited {
		m.warn("Not sent: the session has exited. Ctrl-R resumes it.")
		return
	}
	p := &outgoing{draft: draft, prompt: m.composer.Prompt(draft)}
	p.prompt.Steer, p.prompt.HoldOnFailure, m.interrupted = steer, !steer && m.holdsOnFailure(), false
	if at := m.findUnconfirmed(draft); at >= 0 {
		p = m.unconfirmed[at]
		m.unconfirmed = slices.Delete(m.unconfirmed, at, at+1)
	}
	p.Begin()
	m.composer.Take()
	m.outbox = append(m.outbox, p)
}

// findUnconfirmed finds the prompt of unknown outcome that a draft would repeat.
func (m *model) findUnconfirmed(draft string) int {
	text := m.composer.Prompt(draft).Text
	return slices.IndexFunc(m.unconfirmed, func(p *outgoing) bool { return p.prompt.Text == text })
}

// dispatch sends one prompt at a time, so that they arrive in order.
func (m *model) dispatch() {
	at := slices.IndexFunc(m.outbox, func(p *outgoing) bool { return !p.admitted })
	if at < 0 || m.outbox[at].dispatched {
		return
	}
	p := m.outbox[at]
	p.dispatched = true
	id, prompt := p.ID, p.prompt
	m.call(func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		on.ID = id
		result, err := c.Send(ctx, ops.Send{Command: on, Prompt: prompt})
		if result != nil {
			return result, nil // The host has it, and the journal shows what became of it.
		}
		return nil, err
	}, func(err error) { m.sent(p, err) })
}

// sent gives a prompt that failed back to the user, along with those behind it.
func (m *model) sent(p *outgoing, err error) {
	at := slices.Index(m.outbox, p)
	if p.admitted = err == nil; p.admitted || at < 0 {
		return
	}
	p.End(err)
	why := "Not sent: " + err.Error()
	if p.Unknown {
		why = mayHaveArrived
	}
	m.warn(why)
	for _, failed := range m.outbox[at:] {
		if failed.dispatched = false; failed.Unknown {
			m.unconfirmed = append(m.unconfirmed, failed)
		}
		if m.composer.Empty() {
			m.markTyping()
			m.composer.SetDraft(failed.draft)
		} else {
			m.print(m.copyable(why+" (Up brings it back)", failed.draft))
		}
		why = "Not sent, since the prompt before it failed"
	}
	m.outbox = m.outbox[:at]
}

// confirm drops a prompt from the outbox, or from the unconfirmed ones, once the journal shows it.
func (m *model) confirm(id string) {
	is := func(p *outgoing) bool { return p.ID == id }
	m.outbox = slices.DeleteFunc(m.outbox, is)
	at := slices.IndexFunc(m.unconfirmed, is)
	if at < 0 {
		return
	}
	if m.findUnconfirmed(m.composer.Draft()) == at {
		m.markTyping()
		m.composer.Take()
	}
	m.unconfirmed = slices.Delete(m.unconfirmed, at, at+1)
	m.notice = look.Good.On(didArrive)
}

// copyable sets text for the scrollback, unwrapped so that it can be copied.
func (m *model) copyable(heading, text string) []string {
	lines := append([]string{""}, look.Item(look.Warn.On("! "), plain.Line(heading), m.width)...)
	return append(lines, strings.Split(plain.Text(text), "\n")...)
}

// withdraw takes a waiting prompt back into the composer.
func (m *model) withdraw(string) {
	var options []option
	for _, e := range slices.Backward(m.waiting()) {
		options = append(options, option{label: plain.Brief(e.Text, 200), choose: func() { m.takeBack(e) }})
	}
	unknown := m.unknown()
	for _, queued := range unknown {
		dismiss := func() { m.command("Dismissing", withdrawal(queued.ID)) }
		options = append(options, option{plain.Line(queued.Summary), "unknown: only takes it off the list", dismiss})
	}
	switch {
	case len(options) == 0:
		m.warn("No prompt is waiting.")
	case len(options) == 1 && len(unknown) == 0:
		options[0].choose()
	default:
		m.menu = &menu{title: "Withdraw which prompt?", options: options}
	}
}

func withdrawal(prompt string) ops.Change {
	return func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.Withdraw(ctx, on, prompt)
	}
}

func (m *model) takeBack(prompt wire.Event) {
	if m.refuseOffline() {
		return
	}
	done := m.announce("Withdrawing")
	m.call(withdrawal(prompt.ID), func(err error) {
		if done(err); err == nil && m.composer.Empty() && len(prompt.Images) == 0 {
			m.markTyping()
			m.composer.Insert(prompt.Text)
		}
	})
}

// unknown gives the prompts that the host cannot say the provider got.
func (m *model) unknown() []wire.Queued {
	return slices.DeleteFunc(slices.Clone(m.session.Queue), func(q wire.Queued) bool { return q.State != wire.StateUnknown })
}

// resend always asks, since the provider may get the prompt twice.
func (m *model) resend(string) {
	var options []option
	for _, queued := range m.unknown() {
		options = append(options, option{label: plain.Line(queued.Summary), choose: func() { m.sendAgain(queued.ID) }})
	}
	if options == nil {
		m.warn("No prompt's delivery is unknown.")
		return
	}
	m.menu = &menu{title: "Send again? The provider may have had it already.", options: options}
}

func (m *model) sendAgain(prompt string) {
	if m.refuseOffline() {
		return
	}
	if m.resends[prompt] == nil {
		m.resends[prompt] = new(ops.Attempt)
	}
	id, done := m.resends[prompt].Begin(), m.announce("Sending again")
	m.call(func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		on.ID = id
		return c.Resend(ctx, on, prompt)
	}, func(err error) {
		m.resends[prompt].End(err)
		done(err)
	})
}
