package panel

import (
	"context"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// previews reads the session that is on screen, and a few chats that were.
type previews struct {
	*model
	// panes has the one shown last at its end.
	panes  []*pane
	screen *screen
	// shown and screenShown say what this frame has.
	shown       *pane
	screenShown bool
	// wanted is the session that the cursor came to last, and dwelledOn the one on which it has stayed.
	wanted, dwelledOn string
}

type pane struct {
	*chat.Pane
	id, label string
	// kept is its draft as the store has it from this panel.
	kept chat.Draft
	gone bool
}

// screen is a terminal's, as it was when it last changed.
type screen struct {
	run   terminalRun
	lines []string
	err   error
	stop  context.CancelFunc
}

// terminalRun changes whenever a reading that has ended could find more.
type terminalRun struct {
	target  api.Target
	fence   uint64
	verdict wire.Verdict
}

func statusOf(s api.Placed) ops.Status {
	host := *s.On
	host.Sessions = nil
	return ops.Status{Session: *s.Session, Host: host}
}

func (p *previews) begin() { p.shown, p.screenShown = nil, false }

// end lets every pane go on, keeps their drafts, and stops reading what is no longer wanted.
func (p *previews) end() {
	spare := len(p.panes) - keptPanes
	p.panes = slices.DeleteFunc(p.panes, func(pane *pane) bool {
		if pane != p.shown {
			pane.Focus(false)
			pane.Proceed(false)
		}
		if now := pane.Draft(); !now.Same(pane.kept) {
			pane.kept = now
			p.store.change(func(s *state) { s.Drafts[pane.id] = draft{now, pane.label, time.Now()} })
		}
		if pane == p.shown || pane.Busy() || spare <= 0 && !pane.gone {
			return false
		}
		if _, listed := p.byID[pane.id]; !listed {
			p.orphanedDrafts[pane.id] = draft{Draft: pane.kept, For: pane.label}
		}
		spare--
		pane.Close()
		return true
	})
	if p.screen != nil && !p.screenShown {
		p.screen.stop()
		p.screen = nil
	}
}

// update passes news of the fleet on. A pane ends with its session, its route or its host's name.
func (p *previews) update() {
	for _, pane := range p.panes {
		s, listed := p.byID[pane.id]
		if pane.gone = pane.gone || !listed || s.Route != wire.Structured || !strings.HasPrefix(pane.label, s.On.Name+"/"); !pane.gone {
			pane.SetStatus(statusOf(s))
		}
	}
}

func (p *previews) busy() bool {
	return slices.ContainsFunc(p.panes, func(pane *pane) bool { return pane.Busy() })
}

func (p *previews) scroll(by int) {
	if p.shown != nil {
		p.shown.Scroll(by)
	}
}

// dwelled reports whether the cursor has stayed on a session, so that passing over one reads nothing.
func (p *previews) dwelled(id string) bool {
	if p.wanted != id {
		p.wanted, p.dwelledOn = id, ""
		p.Loop.After(previewDelay, func() { p.dwelledOn = id })
	}
	return p.dwelledOn == id
}

// describe draws a session's facts above its content.
func (p *previews) describe(s api.Placed, a area) (f look.Frame) {
	f.Add(facts(s, a.width)...)
	f.Add(look.Faint.On(strings.Repeat("─", a.width)))
	f.Join(p.content(s, a.rows(len(f.Lines), a.height), false))
	return f
}

// content draws a chat, which takes keys if it is focused, or a terminal's screen.
func (p *previews) content(s api.Placed, a area, focused bool) look.Frame {
	if s.Route == wire.Terminal {
		return p.terminal(s, a)
	}
	at := slices.IndexFunc(p.panes, func(pane *pane) bool { return pane.id == s.ID && !pane.gone })
	switch {
	case at >= 0:
		p.shown = p.panes[at]
		p.panes = slices.Delete(p.panes, at, at+1)
	case focused || p.dwelled(s.ID):
		kept := p.store.now.Drafts[s.ID].Draft
		p.shown = &pane{Pane: chat.NewPane(p.Loop, p.prompter, statusOf(s), kept, p.terminals.DetachKey), id: s.ID, label: s.On.Name + "/" + s.Name, kept: kept}
		p.shown.OnReview(func() { p.showReview(p.byID[s.ID]) })
	default:
		return look.Frame{}
	}
	p.panes = append(p.panes, p.shown)
	p.onWheel(a, func(notches int) { p.scroll(notches * wheelLines) })
	p.shown.SetAway(p.away)
	p.shown.Focus(focused)
	p.shown.Resize(a.width, a.height)
	p.shown.Proceed(true)
	return p.shown.Frame()
}

func (p *previews) terminal(s api.Placed, a area) (f look.Frame) {
	if fallback := manage.Fallback(s.Session); fallback != "" {
		f.Add(look.Wrap(fallback, a.width)...)
	}
	if down(s.On) {
		f.Add(look.Item(look.Alert(""), p.outage(s.On), a.width)...)
	}
	if p.screen != nil && p.screen.run.target.Session != s.ID {
		p.screen.stop()
		p.screen = nil
	}
	run := terminalRun{api.Of(*s.Session), s.Fence, s.Verdict}
	if (p.screen == nil || p.screen.run != run) && s.On.Contact == api.Connected && p.dwelled(s.ID) {
		p.follow(run)
	}
	if p.screenShown = true; p.screen == nil {
		return f
	}
	if p.screen.err != nil {
		f.Add(look.Wrap(look.Alert("Cannot read the screen: "+plain.Line(p.screen.err.Error())), a.width)...)
	}
	for _, line := range look.Last(p.screen.lines, a.height-len(f.Lines)) {
		f.Add(look.Clip(line, a.width))
	}
	return f
}

// follow shows a terminal's screen again whenever it has new output.
func (p *previews) follow(run terminalRun) {
	ctx, stop := context.WithCancel(p.Loop.Context())
	now := &screen{run: run, stop: stop}
	if p.screen != nil {
		p.screen.stop()
		now.lines = p.screen.lines
	}
	p.screen = now
	l, c := p.Loop, p.Client
	l.Go(func() {
		for more := true; more && ctx.Err() == nil; {
			var err error
			more, err = c.PreviewScreen(ctx, run.target, func(rows []string) {
				lines := strings.Split(strings.TrimRight(plain.Text(strings.Join(rows, "\n")), " \n"), "\n")
				l.Tell(func() { now.lines, now.err = lines, nil })
			})
			if err != nil && ctx.Err() == nil {
				l.Tell(func() { now.err = err })
			}
			pause(ctx, screenInterval)
		}
	})
}

func sessionTitle(s api.Placed) string {
	title := look.Bold.On(plain.Line(s.On.Name + "/" + s.Name))
	if own := titleOf(s); own != plain.Line(s.Name) {
		title += look.Faint.On(" · ") + own
	}
	return title
}

// facts gives all that a row has no room for.
func facts(s api.Placed, width int) []string {
	parts := []string{look.Verdict(s.Verdict)}
	if s.Verdict == wire.Live {
		parts = append(parts, look.Activity(look.Doing(s.Session)))
	}
	if s.Scope != "" {
		parts = append(parts, look.Warn.On(permit.Only(s.Scope)))
	}
	where := plain.Line(s.Cwd)
	if branch := look.Branch(s.Session); branch != "" {
		where += " (" + branch + ")"
	}
	parts = append(parts, look.Provider(s.Session))
	more := []string{plain.Line(s.Options.Model), plain.Line(string(s.Options.Permissions)), look.Clip(where, width)}
	if agent := ops.StartedBy(s.Session); agent != "" {
		more = append(more, look.Clip("started by "+plain.Line(agent), width))
	}
	if s.Usage != nil {
		more = append(more, look.Usage(*s.Usage))
	}
	return look.Flow(width, append(parts, look.Faint.Each(more)...)...)
}

func hostTitle(host *api.Host) string { return look.Bold.On(plain.Line(host.Name)) }

func (m *model) describeHost(host *api.Host, width int) (f look.Frame) {
	switch {
	case down(host):
		f.Add(look.Item(look.Alert(""), m.outage(host), width)...)
		f.Add(look.Faint.Each(look.Item("  ", "Its sessions are shown as they were last known. They may well be running.", width))...)
	case host.Contact == api.Connected:
		f.Add(look.Good.On("● connected"))
	default:
		f.Add(look.Faint.On("◌ connecting " + plain.Line(host.Step)))
	}
	f.Add("", plain.Count(len(host.Sessions), "session"))
	for _, way := range [][2]string{{"Destination", host.Destination}, {"Command", host.Command}, {"Through", host.Via}, {"Groups", strings.Join(host.Groups, ", ")}} {
		if way[1] != "" {
			f.Add(look.Item(look.Faint.On(way[0]+": "), plain.Line(way[1]), width)...)
		}
	}
	return f
}
