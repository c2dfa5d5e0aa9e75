// Package move is the dialog in which the panel and the chat ask where a session is to go.
package move

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Dialog is a look.Dialog that chooses a host.
type Dialog struct {
	session wire.Session
	hosts   []string
	// typed narrows the hosts down, or is one that is not among them.
	typed    string
	selected int
	now      bool
	start    func(ops.Move)
}

// Open lists the hosts, narrowed down by what has been typed. It calls start with the user's choice.
func Open(l *loop.Loop, c *ops.Client, session wire.Session, typed string, start func(ops.Move)) *Dialog {
	d := &Dialog{session: session, typed: typed, start: start}
	l.Start(func() loop.Outcome {
		hosts := c.MoveTargets(l.Context(), session)
		return func() { d.hosts = hosts }
	})
	return d
}

// choices has the host whose name was typed first.
func (d *Dialog) choices() (hosts []string) {
	for _, host := range d.hosts {
		if host == d.typed {
			hosts = slices.Insert(hosts, 0, host)
		} else if strings.Contains(strings.ToLower(host), strings.ToLower(d.typed)) {
			hosts = append(hosts, host)
		}
	}
	if len(hosts) == 0 && d.hosts != nil && d.typed != "" {
		return []string{d.typed}
	}
	return hosts
}

// Input takes a key or a paste.
func (d *Dialog) Input(msg tea.Msg) (closed bool) {
	if paste, is := msg.(tea.PasteMsg); is {
		d.typed, d.selected = d.typed+strings.TrimSpace(plain.Line(paste.Content)), 0
	}
	press, _ := msg.(tea.KeyPressMsg)
	switch name, choices := press.String(), d.choices(); {
	case name == "esc", name == "ctrl+c":
		return true
	case name == "tab":
		d.now = !d.now
	case name == "backspace" && d.typed != "":
		letters := []rune(d.typed)
		d.typed, d.selected = string(letters[:len(letters)-1]), 0
	case press.Text != "":
		d.typed, d.selected = d.typed+press.Text, 0
	case len(choices) == 0:
	case name == "up":
		d.selected = (d.selected + len(choices) - 1) % len(choices)
	case name == "down":
		d.selected = (d.selected + 1) % len(choices)
	case name == "enter":
		d.start(ops.Move{Command: ops.On(d.session), Host: choices[d.selected], Now: d.now})
		return true
	}
	return false
}

// Frame draws the question and the hosts that fit.
func (d *Dialog) Frame(width, rows int) (f look.Frame) {
	f.Add(look.Wrap(look.Bold.On("Move "+plain.Line(ops.Label(&d.session))+" to which host?"), width)...)
	field := look.Clip("Host: "+plain.Line(d.typed), width)
	f.Point(look.Width(field), 0)
	f.Add(field)
	choices := d.choices()
	room := max(rows-len(f.Lines)-2, 1)
	for i := max(d.selected-room+1, 0); i < len(choices) && room > 0; i, room = i+1, room-1 {
		f.Add(look.Clip(look.Pointer(i == d.selected)+plain.Line(choices[i]), width))
	}
	when := "It goes with its conversation and its uncommitted work, once no turn is running."
	if d.now {
		when = "It goes with its conversation and its uncommitted work. A running turn is interrupted."
	}
	f.Add(look.Faint.Each(look.Wrap(when, width))...)
	return f
}

// Keys names those that work.
func (d *Dialog) Keys() []string {
	other := "interrupt its turn"
	if d.now {
		other = "wait for its turn"
	}
	return []string{look.Key("Enter", "move"), look.Key("↑↓", "host"), look.Key("Tab", other), look.Key("Esc", "cancel")}
}

// Report returns a client that shows the steps of a move, in the loop.
func Report(l *loop.Loop, c *ops.Client, show func(notice string)) *ops.Client {
	reporting := c.Copy()
	reporting.Progress = func(subject, step string) {
		l.Tell(func() { show(look.Faint.On(plain.Line("Moving · " + subject + ": " + step + "…"))) })
	}
	return reporting
}

// Done is the notice of a move that has succeeded.
func Done(moved *ops.Moved) string { return look.Good.On("✓ ") + plain.Line(moved.Summary()) }
