// Package known finds a provider by its name.
package known

import (
	"cmp"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/acp"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/claude"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/codex"
	"orca-ctl.invalid/orca-ctl/wire"
)

var builtIn = []provider.Provider{claude.Provider, codex.Provider, acp.Gemini, acp.OpenCode}

// Lookup returns the provider called name, which program may make an ACP agent of the user's own.
func Lookup(name string, program wire.Program) (provider.Provider, error) {
	if program.ACP {
		return acp.Custom(name, cmp.Or(program.Path, name)), nil
	}
	for _, p := range builtIn {
		if p.Name == name {
			return p, nil
		}
	}
	return provider.Provider{}, wire.Errorf(wire.CodeUsage,
		"%q is not a provider; use one of %s, or add it to config.toml with acp = true", name, strings.Join(Names(), ", "))
}

// Names lists the built-in providers.
func Names() []string {
	var names []string
	for _, p := range builtIn {
		names = append(names, p.Name)
	}
	return names
}
