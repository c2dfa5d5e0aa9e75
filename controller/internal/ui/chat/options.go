package chat

import (
	"context"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// catalog is what the provider offers. It is asked for when first needed.
type catalog struct {
	wire.Catalog
	known, asked bool
	// then is called when the answer comes.
	then func(error)
}

func (m *model) withCatalog(then func(error)) {
	if m.catalog.known {
		if then != nil {
			then(nil)
		}
		return
	}
	if m.catalog.then = then; m.catalog.asked {
		return
	}
	m.catalog.asked = true
	ctx, c, session := m.ctx, m.client, m.session
	m.loop.Start(func() loop.Outcome {
		proof, err := c.Catalog(ctx, session.Host, session.Provider)
		return func() {
			then := m.catalog.then
			m.catalog = catalog{Catalog: proof.Catalog, known: err == nil}
			if then != nil {
				then(err)
			}
		}
	})
}

// setting is one of a session's options.
type setting struct {
	title, current string
	// offered lists the values, once the catalog is known.
	offered func() []option
	with    func(value string) wire.Options
}

// choose sets the value given, or else offers the provider's in a menu.
func (m *model) choose(s setting, value string) {
	set := func(value string) {
		m.command("Setting "+plain.Line(value), func(c *ops.Client, ctx context.Context, on ops.Command) (*ops.Result, error) {
			return c.SetOptions(ctx, on, s.with(value))
		})
	}
	if value != "" {
		set(value)
		return
	}
	menu := &menu{title: s.title}
	m.menu = menu
	m.withCatalog(func(err error) {
		for i, o := range s.offered() {
			value := o.label
			if value == s.current {
				menu.selected, o.note = i, "(now) "+o.note
			}
			menu.options = append(menu.options, option{plain.Line(value), plain.Line(o.note), func() { set(value) }})
		}
		if m.menu == menu && menu.options == nil {
			m.menu = nil
			m.warn(m.session.Provider + " lists nothing to choose from.")
			m.report(err)
		}
	})
}

// currentModel is the catalog's entry for the session's model.
func (m *model) currentModel() wire.Model {
	name := m.session.Options.Model
	for _, model := range m.catalog.Models {
		if model.Name == name || slices.Contains(model.Aliases, name) || name == "" && model.Default {
			return model
		}
	}
	return wire.Model{}
}

func (m *model) setModel(value string) {
	m.choose(setting{
		title: "Model", current: m.session.Options.Model,
		with: func(value string) wire.Options { return wire.Options{Model: value} },
		offered: func() (options []option) {
			for _, model := range m.catalog.Models {
				o := option{label: model.Name}
				if model.Default {
					o.note = "the default"
				}
				options = append(options, o)
			}
			return options
		},
	}, value)
}

func (m *model) setEffort(value string) {
	m.choose(setting{
		title: "Effort", current: m.session.Options.Effort,
		with: func(value string) wire.Options { return wire.Options{Effort: value} },
		offered: func() (options []option) {
			for _, effort := range m.currentModel().Efforts {
				options = append(options, option{label: effort})
			}
			return options
		},
	}, value)
}

func (m *model) setPermissions(value string) {
	meaning := map[wire.Permissions]string{
		wire.PermitAsk:   "asks before it edits or runs",
		wire.PermitEdits: "edits files unasked",
		wire.PermitPlan:  "only reads, and makes a plan",
		wire.PermitFull:  "does anything unasked",
	}
	m.choose(setting{
		title: "Permissions", current: string(m.session.Options.Permissions),
		with: func(value string) wire.Options { return wire.Options{Permissions: wire.Permissions(value)} },
		offered: func() (options []option) {
			for _, mode := range m.catalog.Permissions {
				options = append(options, option{label: string(mode), note: meaning[mode]})
			}
			return options
		},
	}, value)
}
