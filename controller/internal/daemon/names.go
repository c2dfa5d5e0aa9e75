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

// adopt makes the names known that a peer has answered to. A mistyped one never is.
func (f *fleet) adopt(p *peer) {
	for name, sshConfig := range p.candidates {
		if entry, was := f.known[name]; !was || entry.Key != p.key || entry.SSHConfig != sshConfig {
			f.known[name] = knownHost{Way: entry.Way, SSHConfig: sshConfig, Key: p.key}
			f.nameChanged(name)
			f.release(entry.Key)
		}
	}
	clear(p.candidates)
}

func (f *fleet) nameChanged(name string) {
	f.dirtyNames[name] = true
	f.naming++
	f.saveSoon()
	f.changed.Fire()
}

// named reports whether a known name leads to the peer with this key.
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

// add makes names known. For one that is, it adds the groups.
func (f *fleet) add(c *caller) error {
	for i, host := range c.Added {
		if host.Destination == host.Name {
			c.Added[i].Destination, host.Destination = "", ""
		}
		if hasWay(host) && (host.Name == hosts.Local || host.Name == "" || strings.ContainsAny(host.Name, "/,*? \t\n") || host.Name[0] == '@' || host.Name[0] == '-') {
			return wire.Errorf(wire.CodeUsage, "%q cannot be the name of a host; choose a plain word other than %s", host.Name, hosts.Local)
		}
	}
	// One host is looked at now, to catch a slip. An import would cost an `ssh -G` for each.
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

// hasWay reports whether a name is to stand for more than itself.
func hasWay(host api.Named) bool { return host.Destination != "" || host.Command != "" }

func (f *fleet) addAll(added []api.Named, sshConfig string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, host := range added {
		if old, was := f.known[host.Name]; was && hasWay(host) && (old.Destination != host.Destination || old.Command != host.Command || old.Via != host.Via) {
			return wire.Errorf(wire.CodeNameInUse, "%s already stands for %s; remove it first with `orca-ctl host rm`", host.Name, cmp.Or(old.Command, old.Destination, host.Name))
		}
	}
	for _, host := range added {
		entry, was := f.known[host.Name]
		if !was {
			entry.SSHConfig = sshConfig
		}
		groups := slices.Compact(slices.Sorted(slices.Values(slices.Concat(entry.Groups, host.Groups))))
		if hasWay(host) {
			entry.Way = host.Way
		}
		entry.Groups = groups
		f.known[host.Name] = entry
		f.nameChanged(host.Name)
	}
	return nil
}

// settings joins what config.toml says of a host with how it was added.
func (f *fleet) settings(c *caller, name string, way api.Way) hosts.Settings {
	f.mu.Lock()
	defer f.mu.Unlock()
	settings := c.Settings[strings.ToLower(name)]
	settings.Command, settings.Via = way.Command, cmp.Or(f.known[way.Via].Destination, way.Via)
	f.joinWindows(c, cmp.Or(way.Destination, name), &settings)
	return settings
}

func (f *fleet) settingsOrPairing(c *caller, name string, way api.Way) (settings hosts.Settings, err error) {
	settings = f.settings(c, name, way)
	settings.Paired, err = f.pairing(name, way)
	return settings, err
}

func (f *fleet) pairings() paired.Store { return paired.In(filepath.Dir(f.store.db.Path())) }

// pairing gives the paired host that a name stands for, if it does. The
// name alone is enough, so that a controller with empty state finds it too.
func (f *fleet) pairing(name string, way api.Way) (pairing.Host, error) {
	name, must := strings.CutPrefix(cmp.Or(way.Destination, name), paired.Prefix)
	if !must && hasWay(api.Named{Way: way}) {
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

// abandon forgets every peer and name that leads to p's state folder, so that
// no reconnect puts the agent back on a host that was cleaned.
func (f *fleet) abandon(p *peer) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, other := range f.peers {
		if other != p && (p.Registry == "" || other.Registry != p.Registry) {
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
	p := f.peers[f.known[target.Host].Key]
	f.mu.Unlock()
	if p != nil {
		p.update(func() { p.focus = &api.Focus{Session: target.Session, Time: time.Now()} })
	}
}
