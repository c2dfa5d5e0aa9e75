// Package providers describes the built-in providers, for a controller that cannot ask a host:
// in completion, in checking a file, and with a paired host from before wire.CapProviders.
// A test keeps it equal to what the adapters publish.
package providers

import "orca-ctl.invalid/orca-ctl/wire"

// BuiltIn lists the providers that need no table in config.toml. The first is the default.
func BuiltIn() []wire.ProviderInfo {
	return []wire.ProviderInfo{
		{Name: "claude", Roles: true, Rewinds: true},
		{Name: "codex", Roles: true, Rewinds: true, CallbackPort: 1455},
		{Name: "gemini"},
		{Name: "opencode"},
	}
}

// Default is the provider of a session that names none.
func Default() string { return BuiltIn()[0].Name }

// Names lists the built-in providers, and last the one for a shell.
func Names() (names []string) {
	for _, p := range BuiltIn() {
		names = append(names, p.Name)
	}
	return append(names, wire.ProviderTerminal)
}

// WithRoles lists the built-in providers that can be an Intake or an Orchestrator.
func WithRoles() (names []string) {
	for _, p := range BuiltIn() {
		if p.Roles {
			names = append(names, p.Name)
		}
	}
	return names
}
