package panel

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// isOrchestrator reports whether a session stays in the background: last in its group, and out of the tab bar.
func isOrchestrator(s api.Placed) bool { return s.Session != nil && s.Role == wire.Orchestrator }

func offersIntake(s api.Placed) bool { return ops.HasTickets(s.Session) && s.Route == wire.Structured }

// hidden reports whether an action is of tickets, and there are none here for it.
func (m *model) hidden(a action) bool {
	here := ops.HasTickets(m.sessions.selected().session.Session)
	ready := slices.ContainsFunc(m.items, func(item inbox.Item) bool { return item.Kind == wire.ItemTicket })
	return a == "intake" && !here || a == "go" && !here && !ready
}

// toggleIntake changes the composer's target, and sends nothing.
func (v *tabView) toggleIntake() {
	switch s, from := v.byID[v.id], v.previews.shown; {
	case from == nil:
	case from.HasRecipient():
		from.SetRecipient(nil)
	case offersIntake(s):
		from.SetRecipient(&chat.Recipient{
			Name: "a new Intake of " + plain.Line(s.On.Name+":"+path.Base(s.Workspace.Tickets)),
			Hint: "Say what you want; Intake clarifies it and writes the ticket",
			Send: func(id string, prompt wire.Prompt, done func(error)) { v.launchIntake(s, from, id, prompt, done) },
		})
	}
}

func (m *model) launchIntake(s api.Placed, from *pane, id string, prompt wire.Prompt, done func(error)) {
	site := m.Client.Site(s.On.Name, s.Workspace.Tickets)
	start, launch := wire.Start{Prompt: &prompt}, ops.Launch{ID: id, Size: m.Size}
	var intake *ops.Intake
	m.Request("Launching Intake", func(ctx context.Context) (err error) {
		if start.Provider, err = site.RoleProvider(ctx, s.Provider); err == nil {
			intake, err = site.Intake(ctx, start, launch)
		}
		return err
	}, func(err error) {
		if intake != nil {
			m.Notice = describeIntake(intake, err)
		}
		if done(err); err == nil && m.view == m.tab && m.tab.id == s.ID && !m.Asking() && from.Draft().Text == "" {
			m.showTab(intake.Session.ID)
		}
	})
}

// describeIntake gives the launch one line, and the handoff another.
func describeIntake(intake *ops.Intake, undelivered error) string {
	launch := look.Good.On("✓ ") + "Launched " + label(intake.Session) + "."
	if undelivered != nil {
		launch = look.Alert(plain.Line(undelivered.Error()))
	}
	if !intake.Handoff.OK {
		return launch + "\n" + look.Alert("No handoff: "+plain.Line(intake.Handoff.Warning))
	}
	return launch + "\n" + look.Good.On("✓ ") + "Handoff: it reports to " + plain.Line(intake.Session.Peers[0].Name) + "."
}

func label(s *wire.Session) string { return plain.Line(s.Host + "/" + s.Name) }

func readTicket(ctx context.Context, c *ops.Client, item inbox.Item) (*wire.Ticket, error) {
	_, ticket, err := c.Site(item.Host, item.Folder).Ticket(ctx, item.ID)
	if err != nil {
		return nil, err
	}
	return &ticket, nil
}

func drawTicket(t wire.Ticket, width int) []string {
	lines := look.Wrap(look.Bold.On(plain.Line(t.ID+" "+t.Title)), width)
	lines = append(lines, look.Item(look.Faint.On("Routing: "), cmp.Or(plain.Line(t.Advice), "none yet"), width)...)
	if t.Provider != "" {
		lines = append(lines, look.Item(look.Faint.On("Provider: "), plain.Line(t.Provider), width)...)
	}
	body := strings.TrimPrefix(strings.TrimSpace(plain.Text(t.Body))+"\n", "# "+t.Title+"\n")
	return append(append(lines, ""), markdown.Render(strings.TrimLeft(body, "\n"), width)...)
}

// confirmGo gives Go only to the wording that was on screen when it asked.
func (v *inboxView) confirmGo(item inbox.Item, ticket wire.Ticket) {
	if v.going[item.Key()] || !v.linked(v.byID[item.Session].On) {
		return
	}
	v.Confirm(plain.Line(fmt.Sprintf("Give %s Go? “%s” starts on %s, in a new worktree.", ticket.ID, plain.Brief(ticket.Title, 80), item.Host)), func() {
		if v.card.key != item.Key() || !v.card.written.Equal(item.Time) {
			v.Warn("Not started: " + ticket.ID + " has changed meanwhile.")
		} else if v.linked(v.byID[item.Session].On) {
			v.giveGo(item)
		}
	})
}

func (v *inboxView) giveGo(item inbox.Item) {
	launch := ops.Launch{Size: v.Size}
	v.going[item.Key()] = true
	var started *ops.Started
	v.Launch("Starting "+item.ID, func(ctx context.Context, c *ops.Client) (err error) {
		started, err = c.Site(item.Host, item.Folder).Go(ctx, item.ID, wire.Start{}, launch)
		return err
	}, func(warnings []string, err error) []string {
		if delete(v.going, item.Key()); err == nil {
			v.Notice = look.Good.On("✓ ") + plain.Line(item.ID) + " is being implemented by " + label(started.Session) + "."
		}
		return warnings
	})
}
