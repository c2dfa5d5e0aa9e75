//go:build linux

package chaos

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A History is all that clients were told in one round, and the evidence to judge that by.
type History struct {
	began time.Time

	mu       sync.Mutex
	calls    []call
	orders   map[string]standin.Order
	readings []*reading
	// homes gives the host that each session was meant for.
	homes map[string]string

	// notes are what the providers or the model API received, by host.
	notes map[string][]standin.Note
	// receipts is set if a prompt's receipt implies that there is a note of it. A real provider may send a receipt and
	// die before it calls the model.
	receipts bool
	// found holds the violations that were seen directly, such as a leftover process or a wait that timed out.
	found []Violation
}

// A call is something that a client asked, or a fault.
type call struct {
	began, ended time.Duration
	who          string
	op           wire.Op // Empty for a fault.
	host         string
	session      string
	// prompt is the id of the order that it carried, or whose request it answered.
	prompt string
	detail string

	err      error
	reported wire.Session
	delivery wire.State
	// before and after are the host's processes around the call.
	before, after table
}

// A reading is all the events that one reader got of one session.
type reading struct {
	who, session string
	events       []wire.Event
	// whole is set if the reader kept reading until the session had ended for good.
	whole bool
}

func (h *History) now() time.Duration { return time.Since(h.began) }

func (h *History) change(edit func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	edit()
}

func (h *History) add(c call) { h.change(func() { h.calls = append(h.calls, c) }) }

func (h *History) report(rule Rule, session, format string, args ...any) {
	h.change(func() { h.found = append(h.found, Violation{rule, session, fmt.Sprintf(format, args...)}) })
}

func (c call) String() string {
	text := fmt.Sprintf("%8.3f %8.3f %s %s %s/%s %s %s", c.began.Seconds(), c.ended.Seconds(), c.who, c.op, c.host, c.session, c.prompt, c.detail)
	text = strings.TrimRight(text, " /")
	if s := c.reported; s.ID != "" {
		text += fmt.Sprintf(" → %s, run %d, %s (%s)", s.Verdict, s.Fence, s.Activity, s.Evidence)
	}
	if c.delivery != "" {
		text += " → " + string(c.delivery)
	}
	if c.err != nil {
		text += fmt.Sprintf(" → %s: %v", wire.CodeOf(c.err), c.err)
	}
	return text
}

// Print writes the faults, and what concerns a session, or every session if that is empty.
func (h *History) Print(w io.Writer, session string) {
	concerns := func(name string) bool { return session == "" || name == session }
	for _, c := range h.calls {
		if concerns(c.session) || c.op == "" && (c.host == "" || c.host == h.homes[session] || h.homes[session] == anyHost) {
			fmt.Fprintln(w, c)
		}
	}
	for host, notes := range h.notes {
		for _, note := range notes {
			if concerns(note.Folder) {
				fmt.Fprintf(w, "received on %s: %+v\n", host, note)
			}
		}
	}
	for _, r := range h.readings {
		if r.who != auditor || !concerns(r.session) {
			continue
		}
		for _, e := range r.events {
			fmt.Fprintf(w, "%8.3f %s event %d: %s %s %s %s %s\n", e.Time.Sub(h.began).Seconds(), r.session, e.Seq, e.Kind, e.ID, e.State, e.Text, e.Reason)
		}
	}
}

// Counts returns the numbers of sessions, calls, prompts and events that were checked.
func (h *History) Counts() map[string]int {
	counts := map[string]int{"sessions": len(h.homes)}
	for _, c := range h.calls {
		if c.op != "" {
			counts["calls"]++
		}
		if c.reported.Verdict != "" {
			counts["verdicts "+string(c.reported.Verdict)]++
		}
		if c.err != nil {
			counts["errors "+string(wire.CodeOf(c.err))]++
		}
	}
	for _, state := range h.finalStates() {
		counts["prompts "+string(state)]++
	}
	for _, r := range h.readings {
		counts["events read"] += len(r.events)
	}
	return counts
}
