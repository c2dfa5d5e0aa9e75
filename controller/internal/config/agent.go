package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Agent describes a session to start: a quick command, or an entry of a manifest.
type Agent struct {
	Host        string      `toml:"host"`
	Provider    string      `toml:"provider"`
	Command     command     `toml:"command"`
	Cwd         string      `toml:"cwd"`
	Worktree    string      `toml:"worktree"`
	Prompt      string      `toml:"prompt"`
	Model       string      `toml:"model"`
	Effort      string      `toml:"effort"`
	Permissions permissions `toml:"permissions"`
	OnLimit     onLimit     `toml:"on_limit"`
	View        view        `toml:"view"`
	// Env gives values; PassEnv names variables whose values come from the caller's environment.
	Env     map[string]string `toml:"env"`
	PassEnv []string          `toml:"pass_env"`
}

// HasProvider reports whether a provider can be started on a host, as far as its name goes.
func (c *Config) HasProvider(host, name string) bool {
	name = strings.ToLower(name)
	return slices.Contains(providers.Names(), name) || c.providers(host)[name].ACP
}

// command is a list of words, or one string for the shell.
type command []string

func (c *command) UnmarshalText(text []byte) error {
	*c = command{"/bin/sh", "-c", string(text)}
	return nil
}

// providerKey is the first key that is set and only a provider takes.
func (a Agent) providerKey() string {
	values := []string{a.Provider, a.Prompt, a.Model, a.Effort, string(a.Permissions.mode), string(a.OnLimit.choice)}
	for i, key := range []string{"provider", "prompt", "model", "effort", "permissions", "on_limit"} {
		if values[i] != "" {
			return key
		}
	}
	return ""
}

// KeyError is a mistake in one key of an Agent. Its text follows the agent's name.
type KeyError struct{ Key, Text string }

func (e *KeyError) Error() string { return e.Text }

// Check refuses, with a *KeyError, what cannot run or go together.
func (a Agent) Check() error {
	if a.Command != nil && (len(a.Command) == 0 || a.Command[0] == "" || slices.Equal(a.Command, command{"/bin/sh", "-c", ""})) {
		return &KeyError{"command", "has an empty command; write one, or remove the key"}
	}
	if key := a.providerKey(); a.Command != nil && key != "" {
		return &KeyError{key, fmt.Sprintf("has a command, and so takes no %s; remove one or the other", key)}
	}
	for key, names := range map[string][]string{"env": slices.Collect(maps.Keys(a.Env)), "pass_env": a.PassEnv} {
		for _, name := range names {
			if name == "" || strings.ContainsAny(name, "= $\x00") {
				return &KeyError{key, fmt.Sprintf("has %q in %s, which cannot name a variable; give the name alone", name, key)}
			}
		}
	}
	return nil
}

// WithDefaults returns the agent with its unset fields taken from defaults. An agent with a command inherits no
// provider settings, and one provider does not inherit another's model.
func (a Agent) WithDefaults(defaults Agent) Agent {
	a.Host, a.Cwd, a.Worktree = cmp.Or(a.Host, defaults.Host), cmp.Or(a.Cwd, defaults.Cwd), cmp.Or(a.Worktree, defaults.Worktree)
	env := map[string]string{}
	maps.Copy(env, defaults.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return slices.Contains(a.PassEnv, name) })
	maps.Copy(env, a.Env)
	a.Env, a.PassEnv = env, slices.Concat(defaults.PassEnv, a.PassEnv)
	if a.Command == nil && a.providerKey() == "" {
		a.Command = defaults.Command
	}
	if a.Command != nil {
		return a
	}
	a.Provider, a.Prompt = cmp.Or(a.Provider, defaults.Provider), cmp.Or(a.Prompt, defaults.Prompt)
	a.Permissions, a.View = cmp.Or(a.Permissions, defaults.Permissions), cmp.Or(a.View, defaults.View)
	a.OnLimit = cmp.Or(a.OnLimit, defaults.OnLimit)
	if defaults.Provider == "" || strings.EqualFold(a.Provider, defaults.Provider) {
		a.Model, a.Effort = cmp.Or(a.Model, defaults.Model), cmp.Or(a.Effort, defaults.Effort)
	}
	return a
}

// Start returns the session that the agent describes.
func (a Agent) Start() wire.Start {
	start := wire.Start{Provider: a.Provider, Command: a.Command, Cwd: a.Cwd}
	if a.Command == nil {
		start.Options = wire.Options{Model: a.Model, Effort: a.Effort, Permissions: a.Permissions.mode}
		start.OnLimit = a.OnLimit.choice
	}
	if a.Prompt != "" {
		start.Prompt = &wire.Prompt{Text: a.Prompt}
	}
	return start
}

// Want is the route that the agent asks for, if it does.
func (a Agent) Want() wire.Route {
	return map[string]wire.Route{"terminal": wire.Terminal, "chat": wire.Structured}[a.View.word]
}

// Environment returns the agent's variables as NAME=VALUE pairs.
func (a Agent) Environment(lookup func(string) (string, bool)) ([]string, error) {
	var pairs []string
	for _, name := range a.PassEnv {
		if _, given := a.Env[name]; given {
			continue
		}
		value, set := lookup(name)
		if !set {
			return nil, wire.Errorf(wire.CodeEnvMissing, "pass_env names %s, which is not set here; export it first", name)
		}
		pairs = append(pairs, name+"="+value)
	}
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		pairs = append(pairs, name+"="+a.Env[name])
	}
	return pairs, nil
}

// Several reports whether a word stands for any number of hosts: a list with
// commas, a pattern, or a group, whose @ may be left out if config.toml has it.
func (c *Config) Several(word string) bool {
	return strings.ContainsAny(word, ",*?") || strings.HasPrefix(word, "@") || c.Group(word) != nil
}
