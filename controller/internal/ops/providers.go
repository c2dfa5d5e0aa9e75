package ops

import (
	"context"
	"maps"
	"slices"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Providers asks the host which providers a session in the folder could have, and what each can do.
// For a paired host that is too old to say, it gives AssumedProviders.
func (s Site) Providers(ctx context.Context) ([]wire.ProviderInfo, error) {
	launch := s.client.Config.Launch(s.Host)
	launch.Cwd = s.Folder
	reply, err := s.client.Do(ctx, api.Target{Host: s.Host}, wire.Call{Op: wire.OpProviders, Launch: launch})
	if wire.CodeOf(err) == wire.CodeUnsupported {
		return s.AssumedProviders(), nil
	}
	return reply.Providers, err
}

// AssumedProviders lists the built-in providers and those of config.toml, without asking the host.
func (s Site) AssumedProviders() []wire.ProviderInfo {
	all, programs := providers.BuiltIn(), s.client.Config.Programs(s.Host)
	for _, name := range slices.Sorted(maps.Keys(programs)) {
		if programs[name].ACP && !slices.Contains(providers.Names(), name) {
			all = append(all, wire.ProviderInfo{Name: name})
		}
	}
	return all
}

// Provider is one of Providers. It is empty for a name that the host does not know.
func (s Site) Provider(ctx context.Context, name string) (wire.ProviderInfo, error) {
	all, err := s.Providers(ctx)
	if at := slices.IndexFunc(all, func(p wire.ProviderInfo) bool { return p.Name == name }); at >= 0 {
		return all[at], nil
	}
	return wire.ProviderInfo{}, err
}

// RoleProvider returns the provider for an Intake or Orchestrator beside a session with the given one: the same,
// which the host is known to run, if that can play a role. Otherwise it is empty, for the default.
func (s Site) RoleProvider(ctx context.Context, beside string) (string, error) {
	if beside == "" {
		return "", nil
	}
	provider, err := s.Provider(ctx, beside)
	if !provider.Roles {
		return "", err
	}
	return beside, nil
}
