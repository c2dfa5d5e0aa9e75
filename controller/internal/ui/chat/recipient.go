package chat

import (
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Recipient is a target for the composer other than its session, which gets nothing of what goes there.
type Recipient struct {
	// Name and Hint must be plain text.
	Name, Hint string
	// Send must not wait, and calls done on the loop. A repeat after an unknown outcome has the same id.
	Send func(id string, prompt wire.Prompt, done func(error))

	sending bool
	// attempt is the last try, and text is what that said.
	attempt ops.Attempt
	text    string
}

// SetRecipient sets the composer's target until one prompt has gone there. Nil is the session.
func (p *Pane) SetRecipient(to *Recipient) { p.m.recipient = to }

// HasRecipient reports whether the composer's target is not its session.
func (p *Pane) HasRecipient() bool { return p.m.recipient != nil }

// sendToRecipient leaves the draft in the composer until it has arrived, so that no failure loses it.
func (m *model) sendToRecipient(draft string) {
	to := m.recipient
	if to.sending {
		m.warn("Still on its way to " + to.Name + ".")
		return
	}
	if to.text != draft {
		to.attempt, to.text = ops.Attempt{}, draft
	}
	to.sending = true
	to.Send(to.attempt.Begin(), m.composer.Prompt(draft), func(err error) {
		to.attempt.End(err)
		switch to.sending = false; {
		case to.attempt.Unknown:
			m.warn(mayHaveArrived)
		case err == nil && m.composer.Draft() == draft:
			m.composer.Take()
			if m.recipient == to {
				m.recipient = nil
			}
		}
	})
}
