package daemon

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/paired"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// registerNames adds the names that were used to reach a remote to the known hosts. It is called only once the host has
// answered, so a mistyped name is never stored.
func (f *fleet) registerNames(r *remote) {
	for name, sshConfig := range r.candidates {
		if entry, was := f.known[name]; !was || entry.Key != r.key || entry.SSHConfig != sshConfig {
			f.known[name] = knownHost{Way: entry.Way, SSHConfig: sshConfig, Key: r.key}
			f.nameChanged(name)
			f.release(entry.Key)
		}
	}
	clear(r.candidates)
}

func (f *fleet) nameChanged(name string) {
	f.dirtyNames[name] = true
	f.namesRevision++
	f.saveSoon()
	f.changed.Fire()
}

// named reports whether a known name points to the remote with this key.
func (f *fleet) named(key string) bool {
	for _, entry := range f.known {
		if entry.Key == key {
			return true
		}
	}
	return false
}

func (f *fleet) isKnown(name string) bool {
	_, known := f.known[name]
	return known
}

func (f *fleet) names() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.known))
}

// add registers host names. For a name that is already known, it adds the groups.
func (f *fleet) add(c *caller) error {
	for i, host := range c.Added {
		if host.Destination == host.Name {
			c.Added[i].Destination, host.Destination = "", ""
		}
		if isAlias(host) && (host.Name == hosts.Local || host.Name == "" || strings.ContainsAny(host.Name, "/,*? \t\n") || host.Name[0] == '@' || host.Name[0] == '-') {
			return wire.Errorf(wire.CodeUsage, "%q cannot be the name of a host; choose a plain word other than %s", host.Name, hosts.Local)
		}
	}
	// Resolve a single host now, to catch a typo. For an import that would cost one `ssh -G` per host.
	if len(c.Added) == 1 {
		host := c.Added[0]
		settings, err := f.settingsOrPairing(c, host.Name, host.Way)
		if err == nil {
			_, err = hosts.Resolve(c.ctx, cmp.Or(host.Destination, host.Name), c.Origin, settings)
		}
		if err != nil {
			return err
		}
	}
	if err := f.addAll(c.Added, c.Origin.SSHConfig); err != nil {
		return err
	}
	return f.save()
}

// isAlias reports whether a host has a destination or command other than its name.
func isAlias(host api.Named) bool { return host.Destination != "" || host.Command != "" }

func (f *fleet) addAll(added []api.Named, sshConfig string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, host := range added {
		if old, was := f.known[host.Name]; was && isAlias(host) && (old.Destination != host.Destination || old.Command != host.Command || old.Via != host.Via) {
			return wire.Errorf(wire.CodeNameInUse, "%s already stands for %s; remove it first with `orca-ctl host rm`", host.Name, cmp.Or(old.Command, old.Destination, host.Name))
		}
	}
	for _, host := range added {
		entry, was := f.known[host.Name]
		if !was {
			entry.SSHConfig = sshConfig
		}
		groups := slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Groups, host.Groups))))
		if isAlias(host) {
			entry.Way = host.Way
		}
		entry.Groups = groups
		f.known[host.Name] = entry
		f.nameChanged(host.Name)
	}
	return nil
}

// settings merges a host's table in config.toml with the options that it was added with.
func (f *fleet) settings(c *caller, name string, way api.Way) hosts.Settings {
	f.mu.Lock()
	defer f.mu.Unlock()
	settings := c.Settings[strings.ToLower(name)]
	settings.Command, settings.Via = way.Command, cmp.Or(f.known[way.Via].Destination, way.Via)
	f.inheritWindowsSettings(c, cmp.Or(way.Destination, name), &settings)
	return settings
}

func (f *fleet) settingsOrPairing(c *caller, name string, way api.Way) (settings hosts.Settings, err error) {
	settings = f.settings(c, name, way)
	settings.Paired, err = f.pairing(name, way)
	return settings, err
}

func (f *fleet) pairings() paired.Store { return paired.In(filepath.Dir(f.store.db.Path())) }

// pairing returns the paired host that a name stands for, if it does. The
// name alone is enough, so that a controller with empty state finds it too.
func (f *fleet) pairing(name string, way api.Way) (pairing.Host, error) {
	name, must := strings.CutPrefix(cmp.Or(way.Destination, name), paired.Prefix)
	if !must && isAlias(api.Named{Way: way}) {
		return pairing.Host{}, nil
	}
	all, err := f.pairings().All()
	host, found := all[name]
	if found || !must {
		return host, nil
	}
	return host, cmp.Or(err, wire.Errorf(wire.CodeBadConfig, "this machine has no pairing called %s; forget the host with `orca-ctl host rm %[1]s`, and join it with a new code", name))
}

func (f *fleet) drop(name string) error {
	joined, _ := f.pairings().All()
	_, wasPaired := joined[name]
	if wasPaired {
		if err := f.pairings().Remove(name); err != nil {
			return err
		}
	}
	f.mu.Lock()
	entry, was := f.known[name]
	delete(f.known, name)
	f.nameChanged(name)
	f.release(entry.Key)
	f.mu.Unlock()
	if !was && !wasPaired {
		return wire.Errorf(wire.CodeUsage, "no host %q is known; `orca-ctl host ls` lists those that are", name)
	}
	return f.save()
}

// abandon forgets every remote and name that uses r's state folder, so that no reconnect deploys the agent again after
// an uninstall.
func (f *fleet) abandon(r *remote) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range f.remotes {
		if other != r && (r.Registry == "" || other.Registry != r.Registry) {
			continue
		}
		for name, entry := range f.known {
			if entry.Key == other.key {
				delete(f.known, name)
				f.nameChanged(name)
			}
		}
		f.end(other)
	}
}

// focus tells every watcher of a session's host to show that session.
func (f *fleet) focus(target api.Target) {
	f.mu.Lock()
	r := f.remotes[f.known[target.Host].Key]
	f.mu.Unlock()
	if r != nil {
		r.update(func() { r.focus = &api.Focus{Session: target.Session, Time: time.Now()} })
	}
}
