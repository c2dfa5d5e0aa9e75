package chat

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// queueCommands have the names of those of `orca-ctl queue`.
func (m *model) queueCommands() []slash {
	return []slash{
		{"/queue edit", "change a waiting prompt", func(string) { m.pickWaiting("Edit which prompt?", m.editWaiting) }},
		{"/queue move", "reorder the waiting prompts", func(string) { m.pickWaiting("Move which prompt?", m.moveWaiting) }},
		{"/queue rm", "withdraw a waiting prompt", m.withdraw},
		{"/queue hold", "start no new turn until /queue go", func(string) { m.command("Holding", (*ops.Client).HoldQueue) }},
		{"/queue go", "go on with a held queue", func(string) { m.command("Releasing", (*ops.Client).ReleaseQueue) }},
		{"/queue resend", "send a prompt of unknown delivery again", m.resend},
	}
}

// changeQueue runs the queue's command with this name, or else offers them all.
func (m *model) changeQueue(name string) {
	var options []option
	for _, command := range m.queueCommands() {
		if command.name == "/queue "+name {
			command.run("")
			return
		}
		options = append(options, option{command.name, command.does, func() { command.run("") }})
	}
	m.menu = &menu{title: "Do what with the queue?", options: options}
}

func (m *model) retry(string) {
	m.command("Retrying", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.Retry(ctx, on, nil)
	})
}

// holdsOnFailure reports whether a prompt typed now depends on work that is still to be done.
// One typed after a failure or an interrupt is the user's answer to that, and does not.
func (m *model) holdsOnFailure() bool {
	s := m.session
	switch {
	case s.OnLimit == "" || m.interrupted:
		return false
	case len(m.outbox) > 0 || !m.feed.Began().IsZero() || m.working():
		return true
	}
	return s.Hold != nil && s.Hold.Reason != wire.HoldFailed && len(s.Queue) > len(m.unknown())
}

// waiting gives the prompts that wait, in the order in which the host will send them.
func (m *model) waiting() []wire.Event {
	place := func(e wire.Event) uint {
		// A prompt that the session does not list yet has -1, and so comes last.
		return uint(slices.IndexFunc(m.session.Queue, func(q wire.Queued) bool { return q.ID == e.ID }))
	}
	return slices.SortedStableFunc(slices.Values(m.feed.Waiting()), func(a, b wire.Event) int { return cmp.Compare(place(a), place(b)) })
}

// holdKeys offers the ways to end a hold. The status line says what it is.
func (m *model) holdKeys() []string {
	hold := m.session.Hold
	if hold == nil || m.session.Verdict != wire.Live || !m.canControl() {
		return nil
	}
	keys := []string{look.Key("/queue go", "goes on with the held queue")}
	switch {
	case hold.Reason == wire.HoldFailed:
		keys = []string{look.Key("/retry", "finishes the failed turn"), look.Key("/queue go", "skips it")}
	case !hold.Until.IsZero(), hold.Reason == wire.HoldLoggedOut:
		keys = []string{look.Key("/queue go", "tries the provider now")}
	}
	return look.Indent("  ", look.Flow(m.width-2, keys...))
}

// pickWaiting has the user choose a waiting prompt, unless there is only one.
func (m *model) pickWaiting(title string, then func(wire.Event)) {
	var options []option
	for _, e := range m.waiting() {
		options = append(options, option{label: plain.Brief(e.Text, 200), choose: func() { then(e) }})
	}
	switch len(options) {
	case 0:
		m.warn("No prompt is waiting.")
	case 1:
		options[0].choose()
	default:
		m.menu = &menu{title: title, options: options}
	}
}

// editWaiting puts a prompt into the composer. It stays in the queue as it is until Enter replaces it.
func (m *model) editWaiting(old wire.Event) {
	m.markTyping()
	m.composer.Insert(old.Text)
	m.recipient = &Recipient{Name: "replace the waiting prompt (Esc leaves it as it is)", Send: func(id string, edited wire.Prompt, done func(error)) {
		if len(edited.Images) > 0 {
			err := wire.Errorf(wire.CodeUsage, "an edit changes only the text; to add an image, withdraw the prompt and send it again")
			m.report(err)
			done(err)
			return
		}
		announced := m.announce("Replacing")
		m.call(func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
			on.ID = id
			return c.EditPrompt(ctx, on, old.ID, edited.Text)
		}, func(err error) {
			announced(err)
			done(err)
		})
	}}
}

func (m *model) moveWaiting(prompt wire.Event) {
	others := slices.DeleteFunc(m.waiting(), func(e wire.Event) bool { return e.ID == prompt.ID })
	if len(others) == 0 {
		m.warn("Only one prompt is waiting.")
		return
	}
	m.menu = &menu{title: "Move it to which place?"}
	for at := range len(others) + 1 {
		where := "last"
		if at < len(others) {
			where = "before " + plain.Brief(others[at].Text, 200)
		}
		m.menu.options = append(m.menu.options, option{"Place " + strconv.Itoa(at+1), where, func() {
			m.command("Moving", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
				return c.MovePrompt(ctx, on, prompt.ID, at+1)
			})
		}})
	}
}
