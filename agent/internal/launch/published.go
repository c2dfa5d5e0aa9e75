package launch

import (
	"maps"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Providers describes the built-in providers and the user's own, as a prompt in the launch's folder finds them. It runs none.
func (p *Planner) Providers(launch *wire.Launch) (all []wire.ProviderInfo) {
	shell, names := p.atPrompt(launch, loginTTL), known.Names()
	for _, name := range slices.Sorted(maps.Keys(launch.Programs)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if at, err := locate(shell, name, launch); err == nil {
			all = append(all, wire.ProviderInfo{
				Name: name, Missing: wire.CodeOf(at.missing) == wire.CodeProviderNotFound, Roles: at.Confine != nil, Rewinds: at.Transcripts != nil, CallbackPort: at.CallbackPort,
			})
		}
	}
	return all
}
