// Package manage holds what every list of sessions offers: starting, renaming,
// closing, stopping, resuming and removing one, with the questions that they ask.
package manage

import (
	"cmp"
	"context"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Actions is the part of a view that acts on sessions.
type Actions struct {
	Loop *loop.Loop
	// Client never asks.
	Client *ops.Client
	// Size is the terminal's.
	Size wire.Size
	// Notice is for the view to show, and to clear.
	Notice string
	// Calls counts the commands on their way.
	Calls int

	dialog *dialog
	form   *form
	// prompt is the form's. It outlasts a form that is closed, until a session starts with it.
	prompt *composer.Composer
	// trusts wait their turn behind the dialog.
	trusts []*trust
}

// dialog asks for a yes, or for the text of its field.
type dialog struct {
	text  string
	field *Field
	// enter says that Enter agrees; what cannot be undone needs a y.
	enter bool
	yes   func(text string)
	// own, if set, is the whole dialog.
	own look.Dialog
}

// Asking reports whether a dialog or the form takes the keys.
func (a *Actions) Asking() bool { return a.dialog != nil || a.form != nil || len(a.trusts) > 0 }

// FormOpen reports whether there is a Form to draw.
func (a *Actions) FormOpen() bool { return a.form != nil }

// Input takes a key or a paste while Asking.
func (a *Actions) Input(msg tea.Msg) {
	if a.trusting() {
		if a.trusts[0].Input(msg) {
			a.trusts = a.trusts[1:]
		}
		return
	}
	if a.dialog == nil {
		a.form.input(msg)
		return
	}
	press, isKey := msg.(tea.KeyPressMsg)
	switch dialog, name := a.dialog, press.String(); {
	case dialog.own != nil:
		// As it closes, it may have opened the next dialog.
		if dialog.own.Input(msg) && a.dialog == dialog {
			a.dialog = nil
		}
	case dialog.field != nil && name == "enter":
		a.dialog = nil
		dialog.yes(dialog.field.Text())
	case dialog.field != nil && name != "esc":
		dialog.field.Input(msg)
	case name == "y", name == "enter" && dialog.enter:
		a.dialog = nil
		dialog.yes("")
	case isKey:
		a.dialog = nil
	}
}

// Cancel closes what is being asked.
func (a *Actions) Cancel() {
	a.dialog, a.form = nil, nil
	for _, question := range a.trusts {
		question.answer <- false
	}
	a.trusts = nil
}

// Dialog draws the question that is open, if one is.
func (a *Actions) Dialog(width int) (f look.Frame) {
	if a.trusting() {
		return a.trusts[0].Frame(width, int(a.Size.Rows)-trustMargin)
	}
	if a.dialog == nil {
		return f
	}
	if a.dialog.own != nil {
		return a.dialog.own.Frame(width, int(a.Size.Rows)/2)
	}
	f.Add(look.Wrap(look.Bold.On(a.dialog.text), width)...)
	if field := a.dialog.field; field != nil {
		f.Join(field.Frame(look.Pointer(true), width))
	}
	return f
}

// Keys names those that work while Asking.
func (a *Actions) Keys() []string {
	switch dialog := a.dialog; {
	case a.trusting():
		return a.trusts[0].Keys()
	case dialog == nil:
		return a.form.keys()
	case dialog.own != nil:
		return dialog.own.Keys()
	case dialog.field != nil:
		return []string{look.Key("Enter", "rename"), look.Key("Esc", "cancel")}
	case dialog.enter:
		return []string{look.Key("Enter", "open it"), look.Key("Esc", "back")}
	}
	return []string{look.Key("y", "yes"), look.Key("n", "no")}
}

// Confirm asks before yes is done.
func (a *Actions) Confirm(question string, yes func()) {
	a.dialog = &dialog{text: question, yes: func(string) { yes() }}
}

// Warn shows a notice of something that did not happen.
func (a *Actions) Warn(text string) { a.Notice = look.Alert(plain.Line(text)) }

// Request does work off the loop, and shows its progress and its error in place.
func (a *Actions) Request(doing string, work func(context.Context) error, done func(error)) {
	ctx, shown := a.Loop.Context(), look.Faint.On(plain.Line(doing)+"…")
	if a.Calls++; doing != "" {
		a.Notice = shown
	}
	a.Loop.Start(func() loop.Outcome {
		err := work(ctx)
		return func() {
			if a.Calls--; err != nil {
				a.Notice = look.Bad.On("✗ ") + plain.Line(err.Error())
			} else if a.Notice == shown {
				a.Notice = ""
			}
			if done != nil {
				done(err)
			}
		}
	})
}

// Change is Request for a command to a session.
func (a *Actions) Change(s wire.Session, doing string, change ops.Change, done func(error)) {
	a.Request(doing, func(ctx context.Context) error {
		_, err := change(a.Client, ctx, ops.On(s))
		return err
	}, done)
}

// ChangeTab edits a session's tab.
func (a *Actions) ChangeTab(s wire.Session, change wire.TabChange, done func(error)) {
	a.Change(s, "", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.ChangeTab(ctx, on, change)
	}, done)
}

func label(s wire.Session) string {
	return plain.Line(s.Host+"/"+s.Name) + look.OwnTitle(s.Name, s.Tab.Title)
}

// Rename asks for a tab's title.
func (a *Actions) Rename(s wire.Session) {
	a.dialog = &dialog{text: "Title of " + label(s), field: NewField("", cmp.Or(s.Tab.Title, s.Name)), yes: func(title string) {
		a.ChangeTab(s, wire.TabChange{Title: new(cmp.Or(title, s.Tab.Title))}, nil)
	}}
}

// Stop asks first.
func (a *Actions) Stop(s wire.Session) {
	a.Confirm("Stop "+label(s)+", and all that it runs?", func() { a.Change(s, "Stopping "+label(s), (*ops.Client).Stop, nil) })
}

// Remove asks first.
func (a *Actions) Remove(s wire.Session) {
	if s.Verdict == wire.Live {
		a.Warn(label(s) + " is live; stop it first")
		return
	}
	a.Confirm("Remove "+label(s)+" and its history for good?", func() { a.Change(s, "Removing "+label(s), (*ops.Client).Remove, nil) })
}

// Resume runs an exited session again.
func (a *Actions) Resume(s wire.Session) {
	resume := ops.Resume{Session: api.Of(s), Launch: ops.Launch{Size: a.Size}}
	var result *ops.Result
	a.Request("Resuming "+label(s), func(ctx context.Context) (err error) {
		result, err = a.Client.Resume(ctx, resume)
		return err
	}, func(err error) {
		if err == nil && Fallback(result.Session) != "" {
			a.Notice = Fallback(result.Session)
		}
	})
}

// Fallback says why a session is a terminal, unless that was somebody's choice.
func Fallback(s *wire.Session) string {
	if s.Route != wire.Terminal || !ops.Fallback(s) {
		return ""
	}
	return look.Alert(plain.Line(s.Name + " runs in a terminal, not as a chat: " + s.Reason))
}
