// Package launch works out what a run executes on this host: the folder, the
// environment and the program, all as the user's own shell would find them.
package launch

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/terminal"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/limits"
	"orca-ctl.invalid/orca-ctl/wire"
)

// loginTTL lets the start that follows a probe reuse the probe's login environment.
const loginTTL = 3 * time.Second

// toolTTL is how long a login environment is reused for finding git. Running the shell would take most of such a
// command's time.
const toolTTL = 10 * time.Minute

// Plan is what a gateway hands a holder to start a run with. It holds secrets, and is never stored.
type Plan struct {
	Route   wire.Route   `json:"route"`
	Reason  string       `json:"reason,omitempty"`
	Program proc.Program `json:"program"`
	// Provider says that the program is the session's provider, whose adapter adds the arguments.
	Provider bool         `json:"provider,omitempty"`
	Settings wire.Program `json:"settings,omitzero"`
	Plain    bool         `json:"plain,omitempty"`
	Root     string       `json:"root,omitempty"`
	RootSet  bool         `json:"rootSet,omitempty"`
	// Given names the variables that the user gave.
	Given         []string           `json:"given,omitempty"`
	Terminal      wire.TerminalSetup `json:"terminal,omitzero"`
	Notify        string             `json:"notify,omitempty"`
	OnLimit       wire.OnLimit       `json:"onLimit,omitempty"`
	Journal       int64              `json:"journal,omitempty"`
	NoCheckpoints bool               `json:"noCheckpoints,omitempty"`
	// NewFolder is set if the session is to run elsewhere from now on.
	NewFolder *NewFolder `json:"newFolder,omitempty"`
	// Warnings tell the user what the run will lack.
	Warnings []string `json:"-"`
}

// NewFolder is the folder that a session moves to, and the workspace that contains it, if any.
type NewFolder struct {
	Cwd       string          `json:"cwd"`
	Workspace *wire.Workspace `json:"workspace,omitempty"`
}

// Planner makes plans and proofs for one gateway.
type Planner struct {
	// Agent is this program's path.
	Agent string

	logins loginCache
	proofs proofCache
}

// Find looks for a program as the user's shell does.
func (p *Planner) Find(_ context.Context, name string, launch *wire.Launch) (proc.Program, bool) {
	for _, age := range []time.Duration{toolTTL, loginTTL} {
		shell := p.atPrompt(launch, age)
		if program, found := shell.find(name, environment(shell.env, launch), "/"); found {
			return program, true
		}
	}
	return proc.Program{}, false
}

// Environment returns what a program gets when it is started at the user's prompt, in the launch's folder.
func (p *Planner) Environment(launch *wire.Launch) []string {
	return environment(p.atPrompt(launch, loginTTL).env, launch)
}

// Plan works out the next run of a session.
func (p *Planner) Plan(ctx context.Context, record *registry.Record, launch *wire.Launch) (*Plan, error) {
	session := record.Session
	plan := &Plan{Route: launch.Route, Reason: launch.Reason, Plain: launch.Plain, Terminal: launch.Terminal, Notify: launch.Notify, Journal: launch.Journal, OnLimit: launch.OnLimit, NoCheckpoints: launch.NoCheckpoints, Root: session.Root, RootSet: record.RootSet}
	var err error
	if plan.Given, err = given(launch.Env, session.Env); err != nil {
		return nil, err
	}
	if _, err := Folder(session.Cwd, launch); err != nil {
		return nil, err
	}
	inFolder := *launch
	inFolder.Cwd, launch = session.Cwd, &inFolder
	var shell login
	if len(session.Command) > 0 || record.Login || session.Provider != wire.ProviderTerminal {
		shell = p.atPrompt(launch, loginTTL)
	}
	switch {
	case len(session.Command) > 0:
		err = plan.runCommand(shell, session, launch)
	case record.Login:
		err = plan.runLogin(shell, session.Provider, launch)
	case session.Provider != wire.ProviderTerminal:
		err = p.runProvider(ctx, plan, shell, session, launch)
	}
	if err != nil {
		return nil, err
	}
	if plan.Program.Path == "" {
		plan.runShell(launch)
		shell = login{} // The shell reads its start-up files and runs its hooks itself.
	}
	plan.Program.Limits = cmp.Or(launch.Limits, shell.limits)
	plan.Warnings = slices.DeleteFunc(append(plan.Warnings, shell.warning, limitsWarning(launch.Limits)), func(text string) bool { return text == "" })
	env := environ.Set(plan.Program.Env, "PWD="+session.Cwd)
	if plan.Route != wire.Structured && !slices.Contains(plan.Given, "TERM") {
		env = environ.Set(env, "TERM="+terminal.Term(launch.Terminal.Term, func(name string) string { return environ.Get(env, name) }))
	}
	plan.Program.Env = env
	return plan, nil
}

// limitsWarning warns if the caller has limits that this process cannot give to a child.
func limitsWarning(want *wire.ProcessLimits) string {
	if want == nil {
		return ""
	}
	names := limits.Unreachable(limits.Inherited(), want)
	if len(names) == 0 {
		return ""
	}
	return "the session may have the background controller's stricter " + strings.Join(names, " and ") + "; run `orca-ctl shutdown`, and start it again"
}

// given names the variables that the user gave, which must include those of the last run.
func given(pairs, needed []string) ([]string, error) {
	var names []string
	for _, pair := range pairs {
		if name := environ.Name(pair); name == "" || name == pair || strings.Contains(pair, "\x00") {
			return nil, wire.Errorf(wire.CodeUsage, "a variable must be given as NAME=VALUE")
		}
		names = append(names, environ.Name(pair))
	}
	if missing := environ.Missing(pairs, needed); len(missing) > 0 {
		return nil, wire.Remedy{Action: wire.ActionGiveEnv, Args: missing}.Errorf(wire.CodeEnvMissing, "the session was started with %s, and values are never stored", strings.Join(missing, ", "))
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func environment(base []string, launch *wire.Launch) []string {
	return environ.Set(withoutMarkers(base), launch.Env...)
}

// runShell starts the login shell, which reads its start-up files itself.
func (plan *Plan) runShell(launch *wire.Launch) {
	env := launch.Inherit
	if env == nil {
		env = os.Environ()
	}
	shell := shellOf(env)
	plan.Program = proc.Program{Path: shell, Args: []string{"-" + filepath.Base(shell)}, Env: environment(env, launch)}
}

func (plan *Plan) runCommand(shell login, session wire.Session, launch *wire.Launch) error {
	var found bool
	if plan.Program, found = shell.find(session.Command[0], environment(shell.env, launch), session.Cwd); !found {
		return wire.Errorf(wire.CodeStartFailed, "the host has no program %q; give its full path, or use `-- sh -c '…'` for a shell command", session.Command[0])
	}
	plan.Program.Args = append(plan.Program.Args, session.Command[1:]...)
	return nil
}

// find looks for a program on the PATH, and then among the shell's aliases.
func (l login) find(name string, env []string, dir string) (proc.Program, bool) {
	words := []string{name}
	path, found := lookPath(name, env, dir)
	if alias := l.alias(name); !found && alias != nil {
		words = alias
		path, found = lookPath(alias[0], env, dir)
	}
	if !found {
		return proc.Program{Env: env}, false
	}
	return proc.Program{Path: path, Args: words, Env: env}, true
}
