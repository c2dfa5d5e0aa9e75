package panel

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/controller/internal/work"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// workspace names one that has tickets. With no path, it is wherever the panel was started.
type workspace struct{ host, path string }

// background reports whether a session is shown only to those who look for it.
func background(s inbox.Placed) bool { return s.Session != nil && s.Role == wire.Orchestrator }

func hasTickets(s inbox.Placed) bool {
	return s.Session != nil && s.Workspace != nil && s.Workspace.Tickets != ""
}

func offersIntake(s inbox.Placed) bool { return hasTickets(s) && s.Route == wire.Structured }

// roleProvider is the session's own, which its host is known to run, if that can play a role.
func roleProvider(s inbox.Placed) string {
	if s.Provider == "claude" || s.Provider == "codex" {
		return s.Provider
	}
	return ""
}

// hidden reports whether an action is of tickets, and there are none here for it.
func (m *model) hidden(a action) bool {
	here := hasTickets(m.sessions.selected().session)
	ready := slices.ContainsFunc(m.items, func(item inbox.Item) bool { return item.Kind == wire.ItemTicket })
	return a == "intake" && !here || a == "go" && !here && !ready
}

// ensureOrchestrators sees once to each workspace with tickets that is in use.
func (m *model) ensureOrchestrators() {
	if !m.Client.Config.Structured {
		return
	}
	// Orchestrators are listed last, and one that runs already needs no call.
	for _, s := range slices.Backward(m.fleet.sessions) {
		switch {
		case !hasTickets(s), s.Verdict != wire.Live, s.On.Contact != api.Connected, m.joined.HostRefusal(s.On) != "":
		case background(s):
			m.ensured[workspace{s.On.Name, s.Workspace.Tickets}] = true
		default:
			m.ensure(workspace{s.On.Name, s.Workspace.Tickets}, roleProvider(s))
		}
	}
	start := workspace{host: hosts.Local}
	if m.ensured[start] || !slices.ContainsFunc(m.hosts, func(h api.Host) bool { return h.Name == hosts.Local && h.Contact == api.Connected }) {
		return
	}
	m.ensured[start] = true
	ctx, site := m.Loop.Context(), work.Site{Client: m.Client, Host: hosts.Local}
	m.Loop.Start(func() loop.Outcome {
		home, _, err := site.Tickets(ctx)
		return func() {
			if err == nil {
				m.ensure(workspace{hosts.Local, home.Path}, "")
			}
		}
	})
}

func (m *model) ensure(w workspace, provider string) {
	if m.ensured[w] {
		return
	}
	m.ensured[w] = true
	ctx, site := m.Loop.Context(), work.Site{Client: m.Client, Host: w.host, Folder: w.path}
	m.Loop.Start(func() loop.Outcome {
		home, _, err := site.Tickets(ctx)
		if err == nil {
			_, err = site.EnsureOrchestrator(ctx, home, provider)
		}
		return func() {
			switch code := wire.CodeOf(err); {
			case code == wire.CodeHostUnreachable:
				delete(m.ensured, w)
			case err != nil && code != wire.CodeNoTickets:
				m.Warn(fmt.Sprintf("The Orchestrator of %s:%s did not start: %v", w.host, w.path, err))
			}
		}
	})
}

// toggleIntake changes the composer's target, and sends nothing.
func (v *tabView) toggleIntake() {
	switch s, from := v.byID[v.id], v.previews.shown; {
	case from == nil:
	case from.Diverted():
		from.Divert(nil)
	case offersIntake(s):
		from.Divert(&chat.Detour{
			Name: "a new Intake of " + plain.Line(s.On.Name+":"+path.Base(s.Workspace.Tickets)),
			Hint: "Say what you want; Intake clarifies it and writes the ticket",
			Send: func(id string, prompt wire.Prompt, done func(error)) { v.launchIntake(s, from, id, prompt, done) },
		})
	}
}

func (m *model) launchIntake(s inbox.Placed, from *pane, id string, prompt wire.Prompt, done func(error)) {
	site := work.Site{Client: m.Client, Host: s.On.Name, Folder: s.Workspace.Tickets}
	start, launch := wire.Start{Provider: roleProvider(s), Prompt: &prompt}, client.Launch{ID: id, Size: m.Size}
	var intake *work.Intake
	m.Request("Launching Intake", func(ctx context.Context) (_ wire.Reply, err error) {
		intake, err = site.Intake(ctx, start, launch)
		return wire.Reply{}, err
	}, func(_ wire.Reply, err error) {
		if err == nil {
			err = client.Undelivered(intake.Session, intake.Delivery)
			m.Notice = describeIntake(intake, err)
		}
		if done(err); err == nil && m.view == m.tab && m.tab.id == s.ID && !m.Asking() && from.Draft().Text == "" {
			m.showTab(intake.Session.ID)
		}
	})
}

// describeIntake gives the launch one line, and the handoff another.
func describeIntake(intake *work.Intake, undelivered error) string {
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

func readTicket(ctx context.Context, c *client.Client, item inbox.Item) (*wire.Ticket, error) {
	_, ticket, err := item.Site(c).Ticket(ctx, item.ID)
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
	launch := client.Launch{Size: v.Size}
	v.going[item.Key()] = true
	v.Journey("Starting "+item.ID, item.Site(v.Client), func(ctx context.Context, site work.Site) (wire.Reply, error) {
		started, err := site.Go(ctx, item.ID, wire.Start{}, launch)
		if err != nil {
			return wire.Reply{}, err
		}
		return wire.Reply{Session: started.Session}, nil
	}, func(reply wire.Reply, err error) {
		if delete(v.going, item.Key()); err == nil {
			v.Notice = look.Good.On("✓ ") + plain.Line(item.ID) + " is being implemented by " + label(reply.Session) + "."
		}
	})
}
