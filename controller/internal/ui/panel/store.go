package panel

import (
	"maps"
	"path/filepath"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/statefile"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/chat"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
)

const stateVersion = 1

// state is what outlasts a panel.
type state struct {
	Place place `json:"place"`
	// Choices are the last for a new session, by host.
	Choices map[string]manage.Choices `json:"choices,omitempty"`
	// Drafts are by session id.
	Drafts map[string]draft `json:"drafts,omitempty"`
}

// place is where the panel was left.
type place struct {
	View string `json:"view,omitempty"`
	// Selected is the key of a row of the fleet, and Closed the id of the tab that was closed last.
	Selected   string `json:"selected,omitempty"`
	Closed     string `json:"closed,omitempty"`
	Group      string `json:"group,omitempty"`
	Filter     string `json:"filter,omitempty"`
	ShowClosed bool   `json:"showClosed,omitempty"`
	// Host is where a session was started last.
	Host string `json:"host,omitempty"`
}

type draft struct {
	chat.Draft
	// For names the session for people.
	For     string    `json:"for"`
	Changed time.Time `json:"changed"`
}

// store writes only what this panel has changed, so that two panels keep each other's drafts.
type store struct {
	file statefile.File[state]
	// now belongs to the loop.
	now  state
	wake chan struct{}

	mu      sync.Mutex
	changed state
	dirty   bool
}

func blankState() state {
	return state{Choices: map[string]manage.Choices{}, Drafts: map[string]draft{}}
}

// openStore gives a store that works, if only in memory, with any error.
func openStore(folder string) (*store, error) {
	s := &store{
		file: statefile.File[state]{Path: filepath.Join(folder, "panel.json"), Version: stateVersion},
		now:  blankState(), changed: blankState(), wake: make(chan struct{}, 1),
	}
	saved, err := s.file.Read()
	s.now.take(saved)
	s.changed.Place = saved.Place
	return s, err
}

func (s *state) take(changed state) {
	s.Place = changed.Place
	maps.Copy(s.Choices, changed.Choices)
	maps.Copy(s.Drafts, changed.Drafts)
}

func (s *store) change(apply func(*state)) {
	apply(&s.now)
	s.mu.Lock()
	defer s.mu.Unlock()
	apply(&s.changed)
	s.dirty = true
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// keep writes changes until the loop ends, and warns of the first failure.
func (s *store) keep(l *loop.Loop, warn func(string)) {
	for warned := false; ; {
		select {
		case <-s.wake:
		case <-l.Context().Done():
			return
		}
		pause(l.Context(), saveDelay)
		if err := s.flush(); err != nil && !warned {
			warned = true
			l.Tell(func() { warn("Drafts cannot be saved, and are printed when you quit: " + err.Error()) })
		}
	}
}

// flush keeps the changes for another try if it fails.
func (s *store) flush() error {
	s.mu.Lock()
	changed, dirty := s.changed, s.dirty
	s.changed, s.dirty = blankState(), false
	s.changed.Place = changed.Place
	s.mu.Unlock()
	if !dirty {
		return nil
	}
	err := s.file.Change(func(saved *state) {
		merged := blankState()
		merged.take(*saved)
		merged.take(changed)
		maps.DeleteFunc(merged.Drafts, func(_ string, d draft) bool { return d.Same(chat.Draft{}) || time.Since(d.Changed) > draftLifetime })
		*saved = merged
	})
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		changed.take(s.changed)
		s.changed, s.dirty = changed, true
	}
	return err
}

func (s *store) unsaved() map[string]draft {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.changed.Drafts)
}
