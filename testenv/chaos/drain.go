//go:build linux

package chaos

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// drain ends every session without faults, and reports the processes that are left over.
func (r *round) drain(rng *rand.Rand) {
	// A gateway may still be running a command that its client has given up on.
	var ending sync.WaitGroup
	for _, h := range r.hosts {
		old := h.table().with(roleGateway)
		h.Relay.Cut()
		h.Relay.Heal()
		w := r.worker(r.users[0], h, rng)
		ending.Go(func() {
			r.awaitGone(h, func(p process) bool { return slices.ContainsFunc(old, p.is) })
			for _, s := range r.sessions {
				if s.host == h && r.ctx.Err() == nil {
					w.end(s)
				}
			}
		})
	}
	ending.Wait()
	close(r.over)
	watchdog := time.AfterFunc(r.Timeout, func() { r.giveUp("", "a reader does not come to the end") })
	r.reading.Wait()
	watchdog.Stop()
	for _, u := range r.users {
		u.signal(unix.SIGTERM)
	}
	for _, h := range r.hosts {
		r.awaitGone(h, func(process) bool { return true })
	}
}

func (r *round) awaitGone(h *host, meant func(process) bool) {
	var left table
	if until(r.ctx, r.Timeout, func() bool {
		left = slices.DeleteFunc(h.table().ownProcesses(), func(p process) bool { return !meant(p) })
		return len(left) == 0
	}) || r.ctx.Err() != nil {
		return
	}
	for _, p := range left {
		r.history.report(Leftover, p.session, "pid %d is still on %s: %s", p.pid, h.Name, p.command)
	}
}

// end lets a session run its queued prompts, stops it, and reads all its events.
func (w worker) end(s *session) {
	var all *reading
	if !until(w.ctx, w.Timeout, func() bool {
		if _, made, _ := s.known(); !made {
			w.start(s)
			return false
		}
		if last := w.show(s).reported; last.InTurn || last.Verdict == wire.Exited && len(last.Queue) > unknownPrompts(last) {
			w.unblock(s, last)
			return false
		}
		all = &reading{who: auditor, session: s.name, whole: true}
		return w.stop(s).reported.Verdict == wire.Exited && w.readOn(w.user, s, all) == nil
	}) {
		w.giveUp(s.name, "it cannot be brought to its end")
		return
	}
	w.history.change(func() { w.history.readings = append(w.history.readings, all) })
}

// gather collects the evidence from the hosts and laptops.
func (r *round) gather() error {
	var logs []string
	for _, h := range r.hosts {
		notes, err := r.received(h)
		if err != nil {
			return err
		}
		r.history.notes[h.Name] = notes
		holders, _ := filepath.Glob(h.inState("sessions", "*", "holder.log"))
		logs = append(logs, holders...)
	}
	for _, u := range r.users {
		logs = append(logs, u.endpoint().Log())
		if _, err := os.Stat(filepath.Join(u.State, "local")); err == nil {
			r.history.report(WrongHost, "", "%s has run an agent on itself", u.name)
		}
	}
	for _, path := range logs {
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte("\ngoroutine ")) {
			r.history.report(Broken, "", "%s holds a panic:\n%.4000s", path, text)
		}
	}
	return nil
}

// received returns what a host's stand-ins, or else its model API, were told.
func (r *round) received(h *host) (notes []standin.Note, err error) {
	if h.api != nil {
		sessions := map[string]string{}
		for _, c := range r.history.calls {
			sessions[c.prompt] = c.session
		}
		for _, request := range h.api.Requests() {
			for line := range strings.Lines(strings.Join(request.Prompts, "\n")) {
				if order, ok := standin.ParseOrder(line); ok {
					notes = append(notes, standin.Note{Folder: sessions[order.ID], Prompt: order.ID})
				}
			}
		}
		return notes, nil
	}
	text, err := os.ReadFile(filepath.Join(h.HomeOnDisk, standin.Evidence))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(text) {
		var note standin.Note
		if err := json.Unmarshal(line, &note); err != nil {
			return nil, err
		}
		notes = append(notes, note)
	}
	return notes, nil
}
