package provider

import (
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// CheckOptions refuses a model, effort or permission mode that the provider
// called name does not list. Letter case does not matter: adapters pass on the
// provider's own spelling, which Spell gives.
//
// Where the provider takes them, a full model id passes too; see ModelWarning.
// With such an id or no model in options, an effort passes if any model takes it.
func CheckOptions(name string, catalog wire.Catalog, options wire.Options) error {
	if catalog.Partial {
		return nil
	}
	models := catalog.Models
	if options.Model != "" {
		model, spelling := findModel(catalog, options.Model)
		switch {
		case spelling != "":
			models = []wire.Model{model}
		case !catalog.TakesModelIDs || !isModelID(catalog, options.Model):
			var names []string
			for _, model := range models {
				names = append(names, model.Name)
			}
			return notListed(name, "model", options.Model, names)
		}
	}
	if efforts := effortsOf(models); options.Effort != "" && match(efforts, options.Effort) == "" {
		if options.Model != "" {
			name += " with " + options.Model
		}
		return notListed(name, "effort", options.Effort, efforts)
	}
	if options.Permissions != "" && !slices.Contains(catalog.Permissions, options.Permissions) {
		var modes []string
		for _, mode := range catalog.Permissions {
			modes = append(modes, string(mode))
		}
		return notListed(name, "permission mode", string(options.Permissions), modes)
	}
	return nil
}

// Spell returns options as the catalog spells them. What it does not list stays as it is.
func Spell(catalog wire.Catalog, options wire.Options) wire.Options {
	if _, spelling := findModel(catalog, options.Model); spelling != "" {
		options.Model = spelling
	}
	if spelling := match(effortsOf(catalog.Models), options.Effort); spelling != "" {
		options.Effort = spelling
	}
	return options
}

func findModel(catalog wire.Catalog, name string) (model wire.Model, spelling string) {
	for _, model := range catalog.Models {
		if spelling := match(append([]string{model.Name}, model.Aliases...), name); spelling != "" {
			return model, spelling
		}
	}
	return wire.Model{}, ""
}

func effortsOf(models []wire.Model) []string {
	var efforts []string
	for _, model := range models {
		for _, effort := range model.Efforts {
			if !slices.Contains(efforts, effort) {
				efforts = append(efforts, effort)
			}
		}
	}
	return efforts
}

func match(names []string, name string) string {
	for _, listed := range names {
		if strings.EqualFold(listed, name) {
			return listed
		}
	}
	return ""
}

func notListed(provider, what, value string, listed []string) error {
	if len(listed) == 0 {
		return wire.Errorf(wire.CodeBadOption, "%s offers no choice of %s on this host; leave out %q", provider, what, value)
	}
	return wire.Errorf(wire.CodeBadOption, "%s does not list the %s %q on this host; use one of: %s", provider, what, value, strings.Join(listed, ", "))
}
