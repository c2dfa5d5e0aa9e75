// Package config reads config.toml and says where orca-ctl keeps its files.
package config

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/route"
	"orca-ctl.invalid/orca-ctl/controller/internal/tomlfile"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Config is config.toml. Every key is optional, and the names in its tables are in lower case.
type Config struct {
	Paths Paths `toml:"-"`

	Version    tomlfile.Version `toml:"version"`
	Structured bool             `toml:"structured"`
	View       view             `toml:"view"`
	// DetachKey leaves a terminal session, as in "ctrl-]".
	DetachKey         string `toml:"detach_key"`
	TerminalHistoryMB int64  `toml:"terminal_history_mb"`
	JournalMB         uint32 `toml:"journal_mb"`
	// KeepDays is how long an ended session stays; zero means for ever.
	KeepDays *uint16 `toml:"keep_days"`
	Defaults
	Panel
	Hosts  map[string]Host     `toml:"hosts"`
	Groups map[string][]string `toml:"groups"`
	Quick  map[string]Agent    `toml:"quick"`
}

// Defaults are what a new session gets, at the top of the file or for one host.
type Defaults struct {
	Provider    string              `toml:"provider"`
	Permissions permissions         `toml:"permissions"`
	OnLimit     onLimit             `toml:"on_limit"`
	Checkpoints *bool               `toml:"checkpoints"`
	Cwd         string              `toml:"cwd"`
	Providers   map[string]Provider `toml:"providers"`
}

// Host holds the settings for one host.
type Host struct {
	Defaults
	StateDir  string `toml:"state_dir"`
	SystemSSH bool   `toml:"system_ssh"`
}

// Provider holds the settings for one provider.
type Provider struct {
	Path   string   `toml:"path"`
	Args   []string `toml:"args"`
	Root   string   `toml:"root"`
	ACP    bool     `toml:"acp"`
	Model  string   `toml:"model"`
	Effort string   `toml:"effort"`
}

type view struct{ word string }

func (v *view) UnmarshalText(text []byte) error {
	return tomlfile.OneOf(&v.word, text, "chat", "terminal")
}

type permissions struct{ mode wire.Permissions }

func (p *permissions) UnmarshalText(text []byte) error {
	return tomlfile.OneOf(&p.mode, text, wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull)
}

type onLimit struct{ choice wire.OnLimit }

func (o *onLimit) UnmarshalText(text []byte) error {
	return tomlfile.OneOf(&o.choice, text, wire.OnLimitQueue, wire.OnLimitContinue, wire.OnLimitHold)
}

// Load reads the file, if there is one.
func Load(paths Paths) (*Config, error) {
	config := &Config{Paths: paths, Structured: true, DetachKey: "ctrl-]"}
	text, err := os.ReadFile(paths.File)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err != nil {
		return nil, wire.Errorf(wire.CodeBadConfig, "%v", err)
	}
	file, err := tomlfile.Decode(paths.File, text, config)
	if err != nil {
		return nil, err
	}
	for name, agent := range config.Quick {
		if wrong, is := errors.AsType[*KeyError](agent.Check()); is {
			return nil, file.MistakeIn("quick."+name, 0, wrong.Key, "the quick command %s %v", name, wrong)
		}
	}
	mistakes := []error{lowerKeys(file, "quick", config.Quick), lowerKeys(file, "groups", config.Groups), lowerKeys(file, "providers", config.Providers)}
	for name, host := range config.Hosts {
		mistakes = append(mistakes, lowerKeys(file, "hosts."+name+".providers", host.Providers))
	}
	return config, cmp.Or(append(mistakes, lowerKeys(file, "hosts", config.Hosts))...)
}

// Group returns the members of a group, or nil.
func (c *Config) Group(name string) []string { return c.Groups[strings.ToLower(name)] }

// Launch returns the user's part of how a session runs on a host.
func (c *Config) Launch(host string) *wire.Launch {
	launch := &wire.Launch{Programs: c.Programs(host), Notify: c.Notify.HostCommand}
	launch.OnLimit = cmp.Or(c.host(host).OnLimit, c.OnLimit).choice
	launch.NoCheckpoints = !*cmp.Or(c.host(host).Checkpoints, c.Checkpoints, new(true))
	launch.Terminal.History = c.TerminalHistoryMB << 20
	launch.Journal = int64(c.JournalMB) << 20
	if c.KeepDays != nil {
		launch.KeepDays = cmp.Or(int(*c.KeepDays), -1)
	}
	return launch
}

// Preference returns the user's part of the routing decision.
func (c *Config) Preference(want wire.Route) route.Preference {
	return route.Preference{Off: !c.Structured, TerminalView: c.View.word == "terminal", Want: want}
}

// Settings returns what dialling needs to know, by the host's name in lower case.
func (c *Config) Settings() map[string]hosts.Settings {
	settings := make(map[string]hosts.Settings, len(c.Hosts))
	for name, host := range c.Hosts {
		settings[name] = hosts.Settings{StateDir: host.StateDir, SystemSSH: host.SystemSSH}
	}
	return settings
}

// Complete fills in what a start on this host leaves open.
func (c *Config) Complete(host string, start *wire.Start) {
	if len(start.Command) > 0 {
		start.Provider = wire.ProviderTerminal
	}
	if start.Fork != "" {
		return // A fork inherits its parent's settings.
	}
	own := c.host(host)
	start.Provider = strings.ToLower(cmp.Or(start.Provider, own.Provider, c.Provider, providers.Default()))
	if start.Adopt == "" {
		start.Cwd = cmp.Or(start.Cwd, c.Folder(host))
	}
	if start.Provider == wire.ProviderTerminal {
		return
	}
	provider, options := c.providers(host)[start.Provider], &start.Options
	options.Model = cmp.Or(options.Model, provider.Model)
	options.Effort = cmp.Or(options.Effort, provider.Effort)
	options.Permissions = cmp.Or(options.Permissions, own.Permissions.mode, c.Permissions.mode, wire.PermitAsk)
}

// Folder is where work on a host happens unless a command says otherwise. It is empty for the host's own default.
func (c *Config) Folder(host string) string { return cmp.Or(c.host(host).Cwd, c.Cwd) }

// Programs returns the provider settings that a host needs.
func (c *Config) Programs(host string) map[string]wire.Program {
	programs := map[string]wire.Program{}
	for name, p := range c.providers(host) {
		programs[name] = wire.Program{Path: p.Path, Args: p.Args, Root: p.Root, ACP: p.ACP}
	}
	return programs
}

func (c *Config) host(name string) Host {
	return c.Hosts[strings.ToLower(name)]
}

// providers lays a host's provider settings over the general ones, key by key.
func (c *Config) providers(host string) map[string]Provider {
	merged := map[string]Provider{}
	maps.Copy(merged, c.Providers)
	for name, own := range c.host(host).Providers {
		general := merged[name]
		if own.Args == nil {
			own.Args = general.Args
		}
		merged[name] = Provider{
			Path: cmp.Or(own.Path, general.Path), Args: own.Args, Root: cmp.Or(own.Root, general.Root), ACP: own.ACP || general.ACP,
			Model: cmp.Or(own.Model, general.Model), Effort: cmp.Or(own.Effort, general.Effort),
		}
	}
	return merged
}

// lowerKeys puts a table's names in lower case, unless two would become one.
func lowerKeys[V any](file tomlfile.File, table string, entries map[string]V) error {
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		lower := strings.ToLower(name)
		if _, taken := entries[lower]; taken && lower != name {
			return file.Mistake(table+"."+name, 1, "%s.%s is given twice, in different letter case; remove one", table, name)
		}
		value := entries[name]
		delete(entries, name)
		entries[lower] = value
	}
	return nil
}
