package launch

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"sort"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/wsl"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// located is a provider as it is installed on this host.
type located struct {
	provider.Provider
	settings wire.Program
	program  proc.Program
	root     string
	rootSet  bool
	// missing, if set, is why the program was not found.
	missing error
}

func locate(shell login, name string, launch *wire.Launch) (at located, err error) {
	at.settings = launch.Programs[name]
	if at.Provider, err = known.Lookup(name, at.settings); err != nil {
		return at, err
	}
	env := environment(shell.env, launch)
	home := environ.Home(env)
	if at.RootVariable != "" {
		at.root = expandHome(cmp.Or(environ.Get(launch.Env, at.RootVariable), at.settings.Root, environ.Get(env, at.RootVariable)), home)
		if at.rootSet = at.root != ""; !filepath.IsAbs(at.root) {
			at.root = filepath.Join(home, cmp.Or(at.root, at.DefaultRoot))
		}
	}
	program := cmp.Or(at.settings.Path, at.Program)
	var found bool
	at.program, found = shell.find(program, env, home)
	windows := wsl.WindowsProgram(program, at.program.Path, env)
	if windows != "" {
		at.program, found = proc.Program{Env: env}, false
	}
	switch {
	case shell.failure != nil && (!found || at.settings.Path == ""):
		at.missing = wire.Errorf(wire.CodeCapabilityUnknown, "%v; fix that, or set providers.%s.path in config.toml", shell.failure, name)
	case windows != "":
		at.missing = wire.Errorf(wire.CodeProviderNotFound, "%s is Windows' program, which does not count in the distro %s; install %s there", windows, wsl.Distro(), name)
	case !found && launch.Inherit != nil:
		at.missing = wire.Errorf(wire.CodeProviderNotFound, "orca-ctl finds no %s on the PATH that it was started with on the host; install it there, or set providers.%s.path in config.toml", program, name)
	case !found:
		at.missing = wire.Errorf(wire.CodeProviderNotFound, "the host's login shell finds no %s; install it there, or set providers.%s.path in config.toml", program, name)
	}
	return at, nil
}

// withRoot returns the program with its root variable set. A default root is left unset, since setting it changes where
// Claude Code looks for its account.
func (at located) withRoot() proc.Program {
	program := at.program
	if program.Env = environ.Unset(program.Env, at.RootVariable); at.rootSet {
		program.Env = append(program.Env, at.RootVariable+"="+at.root)
	}
	return program
}

func (p *Planner) runProvider(ctx context.Context, plan *Plan, shell login, session wire.Session, launch *wire.Launch) error {
	at, err := locate(shell, session.Provider, launch)
	if err != nil {
		return err
	}
	if plan.Route == wire.Structured && at.missing != nil {
		return at.missing
	}
	if at.program.Path == "" || plan.Route != wire.Structured && at.TUI == nil && at.settings.ACP {
		if at.missing != nil && !strings.Contains(plan.Reason, at.missing.Error()) {
			plan.Reason = string(wire.CodeOf(at.missing)) + ": " + at.missing.Error()
		}
		return nil // The login shell runs instead.
	}
	// A conversation stays in the root that it began in, even if the settings have changed since.
	continued := session.Root != ""
	if continued {
		at.root, at.rootSet = plan.Root, plan.RootSet
	}
	plan.Provider, plan.Settings, plan.Program = true, at.settings, at.withRoot()
	plan.Root, plan.RootSet = at.root, at.rootSet
	if plan.Plain && !continued {
		plan.Program, plan.Root, plan.RootSet = at.program, "", false
	}
	if plan.Route != wire.Structured || session.Fence > 0 {
		return nil
	}
	catalog, err := p.proofs.get(ctx, at)
	if err != nil {
		return err
	}
	plan.Warnings = append(plan.Warnings, provider.ModelWarning(session.Provider, catalog, session.Options.Model))
	return provider.CheckOptions(session.Provider, catalog, session.Options)
}

// Root is the config folder that a provider has in cwd. set says that it is not the provider's default.
func (p *Planner) Root(name, cwd string, launch *wire.Launch) (root string, set bool, err error) {
	inFolder := *launch
	inFolder.Cwd = cwd
	at, err := locate(p.atPrompt(&inFolder, loginTTL), name, &inFolder)
	return at.root, at.rootSet, cmp.Or(err, at.missing)
}

func (plan *Plan) runLogin(shell login, name string, launch *wire.Launch) error {
	at, err := locate(shell, name, launch)
	switch {
	case err != nil:
		return err
	case at.missing != nil:
		return at.missing
	case at.Login == nil:
		return wire.Remedy{Action: wire.ActionStartTerminal, Args: []string{name}}.Errorf(wire.CodeUnsupported, "%s has no login command", name)
	}
	plan.Program, plan.Root, plan.RootSet = at.withRoot(), at.root, at.rootSet
	plan.Program.Args = append(plan.Program.Args, at.Login...)
	return nil
}

// Conversations lists the transcripts in the roots of the providers, and gives a session of each its root.
func (p *Planner) Conversations(_ context.Context, launch *wire.Launch) ([]Found, error) {
	shell := p.atPrompt(launch, loginTTL)
	var all []Found
	for _, name := range known.Names() {
		at, err := locate(shell, name, launch)
		if err != nil || at.Transcripts == nil {
			continue
		}
		conversations, err := at.Transcripts.List(at.root)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, conversation := range conversations {
			all = append(all, Found{Conversation: conversation, Root: at.root, RootSet: at.rootSet})
		}
	}
	sort.SliceStable(all, func(a, b int) bool { return all[a].Updated.After(all[b].Updated) })
	return all, nil
}

// Found is a conversation, and the root that it is in.
type Found struct {
	wire.Conversation
	Root    string
	RootSet bool
}
