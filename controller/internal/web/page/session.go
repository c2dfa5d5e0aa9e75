package page

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sessionPage is all of a session's screen but its history.
type sessionPage struct {
	sessionRow
	v     *view
	Cards []card
	// Elsewhere counts the inbox's items of other sessions.
	Elsewhere int
}

// May reports whether to offer the operation with this name.
func (p sessionPage) May(op wire.Op) bool { return p.v.may(p.Session, op) }

func (p sessionPage) MayControl() bool { return p.May(wire.OpPrompt) }
func (p sessionPage) MayAnswer() bool  { return p.May(wire.OpAnswer) }
func (p sessionPage) Chat() bool       { return p.Route == wire.Structured }
func (p sessionPage) Live() bool       { return p.Verdict == wire.Live }
func (p sessionPage) Exited() bool     { return p.Verdict == wire.Exited }

// MayLand and MayRewind are false where there can be nothing to land, and no turn to go back to.
func (p sessionPage) MayLand() bool {
	return p.May(wire.OpLand) && p.Workspace != nil && p.Workspace.Kind == wire.WorkspaceGit
}

func (p sessionPage) MayRewind() bool {
	return p.May(wire.OpRewind) && p.Provider != wire.ProviderTerminal
}

// Working reports whether there is a turn to steer or interrupt.
func (p sessionPage) Working() bool {
	return p.Live() && (p.Activity == wire.Working || p.Activity == wire.NeedsInput)
}

// HoldOnFailure reports whether a prompt that is sent now depends on work that is still to be done.
func (p sessionPage) HoldOnFailure() bool { return p.OnLimit != "" && p.Working() }

// HoldText leaves out the time, which the script writes in the reader's zone.
func (p sessionPage) HoldText() string {
	return inbox.HoldText(&wire.Session{Provider: p.Provider, Hold: &wire.Hold{Reason: p.Hold.Reason}})
}

func (p sessionPage) ContextPercent() int64 {
	if p.Context == nil || p.Context.Size <= 0 {
		return 0
	}
	return p.Context.Used * 100 / p.Context.Size
}

func (sessionPage) PermissionModes() []wire.Permissions { return permissionModes }

var permissionModes = []wire.Permissions{wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull}

// queuedPrompt is a prompt that waits, or whose delivery is unknown. Place counts those that wait, from 1.
type queuedPrompt struct {
	wire.Queued
	Place, Earlier int
}

func (p sessionPage) Waiting() (prompts []queuedPrompt) {
	place := 0
	for _, queued := range p.Queue {
		switch queued.State {
		case wire.StateQueued:
			place++
			prompts = append(prompts, queuedPrompt{queued, place, place - 1})
		case wire.StateUnknown:
			prompts = append(prompts, queuedPrompt{Queued: queued})
		}
	}
	return prompts
}

// openSession finds the host of a session that is named by its id alone.
func openSession(v *view) error {
	return v.followSession(func(_ *fleet, s api.Placed) error {
		v.moveTo(s.On.Name, s.ID)
		return errEnough
	})
}

func (v *view) moveTo(host, id string) {
	v.send(update{Op: "moved", ID: id, Text: sessionPath(host, id)})
}

func sessionScreen(v *view) error {
	requests := newRequests(v)
	resume := v.request.Header.Get("Orca-Resume")
	var route wire.Route
	var title string
	stopHistory := func() {}
	defer func() { stopHistory() }()
	return v.followSession(func(f *fleet, s api.Placed) error {
		if s.MovedTo != nil {
			if next := f.find(s.MovedTo.ID); next.Session != nil {
				v.toast("this session has moved to " + next.On.Name)
				v.moveTo(next.On.Name, next.ID)
				return errEnough
			}
		}
		own := slices.DeleteFunc(slices.Clone(f.Items), func(item inbox.Item) bool { return item.Session != s.ID })
		page := sessionPage{sessionRow: sessionRow{Placed: s}, v: v, Elsewhere: len(f.Items) - len(own)}
		page.Cards = requests.cards(f, slices.DeleteFunc(own, func(item inbox.Item) bool { return !item.Request() }))
		for i := range page.Cards {
			page.Cards[i].InSession = true
		}
		if title != page.Title() {
			title = page.Title()
			v.title(title)
		}
		if s.Route != route {
			stopHistory()
		}
		v.set("main", "session", page)
		for _, region := range []string{"session-head", "session-requests", "session-status", "session-dock"} {
			v.set(region, region, page)
		}
		if s.Route != route {
			stopHistory = v.startHistory(page, resume)
			route, resume = s.Route, ""
		}
		return nil
	})
}

// startHistory keeps the chat or the terminal up to date, through every run. stop waits until it has ended.
func (v *view) startHistory(page sessionPage, resume string) (stop func()) {
	ctx, cancel := context.WithCancel(v.ctx)
	done := make(chan struct{})
	read := (&terminal{v: v, session: *page.Session}).mirror
	if page.Chat() {
		read = newChat(v, page, resume).follow
	}
	v.spawn(func() {
		defer close(done)
		for s := page.Placed; ctx.Err() == nil; s = v.awaitChange(ctx, s) {
			v.set("history-problem", "read-problem", nil)
			if err := read(ctx); err != nil && ctx.Err() == nil {
				v.set("history-problem", "read-problem", sentence(err.Error()))
			}
		}
	})
	return func() {
		cancel()
		<-done
	}
}

// awaitChange returns the session once a read that has ended may find more.
func (v *view) awaitChange(ctx context.Context, last api.Placed) api.Placed {
	_ = v.watcher.follow(ctx, last.On.Name, func(f *fleet) error {
		s := f.find(last.ID)
		if s.Session == nil {
			return nil
		}
		changed := s.Fence != last.Fence || s.Verdict != last.Verdict || s.Cursor != last.Cursor || last.On.Contact != api.Connected
		if last = s; changed && s.On.Contact == api.Connected {
			return errEnough
		}
		return nil
	})
	return last
}
