// Package manifest reads the files that `up` and `down` take.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/tomlfile"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Manifest is a set of agents that are started and stopped together.
type Manifest struct {
	Version tomlfile.Version `toml:"version"`
	// Name marks the sessions that are the manifest's. By default it is the file's
	// with its folder's, so that one project's agents.toml does not stop another's agents.
	Name     string       `toml:"name"`
	Runtime  string       `toml:"runtime"`
	Defaults config.Agent `toml:"defaults"`
	// Agents have the defaults filled in once Load returns.
	Agents []Agent `toml:"agents"`
}

// Agent is one entry.
type Agent struct {
	Name string `toml:"name"`
	config.Agent
}

// Load reads and checks a whole manifest, for a user with these settings.
func Load(path string, settings *config.Config) (*Manifest, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, wire.Errorf(wire.CodeFileNotFound, "read the manifest: %v", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	m := new(Manifest)
	file, err := tomlfile.Decode(path, text, m)
	if err != nil {
		return nil, err
	}
	m.Name = cmp.Or(m.Name, filepath.Base(dir)+"/"+strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	if err := (&wire.Call{Start: &wire.Start{Owner: m.Owner()}}).Check(); err != nil {
		return nil, file.Mistake("name", 0, "%v", err)
	}
	m.Runtime = strings.ToLower(cmp.Or(m.Runtime, "orca"))
	if err := runtimes.Check(m.Runtime); err != nil {
		return nil, file.Mistake("runtime", 0, "%v", err)
	}
	if len(m.Agents) == 0 {
		return nil, file.Mistake("agents", 0, "there are no agents; add an [[agents]] table with a name")
	}
	if wrong := check(m.Defaults, m.Agents[0].WithDefaults(m.Defaults).Host, settings); wrong != nil {
		return nil, file.MistakeIn("defaults", 0, wrong.Key, "[defaults] %s", wrong.Text)
	}
	taken := map[[2]string]bool{}
	for i := range m.Agents {
		agent := &m.Agents[i]
		if wrong := check(agent.Agent, agent.WithDefaults(m.Defaults).Host, settings); wrong != nil {
			return nil, file.MistakeIn("agents", i, wrong.Key, "this agent %s", wrong.Text)
		}
		agent.complete(m.Defaults, dir)
		place := [2]string{agent.Host, agent.Name}
		if agent.Name == "" {
			return nil, file.Mistake("agents", i, "this agent has no name; give it one")
		}
		if taken[place] {
			return nil, file.MistakeIn("agents", i, "name", "the name %q is used twice on %s; rename one", agent.Name, agent.Host)
		}
		for key, start := range map[string]wire.Start{"name": {Name: agent.Name}, "prompt": agent.Start()} {
			if err := (&wire.Call{Start: &start}).Check(); err != nil {
				return nil, file.MistakeIn("agents", i, key, "%v", err)
			}
		}
		taken[place] = true
	}
	return m, nil
}

// Owner is what the manifest's sessions are marked with.
func (m *Manifest) Owner() string { return "manifest:" + m.Name }

// check validates one table, whose agent runs on host.
func check(agent config.Agent, host string, settings *config.Config) *config.KeyError {
	if wrong, is := errors.AsType[*config.KeyError](agent.Check()); is {
		return wrong
	}
	if settings.Several(agent.Host) {
		return &config.KeyError{Key: "host", Text: fmt.Sprintf("has the host %q, which may be several; write an agent for each", agent.Host)}
	}
	if agent.Provider != "" && !settings.HasProvider(cmp.Or(host, hosts.Local), agent.Provider) {
		return &config.KeyError{Key: "provider", Text: fmt.Sprintf("has the unknown provider %q; use one of %s, or add it to config.toml with acp = true",
			agent.Provider, strings.Join(providers.Names(), ", "))}
	}
	return nil
}

func (a *Agent) complete(defaults config.Agent, dir string) {
	a.Agent = a.WithDefaults(defaults)
	a.Host = cmp.Or(a.Host, hosts.Local)
	// So that a manifest means the same from whichever folder it is run.
	if a.Host == hosts.Local && !filepath.IsAbs(a.Cwd) && !strings.HasPrefix(a.Cwd, "~") {
		a.Cwd = filepath.Join(dir, a.Cwd)
	}
}
