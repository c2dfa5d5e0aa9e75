package daemon

import (
	"encoding/json"
	"log"
	"maps"
	"time"
)

const (
	// saveEvery bounds how often a stream of changes is written to the store.
	saveEvery = 100 * time.Millisecond
	// saveBackoff is the pause after a save as a multiple of its duration, so that saving a large, busy host takes at
	// most a tenth of the time.
	saveBackoff = 10
	// stateCheckEvery is how often the controller checks that its state file still exists.
	stateCheckEvery = 2 * time.Second
)

// quitOnceLost ends a controller whose state has been deleted, since no command may be able to reach it any more.
func (f *fleet) quitOnceLost(quit func()) {
	for tick := time.Tick(stateCheckEvery); !f.store.lost(); {
		select {
		case <-tick:
		case <-f.ctx.Done():
			return
		}
	}
	quit()
}

func (f *fleet) saveSoon() {
	select {
	case f.unsaved <- struct{}{}:
	default:
	}
}

func (f *fleet) saveLoop() {
	for {
		select {
		case <-f.unsaved:
		case <-f.ctx.Done():
			return
		}
		began := time.Now()
		if err := f.save(); err != nil {
			log.Print("save the controller's state: ", err)
		}
		select {
		case <-time.After(max(saveEvery, saveBackoff*time.Since(began))):
		case <-f.ctx.Done():
		}
	}
}

func (f *fleet) save() error {
	f.saving.Lock()
	defer f.saving.Unlock()
	f.mu.Lock()
	names, seen, states := changes{}, changes{}, map[string]cachedState{}
	for name := range f.dirtyNames {
		if names[name] = nil; f.isKnown(name) {
			names[name], _ = json.Marshal(f.known[name])
		}
	}
	for key := range f.dirtyKeys {
		if seen[key] = nil; f.named(key) && f.remotes[key] != nil {
			m := f.remotes[key].cachedState
			m.Sessions, m.Orphans, m.Unsettled = maps.Clone(m.Sessions), maps.Clone(m.Orphans), maps.Clone(m.Unsettled)
			states[key] = m
		}
	}
	clear(f.dirtyNames)
	clear(f.dirtyKeys)
	f.mu.Unlock()
	if len(names)+len(seen) == 0 {
		return nil
	}
	// Encode outside the mutex: a large host takes long, and would block all the others.
	maps.Copy(seen, changesOf(states))
	err := f.store.write(names, seen)
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		for name := range names {
			f.dirtyNames[name] = true
		}
		for key := range seen {
			f.dirtyKeys[key] = true
		}
	}
	return err
}
