package manage

import (
	"context"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// trustDelay is how long a set-up command is on screen, with no typing, before a key answers for it.
	trustDelay = 600 * time.Millisecond
	// trustMargin counts the rows that a view needs around a question.
	trustMargin = 6
)

// trust is a question about a set-up command. It comes unasked, so no key that was meant for something else answers it.
type trust struct {
	loop          *loop.Loop
	repo, command string
	answer        chan bool
	// since is when it came on screen, or last met an early key.
	since time.Time
	// fits says that all of it was on screen.
	fits bool
}

// AskTrust returns a client's Trust for a view. That calls show, in the loop, with a dialog, and waits for its answer.
func AskTrust(l *loop.Loop, show func(question look.Dialog)) func(repo, command string) bool {
	return func(repo, command string) bool {
		question := &trust{loop: l, repo: repo, command: command, answer: make(chan bool, 1)}
		l.Tell(func() { show(question) })
		select {
		case trusted := <-question.answer:
			return trusted
		case <-l.Context().Done():
			return false
		}
	}
}

// Launch is Request for work that may make a worktree. It asks
// about the set-up command, and then shows its warnings. done may take some of them away.
func (a *Actions) Launch(doing string, run func(context.Context, *ops.Client) error, done func(warnings []string, err error) []string) {
	var mu sync.Mutex
	var warnings []string
	l, c := a.Loop, a.Client.Copy()
	c.Warn = func(text string) {
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, ops.WithoutTrustFlag(text))
	}
	c.Trust = AskTrust(l, func(question look.Dialog) { a.trusts = append(a.trusts, question.(*trust)) })
	a.Request(doing, func(ctx context.Context) error { return run(ctx, c) }, func(err error) {
		for _, warning := range done(warnings, err) {
			a.Notice = strings.TrimPrefix(a.Notice+"\n"+look.Alert(plain.Line(warning)), "\n")
		}
	})
}

func (a *Actions) trusting() bool { return a.dialog == nil && len(a.trusts) > 0 }

func (t *trust) armed() bool { return !t.since.IsZero() && time.Since(t.since) >= trustDelay }

func (t *trust) Frame(width, rows int) look.Frame {
	if t.since.IsZero() {
		t.since = time.Now()
		t.loop.After(trustDelay, func() {})
	}
	// Colours are not dropped here: all that would run must be seen.
	command := plain.Text(strings.ReplaceAll(strings.TrimSpace(t.command), "\x1b", "␛"))
	heading := look.Wrap(look.Bold.On(plain.Line(t.repo)+" wants to run this in each new worktree. Trust it?"), width)
	lines := append(heading, look.Accent.Each(look.Fold(command, width))...)
	t.fits = len(lines) <= rows
	return look.Frame{Lines: lines}
}

func (t *trust) Input(msg tea.Msg) (closed bool) {
	press, _ := msg.(tea.KeyPressMsg)
	if name := press.String(); t.armed() && (name == "n" || name == "esc" || name == "y" && t.fits) {
		t.answer <- name == "y"
		return true
	}
	t.since = time.Time{}
	return false
}

func (t *trust) Keys() []string {
	no := look.Key("n", "go on without it")
	switch {
	case !t.armed():
		return []string{look.Faint.On("…")}
	case !t.fits:
		return []string{look.Alert("Enlarge the window to see and trust all of it"), no}
	}
	return []string{look.Key("y", "trust it"), no}
}
