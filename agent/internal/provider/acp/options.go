package acp

import (
	"cmp"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The categories of the config options that we set.
const (
	categoryModel  = "model"
	categoryEffort = "thought_level"
	categoryMode   = "mode"
)

// offer is what an agent lets a session choose: as config options, or in the
// older lists of modes and models.
type offer struct {
	SessionID     string
	ConfigOptions []configOption
	Modes         struct {
		CurrentModeID  string
		AvailableModes []struct{ ID string }
	}
	Models struct {
		CurrentModelID  string
		AvailableModels []struct{ ModelID string }
	}
}

type configOption struct {
	ID, Category, CurrentValue string
	// Options holds values, or groups of them.
	Options []struct {
		Value   string
		Options []struct{ Value string }
	}
}

// choice is one setting. Its id is empty if it comes from an older list.
type choice struct {
	id, current string
	values      []string
}

func (o offer) choice(category string) choice {
	var c choice
	if i := slices.IndexFunc(o.ConfigOptions, func(c configOption) bool { return c.Category == category }); i >= 0 {
		c.id, c.current = o.ConfigOptions[i].ID, o.ConfigOptions[i].CurrentValue
		for _, option := range o.ConfigOptions[i].Options {
			if option.Value != "" {
				c.values = append(c.values, option.Value)
			}
			for _, grouped := range option.Options {
				c.values = append(c.values, grouped.Value)
			}
		}
		return c
	}
	switch category {
	case categoryMode:
		c.current = o.Modes.CurrentModeID
		for _, mode := range o.Modes.AvailableModes {
			c.values = append(c.values, mode.ID)
		}
	case categoryModel:
		c.current = o.Models.CurrentModelID
		for _, model := range o.Models.AvailableModels {
			c.values = append(c.values, model.ModelID)
		}
	}
	return c
}

var permissions = []wire.Permissions{wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull}

// mode returns the agent's id for a permission mode, if it has one.
func (a *adapter) mode(wanted wire.Permissions) string {
	for _, id := range a.offer.choice(categoryMode).values {
		if slices.Contains(a.modes[wanted], id) {
			return id
		}
	}
	return ""
}

// catalog gives every model the efforts of the current one, because the agent reports no others.
func (a *adapter) catalog() wire.Catalog {
	catalog := wire.Catalog{Version: a.hello.AgentInfo.Version}
	models, efforts := a.offer.choice(categoryModel), a.offer.choice(categoryEffort)
	for _, model := range models.values {
		catalog.Models = append(catalog.Models, wire.Model{Name: model, Efforts: efforts.values, Default: model == models.current})
	}
	for _, listed := range permissions {
		// An agent with no mode for it asks whatever it asks by default.
		if listed == wire.PermitAsk || a.mode(listed) != "" {
			catalog.Permissions = append(catalog.Permissions, listed)
		}
	}
	return catalog
}

func (a *adapter) Set(options wire.Options, done func(error)) {
	wanted, current := options.Permissions, a.options.Permissions
	if wanted != "" && a.rules[wanted] != a.rules[a.spec.Options.Permissions] {
		done(a.lacks("change to the permission mode "+string(wanted), "start a session with it"))
		return
	}
	if wanted == wire.PermitAsk && a.mode(wanted) == "" && cmp.Or(current, wanted) != wanted {
		done(a.lacks("return to the permission mode ask", "start a session with it"))
		return
	}
	if err := provider.CheckOptions(a.name, a.catalog(), wire.Options{Model: options.Model, Permissions: wanted}); err != nil {
		done(err)
		return
	}
	a.set(options, a.options, done)
}

// set changes one option at a time, and the effort last, since the model decides which there are.
func (a *adapter) set(rest, before wire.Options, done func(error)) {
	rest = provider.Spell(a.catalog(), rest)
	var step wire.Options
	var category, value string
	switch {
	case rest.Model != "":
		category, value, step.Model, rest.Model = categoryModel, rest.Model, rest.Model, ""
	case rest.Permissions != "":
		category, value, step.Permissions, rest.Permissions = categoryMode, a.mode(rest.Permissions), rest.Permissions, ""
	case rest.Effort != "":
		category, value, step.Effort, rest.Effort = categoryEffort, rest.Effort, rest.Effort, ""
	default:
		done(nil)
		return
	}
	next := func(err error) {
		if err == nil {
			a.options = a.options.With(step)
			a.set(rest, before, done)
			return
		}
		if a.options != before {
			a.Changed(a.options)
		}
		done(err)
	}
	if err := provider.CheckOptions(a.name, a.catalog(), step); err != nil || value == "" {
		next(err)
		return
	}
	method, params := "session/set_config_option", setParams{Session: a.session, Option: a.offer.choice(category).id}
	switch {
	case params.Option != "":
		params.Value = value
	case category == categoryMode:
		method, params.Mode = "session/set_mode", value
	default:
		method, params.Model = "session/set_model", value
	}
	a.setting++
	jsonrpc.Call(a.rpc, method, params, func(r offer, err *jsonrpc.Error) {
		if a.setting--; err != nil {
			next(wire.Errorf(wire.CodeBadOption, "%s refused %s: %s", a.name, value, explain(err)))
			return
		}
		if r.ConfigOptions != nil {
			a.offer.ConfigOptions = r.ConfigOptions
		}
		next(nil)
	})
}

// switched follows a change of mode that the agent made itself.
func (a *adapter) switched(mode string) {
	if mode == "" || mode == a.mode(a.options.Permissions) {
		return
	}
	for _, listed := range permissions {
		if a.mode(listed) == mode && a.rules[listed] == a.rules[a.spec.Options.Permissions] {
			a.options.Permissions = listed
			a.Changed(a.options)
			return
		}
	}
}
