// Package paired keeps the hosts that this machine has joined. They are stored apart from the controller's state file,
// because that is only a cache and a device's key cannot be recovered.
package paired

import (
	"path/filepath"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Prefix and a name are the destination of a paired host.
const Prefix = "paired:"

// Grant is what a host said that this device may do, when it joined. It never changes.
type Grant struct {
	Scope string `json:"scope,omitempty"`
	// Sessions names those that the device is limited to, if it is.
	Sessions []string `json:"sessions,omitempty"`
}

// Joined is a host with its grant.
type Joined struct {
	pairing.Host
	Grant
}

// Store is the file of paired hosts.
type Store struct {
	file statefile.File[map[string]Joined]
}

// In returns the store in the controller's folder.
func In(state string) Store {
	return Store{statefile.File[map[string]Joined]{Path: filepath.Join(state, "paired.json"), Version: 1}}
}

// Joined returns the hosts by name.
func (s Store) Joined() (map[string]Joined, error) { return s.file.Read() }

// All is Joined with only what a dial needs.
func (s Store) All() (map[string]pairing.Host, error) {
	joined, err := s.Joined()
	all := map[string]pairing.Host{}
	for name, host := range joined {
		all[name] = host.Host
	}
	return all, err
}

// Add keeps a host under a name that no other has.
func (s Store) Add(name string, host Joined) error {
	var taken bool
	err := s.file.Change(func(all *map[string]Joined) {
		if *all == nil {
			*all = map[string]Joined{}
		}
		if _, taken = (*all)[name]; !taken {
			(*all)[name] = host
		}
	})
	if err == nil && taken {
		return NameInUse(name)
	}
	return err
}

// SetGrant records what a host that is already kept has granted.
func (s Store) SetGrant(name string, grant Grant) error {
	return s.file.Change(func(all *map[string]Joined) {
		if host, kept := (*all)[name]; kept {
			(*all)[name] = Joined{Host: host.Host, Grant: grant}
		}
	})
}

// Remove destroys the device's key for a host.
func (s Store) Remove(name string) error {
	return s.file.Change(func(all *map[string]Joined) { delete(*all, name) })
}

// CheckName refuses a name that commands could take for something else.
func CheckName(name string) error {
	odd := func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && !strings.ContainsRune("._-", r)
	}
	if strings.EqualFold(name, hosts.Local) || strings.HasPrefix(name, "-") || strings.ContainsFunc(name, odd) {
		return wire.Errorf(wire.CodeUsage, "%q cannot be the name of a host; choose a plain word other than %s", name, hosts.Local)
	}
	return nil
}

// NameInUse refuses a name for a new host.
func NameInUse(name string) error {
	return wire.Errorf(wire.CodeNameInUse, "a host is called %s already; choose another --name, or remove it first with `orca-ctl host rm %[1]s`", name)
}
