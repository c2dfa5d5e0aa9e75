package manage

import (
	"context"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	// trustTime is how long a set-up command is on screen, with no typing, before a key answers for it.
	trustTime = 600 * time.Millisecond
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

// Launch is Request for work that may make a worktree. The desk asks its question
// about the set-up command, and then shows its warnings. done may take some of them away.
func (d *Desk) Launch(doing string, run func(context.Context, *ops.Client) error, done func(warnings []string, err error) []string) {
	var warnings []string
	l, c := d.Loop, d.Client.Copy()
	c.Warn = func(text string) {
		warnings = append(warnings, strings.Replace(text, "; add --trust to allow it", "", 1))
	}
	c.Trust = func(repo, command string) bool {
		question := &trust{repo: repo, command: command, answer: make(chan bool, 1)}
		l.Tell(func() { d.trusts = append(d.trusts, question) })
		select {
		case trusted := <-question.answer:
			return trusted
		case <-l.Context().Done():
			return false
		}
	}
	d.Request(doing, func(ctx context.Context) error { return run(ctx, c) }, func(err error) {
		for _, warning := range done(warnings, err) {
			d.Notice = strings.TrimPrefix(d.Notice+"\n"+look.Alert(plain.Line(warning)), "\n")
		}
	})
}

func (d *Desk) trusting() bool { return d.dialog == nil && len(d.trusts) > 0 }

func (d *Desk) answerTrust(trusted bool) {
	d.trusts[0].answer <- trusted
	d.trusts = d.trusts[1:]
}

func (t *trust) settled() bool { return !t.since.IsZero() && time.Since(t.since) >= trustTime }

func (t *trust) lines(width int) []string {
	// Colours are not dropped here: all that would run must be seen.
	command := plain.Text(strings.ReplaceAll(strings.TrimSpace(t.command), "\x1b", "␛"))
	heading := look.Wrap(look.Bold.On(plain.Line(t.repo)+" wants to run this in each new worktree. Trust it?"), width)
	return append(heading, look.Accent.Each(look.Fold(command, width))...)
}

func (d *Desk) trustFits() bool {
	return len(d.trusts[0].lines(int(d.Size.Cols)-trustMargin)) <= int(d.Size.Rows)-trustMargin
}

func (d *Desk) drawTrust(width int) look.Frame {
	t := d.trusts[0]
	if t.since.IsZero() {
		t.since = time.Now()
		d.Loop.After(trustTime, func() {})
	}
	return look.Frame{Lines: t.lines(width)}
}

func (d *Desk) inputTrust(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	switch t, name := d.trusts[0], press.String(); {
	case t.settled() && (name == "n" || name == "esc" || name == "y" && d.trustFits()):
		d.answerTrust(name == "y")
	default:
		t.since = time.Time{}
	}
}

func (d *Desk) trustKeys() []string {
	no := look.Key("n", "go on without it")
	switch {
	case !d.trusts[0].settled():
		return []string{look.Faint.On("…")}
	case !d.trustFits():
		return []string{look.Alert("Enlarge the window to see and trust all of it"), no}
	}
	return []string{look.Key("y", "trust it"), no}
}
