package panel

import (
	"cmp"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/permit"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// helpView lists every key, with the name under which config.toml rebinds it.
type helpView struct {
	*model
	from      view
	top, last int
}

func (v *helpView) scope() scope  { return inHelp }
func (v *helpView) input(tea.Msg) {}

func (v *helpView) hints() []hint {
	return []hint{{action: "down", does: "scroll"}, {action: "back", does: "back"}}
}

func (v *helpView) act(a action) bool {
	switch to, moved := step(a, v.top, v.last+1); {
	case moved:
		v.top = to
	case a == "scroll_up":
		v.top -= v.height / 2
	case a == "scroll_down":
		v.top += v.height / 2
	default:
		v.show(v.from)
		v.tab.check()
	}
	return true
}

func (v *helpView) draw(a area) look.Frame {
	const columnWidth = 72
	inner := v.inside(a)
	columns := max(inner.width/columnWidth, 1)
	lines := v.lines(inner.width/columns - 1)
	rows := max((len(lines)+columns-1)/columns, min(inner.height, len(lines)))
	v.last = max(rows-inner.height, 0)
	v.top = max(min(v.top, v.last), 0)
	v.onWheel(a, func(notches int) { v.top += notches * wheelLines })
	var f look.Frame
	for row := v.top; row < min(rows, v.top+inner.height); row++ {
		line := ""
		for i := row; i < len(lines); i += rows {
			line += look.Fit(lines[i], inner.width/columns)
		}
		f.Add(line)
	}
	return v.box(a, look.Bold.On("Keys")+look.Faint.On(" · [keys] in config.toml rebinds them"), look.Accent, f)
}

func (v *helpView) lines(width int) (lines []string) {
	add := func(keys, does string) {
		lines = append(lines, look.Item(look.Pad(look.Bold.On(keys)+" ", min(20, width/3)), does, width)...)
	}
	heading := func(title string) { lines = append(lines, "", look.Accent.On(look.Bold.On(title))) }
	session := cmp.Or(v.target(v).session.Session, &wire.Session{})
	if session.Scope != "" {
		lines = append([]string{""}, look.Warn.Each(look.Wrap("This device is "+permit.Only(session.Scope)+" on "+plain.Line(session.Host)+", and keys that need more are left out.", width))...)
	}
	last, keys := "", v.keys
	_, reviewing := v.from.(*reviewView)
	if reviewing {
		keys = keys.forReview()
	}
	for _, b := range keys {
		if v.hidden(b.action) || v.refusal(b.action) != "" {
			continue
		}
		title, own := map[scope]string{inFleet: "Sessions", inInbox: "Inbox", inDiff: "In a review", inTab: "In a tab"}[b.scope]
		if !own {
			title = "In a list"
		}
		if title != last {
			heading(title)
			last = title
		}
		var names []string
		for _, key := range b.keys {
			names = append(names, keyName(key))
		}
		add(strings.Join(names, " "), b.does+" "+look.Faint.On("["+string(b.action)+"]"))
	}
	if reviewing {
		return lines[1:]
	}
	heading("In a chat")
	for _, key := range chat.Keys(session) {
		add(key[0], key[1])
	}
	return lines[1:]
}
