package panel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/review"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// notAlone are the actions that lead to the panel's other views.
var notAlone = []action{"inbox", "recap", "usage"}

// Review shows one session's review and nothing else, with the panel's keys, help and dialogs.
func Review(ctx context.Context, c *ops.Client, session wire.Session, scope ops.ReviewScope) error {
	if why := permit.Refusal(&session, permit.Control); why != "" {
		return wire.Errorf(wire.CodeForbidden, "%s", why)
	}
	keys, err := bind(c.Config)
	if err != nil {
		return err
	}
	l := loop.New(ctx)
	m := newModel(l, c, slices.DeleteFunc(keys, func(b binding) bool { return slices.Contains(notAlone, b.action) }))
	m.alone = true
	m.fitTerminal()
	v := m.openReview(ops.Status{Session: session, Host: api.Host{Name: session.Host}}, scope)
	l.Go(func() {
		for status, err := range m.Client.WatchSession(l.Context(), session) {
			l.Tell(func() { v.follow(status, err) })
		}
	})
	err = l.Run(m, tea.WithFPS(framesPerSecond))
	if l.Close(); l.Stuck() {
		return err
	}
	if draft := v.review.Draft(); draft != "" {
		fmt.Printf("This comment may not have been saved:\n%s\n", plain.Text(draft))
	}
	return errors.Join(err, m.err)
}

// forReview lists the keys that work in a review, its own first, in words that suit it.
func (k keymap) forReview() keymap {
	reworded := map[action]string{
		"open": "unfold what is folded; on a line, comment", "scroll_up": "scroll up a screen", "scroll_down": "scroll down a screen",
		"back": "end a selection or a search; go back", "refresh": "read the changes again",
	}
	var own, shared keymap
	for _, b := range k {
		isOwn, works := b.scope == inDiff || slices.Contains(alsoInReview, b.action), b.scope&inDiff != 0
		if b.scope, b.does = inDiff, cmp.Or(reworded[b.action], b.does); isOwn {
			own = append(own, b)
		} else if works {
			shared = append(shared, b)
		}
	}
	return append(own, shared...)
}

// reviewView places a review in the panel.
type reviewView struct {
	*model
	review *review.View
	from   view
	// body is where it was drawn last.
	body area
}

func inRepository(s api.Placed) bool {
	return s.Workspace != nil && s.Workspace.Kind != wire.WorkspaceFolder
}

func (m *model) showReview(s api.Placed) {
	if s.Session != nil && m.linked(s.On) {
		m.openReview(statusOf(s), ops.ReviewScope{})
	}
}

func (m *model) openReview(status ops.Status, scope ops.ReviewScope) *reviewView {
	keyName := func(a string) string { return m.keys.name(action(a)) }
	v := &reviewView{model: m, from: m.view, review: review.New(&m.Actions, status, scope, keyName)}
	m.show(v)
	return v
}

// follow takes the news of a review that is shown alone.
func (v *reviewView) follow(status ops.Status, err error) {
	switch {
	case err == nil:
		v.review.SetStatus(status)
	case wire.CodeOf(err) == wire.CodeSessionNotFound:
		v.Warn(err.Error())
	default:
		v.err = err
	}
}

func (v *reviewView) scope() scope {
	if v.review.Typing() {
		return 0
	}
	return inDiff
}

func (v *reviewView) input(msg tea.Msg) { v.review.Input(msg) }

func (v *reviewView) hints() (hints []hint) {
	for _, h := range v.review.Hints() {
		hints = append(hints, hint{action(h.Action), h.Key, h.Does})
	}
	if v.review.Typing() {
		return hints
	}
	return append(hints, hint{action: "land", does: "land"}, hint{action: "rewind", does: "rewind"}, hint{action: "help", does: "keys"})
}

func (v *reviewView) act(a action) bool {
	switch {
	case v.review.Act(string(a)):
	case a == "land":
		v.review.Invalidate()
		return false
	case a == "rewind":
		if status := v.review.Status(); v.linked(&status.Host) {
			v.rewind(status.Session)
		}
	case a == "back" && v.alone:
		v.do("quit")
	case a == "back":
		v.review.Close()
		v.show(v.from)
		v.tab.check()
	case a == "quit", slices.Contains(notAlone, a):
		v.review.Close()
		return false
	default:
		return false
	}
	return true
}

// rewind offers to take back the turn on show, or else the last one.
func (v *reviewView) rewind(session wire.Session) {
	if turn := v.review.Scope().Turn; turn > 0 {
		v.RewindTo(session, turn-1)
	} else {
		v.Rewind(session)
	}
	v.review.Invalidate()
}

func (v *reviewView) draw(a area) look.Frame {
	if s, listed := v.byID[v.review.Status().Session.ID]; listed {
		v.review.SetStatus(statusOf(s))
	}
	host := v.review.Status().Host
	v.body, v.countdown = a, v.countdown || down(&host)
	return v.review.Draw(a.width, a.height)
}

// mouse reports whether the review has taken the mouse. No click leads away from a comment that is being written.
func (v *reviewView) mouse(msg tea.MouseMsg) bool {
	x, y := msg.Mouse().X-v.body.x, msg.Mouse().Y-v.body.y
	if v.Asking() || y < 0 || y >= v.body.height {
		return v.review.Draft() != ""
	}
	v.review.Mouse(msg, x, y)
	return true
}
