package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// menu is a list to choose from, which typing narrows.
type menu struct {
	field   *manage.Field
	entries []entry
	// shown has the indices of the entries that match, and at the place of the chosen one among them.
	shown []int
	at    int
}

type entry struct {
	// text is what typing is matched against.
	text   string
	draw   func(width int) string
	choose func()
}

func (m *menu) filter() {
	texts := make([]string, len(m.entries))
	m.shown = nil
	for i, e := range m.entries {
		if texts[i] = e.text; m.field.Text() == "" {
			m.shown = append(m.shown, i)
		}
	}
	for _, match := range fuzzy.Find(m.field.Text(), texts) {
		m.shown = append(m.shown, match.Index)
	}
}

func (m *menu) move(by int) { m.at = max(min(m.at+by, len(m.shown)-1), 0) }

func (v *View) inputMenu(msg tea.Msg) {
	m := v.menu
	press, _ := msg.(tea.KeyPressMsg)
	key := press.String()
	switch by := map[string]int{"up": -1, "ctrl+p": -1, "down": 1, "ctrl+n": 1, "pgup": -v.height, "pgdown": v.height}[key]; {
	case cancels(key):
		v.menu = nil
	case key == "enter" && len(m.shown) > 0:
		v.pick(m.at)
	case by != 0:
		m.move(by)
	default:
		m.field.Input(msg)
		m.filter()
		m.at = 0
	}
}

func (v *View) pick(at int) {
	chosen := v.menu.entries[v.menu.shown[at]]
	v.menu = nil
	chosen.choose()
}

func (v *View) drawMenu(y, height int) (f look.Frame) {
	m, width := v.menu, min(v.width, maxMenuWidth)
	f.Join(m.field.Frame(" "+look.Accent.On("› "), width))
	from, to := look.Window(len(m.shown), m.at, height-1)
	for i := from; i < to; i++ {
		v.zones = append(v.zones, zone{0, y + len(f.Lines), width, func() { v.pick(i) }})
		f.Add(" " + look.Pointer(i == m.at) + m.entries[m.shown[i]].draw(width-4))
	}
	if len(m.shown) == 0 {
		f.Add(look.Faint.On("   Nothing matches."))
	}
	return f
}

func (v *View) chooseFile() {
	v.menu = &menu{field: manage.NewField("", "find a file"), at: slices.Index(v.files, v.current().file)}
	for _, f := range v.files {
		v.menu.entries = append(v.menu.entries, entry{f.Path, func(width int) string { return fileEntry(f, f.Path, width) }, func() { v.showFile(f) }})
	}
	v.menu.filter()
}

func (v *View) showFile(f *file) {
	if f.folded {
		v.keepingPlace(func() { f.folded = false })
	}
	v.jump(v.headerOf(f), "file")
}

func scopeName(scope ops.ReviewScope) string {
	switch {
	case scope.New:
		return "New since the last review"
	case scope.Turn > 0:
		return fmt.Sprint("Turn ", scope.Turn)
	}
	return "All changes"
}

// chooseScope opens the menu at once, and adds the turns when the host has listed them.
func (v *View) chooseScope() {
	if !v.linked() {
		return
	}
	m := &menu{field: manage.NewField("", "which changes")}
	add := func(scope ops.ReviewScope, about, size string) {
		if scope == v.scope && m.field.Text() == "" {
			m.at = len(m.entries)
		}
		draw := func(width int) string { return look.Apart(look.Bold.On(scopeName(scope))+"  "+about, size, width) }
		m.entries = append(m.entries, entry{scopeName(scope) + " " + about, draw, func() { v.setScope(scope) }})
	}
	add(ops.ReviewScope{}, "", "")
	add(ops.ReviewScope{New: true}, "", "")
	v.menu = m
	m.filter()
	c, target := v.actions.Client, v.target()
	var turns []wire.Turn
	v.actions.Request("Listing the turns", func(ctx context.Context) (err error) {
		turns, err = c.Turns(ctx, target)
		return err
	}, func(error) {
		for _, turn := range slices.Backward(ops.CurrentTurns(turns)) {
			add(ops.ReviewScope{Turn: turn.Number}, plain.Line(turn.Prompt), turnSize(turn))
		}
		m.filter()
	})
}

func turnSize(turn wire.Turn) string {
	switch {
	case turn.NoCheckpoint != "":
		return look.Warn.On("no checkpoint")
	case turn.State == wire.StateStarted:
		return look.Faint.On("at work")
	case turn.Files == 0:
		return look.Faint.On("no changes")
	}
	return strings.TrimSpace(plain.Count(turn.Files, "file") + " " + counts(turn.Added, turn.Removed))
}
