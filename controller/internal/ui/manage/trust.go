package manage

import (
	"context"
	"strings"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// trustDelay is how long a set-up command is on screen, with no typing, before a key answers for it.
	trustDelay = 600 * time.Millisecond
	// trustMargin counts the rows and columns that a view needs around a question.
	trustMargin = 6
)

// trust is a question about a set-up command. It comes unasked, so no key that was meant for something else answers it.
type trust struct {
	repo, command string
	answer        chan bool
	// since is when it came on screen, or last met an early key.
	since time.Time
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
		warnings = append(warnings, strings.Replace(text, "; add --trust to allow it", "", 1))
	}
	c.Trust = func(repo, command string) bool {
		question := &trust{repo: repo, command: command, answer: make(chan bool, 1)}
		l.Tell(func() { a.trusts = append(a.trusts, question) })
		select {
		case trusted := <-question.answer:
			return trusted
		case <-l.Context().Done():
			return false
		}
	}
	a.Request(doing, func(ctx context.Context) error { return run(ctx, c) }, func(err error) {
		for _, warning := range done(warnings, err) {
			a.Notice = strings.TrimPrefix(a.Notice+"\n"+look.Alert(plain.Line(warning)), "\n")
		}
	})
}

func (a *Actions) trusting() bool { return a.dialog == nil && len(a.trusts) > 0 }

func (a *Actions) answerTrust(trusted bool) {
	a.trusts[0].answer <- trusted
	a.trusts = a.trusts[1:]
}

func (t *trust) armed() bool { return !t.since.IsZero() && time.Since(t.since) >= trustDelay }

func (t *trust) lines(width int) []string {
	// Colours are not dropped here: all that would run must be seen.
	command := plain.Text(strings.ReplaceAll(strings.TrimSpace(t.command), "\x1b", "␛"))
	heading := look.Wrap(look.Bold.On(plain.Line(t.repo)+" wants to run this in each new worktree. Trust it?"), width)
	return append(heading, look.Accent.Each(look.Fold(command, width))...)
}

func (a *Actions) trustFits() bool {
	return len(a.trusts[0].lines(int(a.Size.Cols)-trustMargin)) <= int(a.Size.Rows)-trustMargin
}

func (a *Actions) drawTrust(width int) look.Frame {
	t := a.trusts[0]
	if t.since.IsZero() {
		t.since = time.Now()
		a.Loop.After(trustDelay, func() {})
	}
	return look.Frame{Lines: t.lines(width)}
}

func (a *Actions) inputTrust(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	switch t, name := a.trusts[0], press.String(); {
	case t.armed() && (name == "n" || name == "esc" || name == "y" && a.trustFits()):
		a.answerTrust(name == "y")
	default:
		t.since = time.Time{}
	}
}

func (a *Actions) trustKeys() []string {
	no := look.Key("n", "go on without it")
	switch {
	case !a.trusts[0].armed():
		return []string{look.Faint.On("…")}
	case !a.trustFits():
		return []string{look.Alert("Enlarge the window to see and trust all of it"), no}
	}
	return []string{look.Key("y", "trust it"), no}
}
