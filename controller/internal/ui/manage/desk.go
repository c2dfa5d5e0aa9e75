// Package manage holds what every list of sessions offers: starting, renaming,
// closing, stopping, resuming and removing one, with the questions that they ask.
package manage

import (
	"cmp"
	"context"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Desk is the part of a view that acts on sessions.
type Desk struct {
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
}

// Asking reports whether a dialog or the form takes the keys.
func (d *Desk) Asking() bool { return d.dialog != nil || d.form != nil || len(d.trusts) > 0 }

// FormOpen reports whether there is a Form to draw.
func (d *Desk) FormOpen() bool { return d.form != nil }

// Input takes a key or a paste while the desk is Asking.
func (d *Desk) Input(msg tea.Msg) {
	if d.trusting() {
		d.inputTrust(msg)
		return
	}
	if d.dialog == nil {
		d.form.input(msg)
		return
	}
	press, isKey := msg.(tea.KeyPressMsg)
	switch dialog, name := d.dialog, press.String(); {
	case dialog.field != nil && name == "enter":
		d.dialog = nil
		dialog.yes(dialog.field.Text())
	case dialog.field != nil && name != "esc":
		dialog.field.Input(msg)
	case name == "y", name == "enter" && dialog.enter:
		d.dialog = nil
		dialog.yes("")
	case isKey:
		d.dialog = nil
	}
}

// Cancel closes what is being asked.
func (d *Desk) Cancel() {
	d.dialog, d.form = nil, nil
	for len(d.trusts) > 0 {
		d.answerTrust(false)
	}
}

// Dialog draws the question that is open, if one is.
func (d *Desk) Dialog(width int) (f look.Frame) {
	if d.trusting() {
		return d.drawTrust(width)
	}
	if d.dialog == nil {
		return f
	}
	f.Add(look.Wrap(look.Bold.On(d.dialog.text), width)...)
	if field := d.dialog.field; field != nil {
		f.Join(field.Frame(look.Pointer(true), width))
	}
	return f
}

// Keys names those that work while the desk is Asking.
func (d *Desk) Keys() []string {
	switch dialog := d.dialog; {
	case d.trusting():
		return d.trustKeys()
	case dialog == nil:
		return d.form.keys()
	case dialog.field != nil:
		return []string{look.Key("Enter", "rename"), look.Key("Esc", "cancel")}
	case dialog.enter:
		return []string{look.Key("Enter", "open it"), look.Key("Esc", "back")}
	}
	return []string{look.Key("y", "yes"), look.Key("n", "no")}
}

// Confirm asks before yes is done.
func (d *Desk) Confirm(question string, yes func()) {
	d.dialog = &dialog{text: question, yes: func(string) { yes() }}
}

// Warn shows a notice of something that did not happen.
func (d *Desk) Warn(text string) { d.Notice = look.Alert(plain.Line(text)) }

// Request does work off the loop, and shows its progress and its error in place.
func (d *Desk) Request(doing string, work func(context.Context) error, done func(error)) {
	ctx, shown := d.Loop.Context(), look.Faint.On(plain.Line(doing)+"…")
	if d.Calls++; doing != "" {
		d.Notice = shown
	}
	d.Loop.Start(func() loop.Outcome {
		err := work(ctx)
		return func() {
			if d.Calls--; err != nil {
				d.Notice = look.Bad.On("✗ ") + plain.Line(err.Error())
			} else if d.Notice == shown {
				d.Notice = ""
			}
			if done != nil {
				done(err)
			}
		}
	})
}

// Change is Request for a command to a session.
func (d *Desk) Change(s wire.Session, doing string, change ops.Change, done func(error)) {
	d.Request(doing, func(ctx context.Context) error {
		_, err := change(d.Client, ctx, ops.On(s))
		return err
	}, done)
}

// ChangeTab edits a session's tab.
func (d *Desk) ChangeTab(s wire.Session, change wire.TabChange, done func(error)) {
	d.Change(s, "", func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
		return c.ChangeTab(ctx, on, change)
	}, done)
}

func label(s wire.Session) string { return plain.Line(s.Host + "/" + s.Name) }

// Rename asks for a tab's title.
func (d *Desk) Rename(s wire.Session) {
	d.dialog = &dialog{text: "Title of " + label(s), field: NewField("", cmp.Or(s.Tab.Title, s.Name)), yes: func(title string) {
		d.ChangeTab(s, wire.TabChange{Title: new(cmp.Or(title, s.Tab.Title))}, nil)
	}}
}

// Stop asks first.
func (d *Desk) Stop(s wire.Session) {
	d.Confirm("Stop "+label(s)+", and all that it runs?", func() { d.Change(s, "Stopping "+label(s), (*ops.Client).Stop, nil) })
}

// Remove asks first.
func (d *Desk) Remove(s wire.Session) {
	if s.Verdict == wire.Live {
		d.Warn(label(s) + " is live; stop it first")
		return
	}
	d.Confirm("Remove "+label(s)+" and its history for good?", func() { d.Change(s, "Removing "+label(s), (*ops.Client).Remove, nil) })
}

// Resume runs an exited session again.
func (d *Desk) Resume(s wire.Session) {
	resume := ops.Resume{Session: api.Of(s), Launch: ops.Launch{Size: d.Size}}
	var result *ops.Result
	d.Request("Resuming "+label(s), func(ctx context.Context) (err error) {
		result, err = d.Client.Resume(ctx, resume)
		return err
	}, func(err error) {
		if err == nil && Fallback(result.Session) != "" {
			d.Notice = Fallback(result.Session)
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
