package panel

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// hostsView offers the hosts of the SSH config. It dials none that is not chosen.
type hostsView struct {
	*model
	offered []string
	ticked  []string
	field   *manage.Field
	at      int
}

func newHostsView(m *model) *hostsView {
	offered := slices.DeleteFunc(append(hosts.Configured(m.Client.Origin), hosts.Local), func(name string) bool {
		return slices.ContainsFunc(m.hosts, func(host api.Host) bool { return host.Name == name })
	})
	return &hostsView{model: m, offered: offered, field: manage.NewField("", "search, or type user@host")}
}

func (v *hostsView) scope() scope    { return 0 }
func (v *hostsView) act(action) bool { return false }

func (v *hostsView) hints() []hint {
	return []hint{{key: "Enter", does: "connect"}, {key: "Space", does: "tick"}, {key: "↑↓", does: "move"}, {key: "Esc", does: "back"}}
}

// names gives those that fit what was typed, and that itself last.
func (v *hostsView) names() []string {
	typed := v.field.Text()
	names := slices.DeleteFunc(slices.Clone(v.offered), func(name string) bool {
		return !strings.Contains(strings.ToLower(name), strings.ToLower(typed))
	})
	if typed != "" && !slices.Contains(names, typed) {
		names = append(names, typed)
	}
	return names
}

func (v *hostsView) tick(name string) {
	if at := slices.Index(v.ticked, name); at >= 0 {
		v.ticked = slices.Delete(v.ticked, at, at+1)
		return
	}
	if v.ticked = append(v.ticked, name); !slices.Contains(v.offered, name) {
		v.offered = append(v.offered, name)
	}
}

func (v *hostsView) input(msg tea.Msg) {
	press, _ := msg.(tea.KeyPressMsg)
	switch name, names := press.String(), v.names(); {
	case name == "ctrl+c":
		v.do("quit")
	case name == "esc":
		v.show(v.sessions)
	case name == "up", name == "down":
		v.at, _ = step(action(name), v.at, len(names))
	case name == "space" && len(names) > 0:
		v.tick(names[v.at])
	case name == "enter" && len(v.ticked) > 0:
		v.add(v.ticked)
	case name == "enter" && len(names) > 0:
		v.add(names[v.at : v.at+1])
	default:
		v.field.Input(msg)
		v.at = 0
	}
}

func (v *hostsView) add(names []string) {
	var added []api.Named
	for _, name := range names {
		added = append(added, api.Named{Name: name})
	}
	work := func(ctx context.Context) error { return v.Client.AddHosts(ctx, added...) }
	v.Request("Adding", work, func(err error) {
		if err == nil && v.view == v {
			v.show(v.sessions)
		}
	})
}

func (v *hostsView) draw(a area) (f look.Frame) {
	inner, names := v.inside(a), v.names()
	f.Add(look.Wrap("Which machines should run your agents? orca-ctl reaches them as ssh does, and puts one small program in your home folder there.", inner.width)...)
	f.Add("")
	f.Join(v.field.Frame(look.Accent.On("/ "), inner.width))
	from, to := look.Window(len(names), v.at, inner.height-len(f.Lines))
	for i, name := range names[from:to] {
		line := "[ ] " + plain.Line(name)
		if slices.Contains(v.ticked, name) {
			line = look.Bold.On("[x] " + plain.Line(name))
		}
		if name == hosts.Local {
			line += look.Faint.On("  this machine")
		}
		v.onClick(inner.rows(len(f.Lines), 1), func() {
			v.at = from + i
			v.tick(name)
		})
		f.Add(look.Pointer(from+i == v.at) + line)
	}
	return v.box(a, look.Bold.On("Add hosts"), look.Accent, f)
}
