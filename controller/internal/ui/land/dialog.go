// Package land is the dialog that lands a session's work: choose the way, edit the message, see the outcome.
package land

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Dialog is a look.Dialog.
type Dialog struct {
	// Then, if set, is called when the user closes the dialog after a landing.
	Then func()

	loop    *loop.Loop
	client  *ops.Client
	session wire.Session
	// notify shows a line in the view, for an outcome that comes after the dialog has closed.
	notify func(string)
	closed bool

	plan           *ops.LandPlan
	way            wire.LandWay
	squash, remove bool
	message        *composer.Composer
	// proposed is the message as it was last proposed. One that differs has been edited, and is left alone.
	proposed string
	editing  bool

	// busy says what the host is being asked to do.
	busy     string
	attempt  ops.Attempt
	landed   *ops.Landed
	err      error
	warnings []string
}

// Open asks the host what there is to land. The client must never ask questions.
func Open(l *loop.Loop, c *ops.Client, session wire.Session, notify func(string)) *Dialog {
	d := &Dialog{loop: l, client: c, session: session, notify: notify, way: wire.LandMerge, message: composer.New()}
	d.readPlan()
	return d
}

func (d *Dialog) readPlan() {
	d.busy, d.err, d.warnings = "Looking at the work", nil, nil
	d.loop.Start(func() loop.Outcome {
		plan, err := d.client.PlanLanding(d.loop.Context(), api.Of(d.session), "")
		return func() { d.setPlan(plan, err) }
	})
}

func (d *Dialog) setPlan(plan *ops.LandPlan, err error) {
	if d.busy, d.plan, d.err = "", plan, err; err != nil {
		return
	}
	ways := wire.LandWays()
	switch open := slices.IndexFunc(ways, func(way wire.LandWay) bool { return plan.Obstacles[way] == nil }); {
	case open < 0:
		d.plan, d.err = nil, plan.Obstacles[wire.LandMerge]
		return
	case plan.Obstacles[d.way] != nil:
		d.way = ways[open]
	}
	d.propose()
}

// propose fits the message to the choices, unless the user has edited it.
func (d *Dialog) propose() {
	if d.message.Draft() == d.proposed {
		d.message.SetDraft(d.plan.Message(d.way, d.squash))
		d.proposed = d.message.Draft()
	}
}

// Input takes a key or a paste.
func (d *Dialog) Input(msg tea.Msg) (closed bool) {
	press, _ := msg.(tea.KeyPressMsg)
	switch name := press.String(); {
	case d.busy != "":
		d.closed = name == "esc"
	case d.landed != nil:
		if d.closed = name == "esc" || name == "enter"; d.closed && d.Then != nil {
			d.Then()
		}
	case d.err != nil:
		d.pressAfterFailure(name)
	case d.editing:
		d.edit(msg)
	default:
		d.choose(name)
	}
	return d.closed
}

func (d *Dialog) choose(name string) {
	ways := wire.LandWays()
	switch at := slices.Index(ways, d.way); name {
	case "esc":
		d.closed = true
	case "up", "k":
		d.way = ways[(at+len(ways)-1)%len(ways)]
	case "down", "j":
		d.way = ways[(at+1)%len(ways)]
	case "s":
		d.squash = !d.squash
	case "x":
		d.remove = !d.remove && d.plan.Removable
	case "e", "tab":
		d.editing = d.plan.NeedsMessage(d.way, d.squash)
	case "enter":
		d.land()
	}
	d.propose()
}

func (d *Dialog) edit(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		d.message.Insert(msg.Content)
	case tea.KeyPressMsg:
		if name := msg.String(); name == "esc" || name == "tab" {
			d.editing = false
		} else if d.message.Press(msg) {
			d.land()
		}
	}
}

func (d *Dialog) pressAfterFailure(name string) {
	switch prompt := ops.AgentPrompt(d.err); {
	case name == "a" && prompt != "":
		d.handToAgent(prompt)
	case name == "enter" && d.attempt.Unknown:
		d.land()
	case name == "enter":
		d.readPlan()
	case name == "esc":
		d.closed = true
	}
}

func (d *Dialog) land() {
	message := strings.TrimSpace(d.message.Prompt(d.message.Draft()).Text)
	if !d.plan.NeedsMessage(d.way, d.squash) {
		message = "" // It is not on screen, and would replace git's own for a merge.
	} else if message == "" {
		d.editing = true
		return
	}
	request := ops.Land{Command: ops.Command{Session: api.Of(d.session), ID: d.attempt.Begin()}, Way: d.way, Squash: d.squash, Remove: d.remove, Message: message}
	d.busy, d.err, d.editing = "Landing", nil, false
	d.loop.Start(func() loop.Outcome {
		var warnings []string
		c := d.client.Copy()
		c.Warn = func(text string) { warnings = append(warnings, text) }
		landed, err := c.Land(d.loop.Context(), request)
		return func() {
			d.attempt.End(err)
			d.busy, d.landed, d.err, d.warnings = "", landed, err, warnings
			if d.closed {
				d.notify(plain.Line(d.session.Name) + ": " + strings.Join(d.outcome(), " "))
			}
		}
	})
}

// handToAgent closes the dialog, so that the user sees the agent at work.
func (d *Dialog) handToAgent(prompt string) {
	d.closed = true
	d.loop.Start(func() loop.Outcome {
		_, err := d.client.HandToAgent(d.loop.Context(), ops.On(d.session), prompt)
		return func() {
			if err != nil {
				d.notify(look.Bad.On("✗ ") + plain.Line(err.Error()))
				return
			}
			d.notify(look.Good.On("✓ ") + "Handed to " + plain.Line(d.session.Name) + ". Land again when its turn has ended.")
		}
	})
}
