package daemon

import (
	"cmp"
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/capability"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/notify"
)

// fleet holds all that the controller knows about hosts. A name is what users type. A remote is a resolved destination
// with its link, which several names may share.
type fleet struct {
	// ctx ends with the controller, and tasks waits for the goroutines that use it.
	ctx   context.Context
	tasks sync.WaitGroup
	store *store

	changed notify.Signal
	unsaved chan struct{}
	saving  sync.Mutex

	// mu also guards the fields of every remote.
	mu       sync.Mutex
	known    map[string]knownHost
	remotes  map[string]*remote
	resolved map[resolveKey]resolution
	// namesRevision increases whenever the known names change.
	namesRevision uint64
	// dirtyNames and dirtyKeys are the entries that have changed since the last save.
	dirtyNames, dirtyKeys map[string]bool
}

// resolveKey holds everything that affects how a name resolves, except the content of the SSH config files.
type resolveKey struct {
	destination, sshConfig string
	settings               hosts.Settings
}

type resolution struct {
	key string
	// edited is the SSH config's modification time when the name was resolved.
	edited time.Time
}

func newFleet(ctx context.Context, store *store, content stored) *fleet {
	f := &fleet{
		ctx: ctx, store: store, unsaved: make(chan struct{}, 1),
		known: content.hosts, remotes: map[string]*remote{}, resolved: map[resolveKey]resolution{},
		dirtyNames: map[string]bool{}, dirtyKeys: map[string]bool{},
	}
	for key, cachedState := range content.seen {
		f.remotes[key] = newRemote(f, key, cachedState)
	}
	f.tasks.Go(f.saveLoop)
	return f
}

func (f *fleet) close() {
	f.tasks.Wait()
	if err := f.save(); err != nil {
		log.Print(err)
	}
	f.store.close()
}

// bind returns the remote that a name resolves to for this caller, and keeps it in use until release is called. The
// last resolution is reused only if the link is up, the SSH config is unchanged and afresh is false.
func (f *fleet) bind(c *caller, name string, named, afresh bool) (r *remote, release func(), err error) {
	if err := f.pinDefaultDistro(c, name); err != nil {
		return nil, nil, err
	}
	f.mu.Lock()
	entry := f.known[name]
	f.mu.Unlock()
	origin, remembered := c.Origin, entry.SSHConfig
	// A host that the command did not name keeps the SSH config that it was last reached with.
	if origin.SSHConfig == "" || !named && entry.Key != "" {
		origin.SSHConfig = remembered
	}
	settings, err := f.settingsOrPairing(c, name, entry.Way)
	if err != nil {
		return nil, nil, err
	}
	asked := resolveKey{destination: cmp.Or(entry.Destination, name), sshConfig: origin.SSHConfig, settings: settings}
	edited := configEdited(origin)

	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.resolved[asked]
	if r = f.remotes[before.key]; afresh || r == nil || r.conn == nil || !before.edited.Equal(edited) {
		f.mu.Unlock()
		host, err := hosts.Resolve(c.ctx, asked.destination, origin, asked.settings)
		f.mu.Lock()
		if err != nil {
			return nil, nil, err
		}
		f.resolved[asked] = resolution{key: host.Key(), edited: edited}
		if r = f.remotes[host.Key()]; r == nil {
			r = newRemote(f, host.Key(), cachedState{})
			// The config now points the name at another destination. Keep the old one's sessions listed, since nothing
			// proves that they have ended.
			if old := f.remotes[entry.Key]; old != nil && origin.SSHConfig == remembered {
				r.inherit(old)
			}
			f.remotes[r.key] = r
		}
		r.host, r.capabilities = host, capability.Own(origin.Env)
	}
	if !c.Incidental || f.isKnown(name) {
		r.candidates[name] = origin.SSHConfig
	}
	if r.conn != nil {
		f.registerNames(r)
	}
	r.callers = append(r.callers, c)
	return r, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		at := slices.Index(r.callers, c)
		r.callers = slices.Delete(r.callers, at, at+1)
		// A first dial continues without its caller, and registers the name if it succeeds.
		if r.ctx.Err() == nil && r.dialling == nil && (r.dials > 0 || !r.running) {
			f.release(r.key)
		}
	}, nil
}

func configEdited(origin hosts.Origin) time.Time {
	info, err := os.Stat(cmp.Or(origin.SSHConfig, filepath.Join(environ.Home(origin.Env), ".ssh", "config")))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// release stops a remote that has no callers and no names, and reports whether it is gone.
func (f *fleet) release(key string) bool {
	r := f.remotes[key]
	if r != nil && (len(r.callers) > 0 || f.named(key)) {
		return false
	}
	if r != nil {
		f.end(r)
	}
	return true
}

func (f *fleet) end(r *remote) {
	r.stop()
	delete(f.remotes, r.key)
	f.dirtyKeys[r.key] = true
	f.saveSoon()
}
