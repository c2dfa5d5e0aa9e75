package serve

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"orca-ctl.invalid/orca-ctl/controller/internal/share"
	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/pairing"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Store is the folder that the server shares with the `pair` commands. Apart
// from the host's own key, it holds nothing that would let anyone in.
type Store string

// In returns the store in the controller's folder.
func In(state string) Store { return Store(filepath.Join(state, "serve")) }

// State lists who may log in, and where the server listens.
type State struct {
	Devices []Device `json:"devices"`
	// Offers are the unused pairing codes, each with the device that it will become.
	Offers []Device `json:"offers"`
	Reach  Reach    `json:"reach"`
}

// Reach holds the addresses that the server was last started with.
type Reach struct {
	Listen string      `json:"listen,omitempty"`
	Relay  pairing.Way `json:"relay,omitzero"`
}

// Device is a key, and what it may do.
type Device struct {
	ID    string      `json:"id"`
	Name  string      `json:"name,omitempty"`
	Scope share.Scope `json:"scope"`
	// Sessions are those that it is limited to. With none, it has all.
	Sessions []Session `json:"sessions,omitempty"`
	// Key is the fingerprint of its public key, or the hash of a browser's secrets.
	Key      string    `json:"key"`
	Joined   time.Time `json:"joined,omitzero"`
	LastUsed time.Time `json:"lastUsed,omitzero"`
	// Expires ends an offer.
	Expires time.Time `json:"expires,omitzero"`
}

// Session is a session as it was named when it was offered. Only the id counts.
type Session struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Host is set for a browser, which reaches many.
	Host string `json:"host,omitempty"`
}

// Label is the device as journals and logs name it.
func (d Device) Label() string {
	if d.Name == "" {
		return d.ID
	}
	return d.Name + " (" + d.ID + ")"
}

// SessionNames names the sessions that the device is limited to.
func (d Device) SessionNames() (names []string) {
	for _, session := range d.Sessions {
		names = append(names, session.Name)
	}
	return names
}

// Grant is what the device may do.
func (d Device) Grant() share.Grant {
	grant := share.Grant{Device: d.Label(), Browser: d.IsBrowser(), Scope: d.Scope}
	for _, session := range d.Sessions {
		grant.Sessions, grant.Hosts = append(grant.Sessions, session.ID), append(grant.Hosts, session.Host)
	}
	return grant
}

func withKey(list []Device, fingerprint string) int {
	return slices.IndexFunc(list, func(d Device) bool { return d.Key == fingerprint })
}

func (b *State) dropExpired() {
	b.Offers = slices.DeleteFunc(b.Offers, func(offer Device) bool { return !time.Now().Before(offer.Expires) })
}

// accept turns the offer at this index into a device, which gets the name unless the offer has one.
func (b *State) accept(at int, id, key, name string) Device {
	device := b.Offers[at]
	device.ID, device.Key, device.Name, device.Joined, device.Expires = id, key, cmp.Or(device.Name, name), now(), time.Time{}
	b.Offers, b.Devices = slices.Delete(b.Offers, at, at+1), append(b.Devices, device)
	return device
}

func (b *State) remove(device Device) {
	is := func(d Device) bool { return d.Key == device.Key }
	b.Devices, b.Offers = slices.DeleteFunc(b.Devices, is), slices.DeleteFunc(b.Offers, is)
}

func (s Store) path(name string) string { return filepath.Join(string(s), name) }

func (s Store) file() statefile.File[State] {
	return statefile.File[State]{Path: s.path("devices.json"), Version: 1}
}

// Read returns the state, without the offers that have expired.
func (s Store) Read() (State, error) {
	state, err := s.file().Read()
	state.dropExpired()
	return state, err
}

// change is atomic among all processes. An edit that fails must leave the state unchanged.
func (s Store) change(edit func(*State) error) (refusal error) {
	err := s.file().Change(func(state *State) {
		state.dropExpired()
		refusal = edit(state)
	})
	return errors.Join(err, refusal)
}

// HostKey returns the host's key, which is made on first use.
func (s Store) HostKey() (ssh.Signer, error) {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return nil, err
	}
	path := s.path("host_key")
	lock, err := lockfile.Take(path + ".lock")
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = writeHostKey(path)
	}
	if err != nil {
		return nil, err
	}
	key, err := ssh.ParsePrivateKey(text)
	if err != nil || key.PublicKey().Type() != ssh.KeyAlgoED25519 {
		return nil, wire.Errorf(wire.CodeBadConfig, "%s is not an Ed25519 key without a passphrase; restore it, or remove it and pair every device again", path)
	}
	return key, nil
}

func writeHostKey(path string) ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "orca-ctl serve")
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(pem.Encode(file, block), file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(block), os.Rename(file.Name(), path)
}

// Offer makes a code for the device described, and gives it with the offer as it is listed.
func (s Store) Offer(way pairing.Way, offer Device, ttl time.Duration) (pairing.Code, Device, error) {
	hostKey, err := s.HostKey()
	if err != nil {
		return pairing.Code{}, offer, err
	}
	code := pairing.NewCode(way, hostKey.PublicKey())
	key := code.Signer().PublicKey()
	offer.ID, offer.Key, offer.Expires = pairing.ID(key), ssh.FingerprintSHA256(key), time.Now().Add(ttl).UTC()
	return code, offer, s.change(func(state *State) error {
		state.Offers = append(state.Offers, offer)
		return nil
	})
}

var errNoOffer = errors.New("the code has been used, revoked, or has expired")

// enrol turns the offer with this fingerprint into a device, once.
func (s Store) enrol(offer string, key ssh.PublicKey, name string) (device Device, err error) {
	err = s.change(func(state *State) error {
		at, fingerprint := withKey(state.Offers, offer), ssh.FingerprintSHA256(key)
		if at < 0 {
			return errNoOffer
		}
		if withKey(state.Offers, fingerprint) >= 0 || slices.ContainsFunc(state.Devices, func(d Device) bool { return d.ID == pairing.ID(key) }) {
			return errors.New("the key is in use")
		}
		device = state.accept(at, pairing.ID(key), fingerprint, name)
		return nil
	})
	return device, err
}

func now() time.Time { return time.Now().UTC().Truncate(time.Second) }

// recordUse records that these devices are in use now.
func (s Store) recordUse(ids ...string) error {
	return s.change(func(state *State) error {
		for i, device := range state.Devices {
			if slices.Contains(ids, device.ID) {
				state.Devices[i].LastUsed = now()
			}
		}
		return nil
	})
}

// Revoke removes the device or offer with this id, start of an id, or name. It
// returns once the server has cut the device's connections.
func (s Store) Revoke(ctx context.Context, word string) (revoked Device, err error) {
	err = s.change(func(state *State) error {
		all := slices.Concat(state.Devices, state.Offers)
		// A device chooses its own name, and must not be able to hide another's id behind it.
		found := slices.DeleteFunc(slices.Clone(all), func(d Device) bool { return !strings.EqualFold(d.ID, word) })
		if len(found) == 0 && word != "" {
			found = slices.DeleteFunc(all, func(d Device) bool {
				return !strings.EqualFold(d.Name, word) && !strings.HasPrefix(d.ID, strings.ToLower(word))
			})
		}
		if len(found) == 0 {
			return wire.Errorf(wire.CodeSelectorNotFound, "no device or open code is called %q; `orca-ctl pair ls` lists them", word)
		}
		// An unused code of the same name must not make revoking a device ambiguous.
		if devices := slices.DeleteFunc(slices.Clone(found), func(d Device) bool { return d.Joined.IsZero() }); len(devices) == 1 && strings.EqualFold(devices[0].Name, word) {
			found = devices
		}
		if len(found) > 1 {
			return wire.Errorf(wire.CodeAmbiguous, "%q could be %s or %s; give the id", word, found[0].Label(), found[1].Label())
		}
		revoked = found[0]
		state.remove(revoked)
		return nil
	})
	if err != nil {
		return revoked, err
	}
	if !await(ctx, disconnectTimeout, func() bool { return !s.Connected(revoked) }) {
		return revoked, wire.Errorf(wire.CodeTimeout, "%s is revoked, but `orca-ctl %s` has not cut its connection yet; restart that", revoked.Label(), revoked.Role())
	}
	_ = os.Remove(s.presence(revoked.ID))
	return revoked, nil
}

// presence is the lock that is held while a device is connected.
func (s Store) presence(id string) string { return s.path("device-" + id + ".lock") }

// Connected reports whether the device has a connection now.
func (s Store) Connected(d Device) bool { return lockfile.Held(s.presence(d.ID)) }

func await(ctx context.Context, timeout time.Duration, done func() bool) bool {
	for began := time.Now(); !done(); time.Sleep(lockPoll) {
		if ctx.Err() != nil || time.Since(began) >= timeout {
			return false
		}
	}
	return true
}
