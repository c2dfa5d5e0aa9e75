//go:build linux

package chaos

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// A Rule names what must never happen.
type Rule string

// The rules.
const (
	Twice        Rule = "twice"         // a prompt, answer or start took effect twice
	Lost         Rule = "lost"          // an acknowledged prompt never arrived, and its state does not say so
	FalseRefusal Rule = "false-refusal" // a prompt was refused or rejected, and took effect
	FalseExited  Rule = "false-exited"
	FalseLive    Rule = "false-live"
	TwoProviders Rule = "two-providers"
	WrongHost    Rule = "wrong-host"
	Missing      Rule = "missing-event"
	Repeated     Rule = "repeated-event"
	Reordered    Rule = "reordered-event"
	Leftover     Rule = "leftover"
	LostWork     Rule = "lost-work"   // a commit or a file was destroyed without --force
	HalfMade     Rule = "half-made"   // a session ran in a folder that was gone or incomplete, or a landing left one so
	NotHeld      Rule = "not-held"    // a held prompt was sent or forgotten
	TornRewind   Rule = "torn-rewind" // a rewind is neither whole nor absent
	Stuck        Rule = "stuck"       // a call or a host never came back
	Broken       Rule = "broken"      // a panic, a damaged file, or an event that differs between readers
)

// A Violation is one breach of a rule.
type Violation struct {
	Rule    Rule
	Session string
	Text    string
}

func (v Violation) String() string { return fmt.Sprintf("%s: %s: %s", v.Rule, v.Session, v.Text) }

// auditor names the reader that reads each session once more, after the round has ended.
const auditor = "auditor"

// check returns the violations in a finished history, at most one for each rule and session.
func (h *History) check() []Violation {
	h.checkPrompts()
	h.checkAnswers()
	h.checkVerdicts()
	h.checkPlaces()
	for _, r := range h.readings {
		h.checkNumbers(r)
		h.checkWords(r)
	}
	seen := map[Violation]bool{}
	return slices.DeleteFunc(slices.Clone(h.found), func(v Violation) bool {
		v.Text = ""
		defer func() { seen[v] = true }()
		return seen[v]
	})
}

func (h *History) audited(session string) *reading {
	at := slices.IndexFunc(h.readings, func(r *reading) bool { return r.who == auditor && r.session == session })
	if at < 0 {
		return nil
	}
	return h.readings[at]
}

// finalStates returns the final delivery state of each prompt.
func (h *History) finalStates() map[string]wire.State {
	states := map[string]wire.State{}
	for _, r := range h.readings {
		for _, event := range r.events {
			if r.who == auditor && event.Kind == wire.KindDelivery {
				states[event.ID] = event.State
			}
		}
	}
	return states
}

// refused reports whether a client was told that its command had no effect.
// A start that failed has made its session, and keeps its prompt.
func (c call) refused() bool {
	return c.err != nil && c.delivery == "" && !slices.Contains([]wire.Code{wire.CodeOutcomeUnknown, wire.CodeStartFailed, wire.CodePromptRejected}, wire.CodeOf(c.err))
}

func (h *History) checkPrompts() {
	arrivals := map[string]int{}
	for _, notes := range h.notes {
		for _, note := range notes {
			if note.Prompt == "" || note.Answer != "" {
				continue
			}
			if arrivals[note.Prompt]++; arrivals[note.Prompt] == 2 {
				h.report(Twice, note.Folder, "%s arrived twice", note.Prompt)
			}
		}
	}
	completed := map[string]bool{}
	for _, r := range h.readings {
		for _, event := range r.events {
			if event.Kind == wire.KindTurn && event.State == wire.StateCompleted {
				completed[event.ID] = true
			}
		}
	}
	attempts := map[string][]call{}
	for _, c := range h.calls {
		if c.op == wire.OpPrompt || c.op == wire.OpStart {
			attempts[c.prompt] = append(attempts[c.prompt], c)
		}
	}
	final := h.finalStates()
	for id, calls := range attempts {
		session, arrived := calls[0].session, arrivals[id] > 0
		reported := func(state wire.State) bool {
			return final[id] == state || slices.ContainsFunc(calls, func(c call) bool { return c.delivery == state })
		}
		acknowledged := slices.ContainsFunc(calls, func(c call) bool { return c.err == nil })
		settled := slices.Contains([]wire.State{wire.StateAccepted, wire.StateRejected, wire.StateUnknown}, final[id])
		switch {
		case !arrived && (completed[id] || h.receipts && reported(wire.StateAccepted)):
			h.report(Lost, session, "%s is accepted, and never arrived", id)
		case acknowledged && !settled && h.audited(session) != nil:
			h.report(Lost, session, "%s was acknowledged, and its state stays %q", id, final[id])
		case arrived && reported(wire.StateRejected):
			h.report(FalseRefusal, session, "%s is rejected, and arrived", id)
		case (arrived || final[id] != "") && !slices.ContainsFunc(calls, func(c call) bool { return !c.refused() }):
			h.report(FalseRefusal, session, "%s was refused (%v), and took effect", id, calls[0].err)
		}
	}
}

func (h *History) checkAnswers() {
	received := map[string]string{}
	for _, notes := range h.notes {
		for _, note := range notes {
			if note.Answer == "" {
				continue
			}
			if received[note.Prompt] != "" {
				h.report(Twice, note.Folder, "the request of %s was answered twice", note.Prompt)
			}
			received[note.Prompt] = note.Answer
		}
	}
	won := map[string]bool{}
	for _, c := range h.calls {
		if c.op != wire.OpAnswer || c.err != nil {
			continue
		}
		if won[c.prompt] || received[c.prompt] != "" && received[c.prompt] != c.detail {
			h.report(Twice, c.session, "%s was told that its answer to the request of %s counts, and another does", c.who, c.prompt)
		}
		won[c.prompt] = true
	}
}

// throughout returns the session's providers that ran from before the call until after it.
func (c call) throughout() table {
	return slices.DeleteFunc(c.before.with(roleProvider), func(p process) bool {
		return p.session != c.session || !slices.ContainsFunc(c.after.with(roleProvider), p.is)
	})
}

func (h *History) checkVerdicts() {
	type run struct {
		session string
		fence   uint64
	}
	// known is when each run's process is first known to have started.
	known := map[run]time.Duration{}
	ids := map[string]string{}
	for _, c := range h.calls {
		running := c.throughout()
		if len(running) > 1 {
			h.report(TwoProviders, c.session, "pids %d and %d ran together at %.3f", running[0].pid, running[1].pid, c.ended.Seconds())
		}
		if wire.CodeOf(c.err) == wire.CodeJournalDamaged {
			h.report(Broken, c.session, "%v", c.err)
		}
		reported := c.reported
		// A start that a full disk refuses discards its session, which has never run.
		if reported.ID == "" || reported.Fence == 0 && len(running) == 0 {
			continue
		}
		if first := ids[c.session]; first != "" && first != reported.ID && h.homes[c.session] != anyHost {
			h.report(Twice, c.session, "one start made the sessions %s and %s", first, reported.ID)
		}
		ids[c.session] = reported.ID
		since, started := known[run{reported.ID, reported.Fence}]
		if !started && reported.PID != 0 {
			known[run{reported.ID, reported.Fence}] = c.ended
		}
		folder := strings.TrimSuffix(c.session, forkSuffix)
		there := func(p process) bool { return p.pid == reported.PID && (p.session == folder || p.session == "") }
		if strings.Contains(reported.Evidence, "after a rewind") { // Between two providers, the verdict rests on the holder.
			there = func(p process) bool { return p.pid == reported.HolderPID && p.role == roleHolder }
		}
		switch {
		case reported.Verdict == wire.Exited && len(running) > 0:
			h.report(FalseExited, c.session, "pid %d ran throughout\n%s", running[0].pid, c)
		case reported.Verdict == wire.Live && started && since < c.began && c.before != nil && !slices.ContainsFunc(c.before, there):
			h.report(FalseLive, c.session, "pid %d had gone before\n%s", reported.PID, c)
		}
	}
}

func (h *History) checkPlaces() {
	for host, notes := range h.notes {
		for _, note := range notes {
			if home := h.homes[note.Folder]; home != host && home != anyHost {
				h.report(WrongHost, note.Folder, "it was meant for %s, and a provider ran on %s", home, host)
			}
			if note.Rival != 0 {
				h.report(TwoProviders, note.Folder, "pid %d started beside pid %d", note.PID, note.Rival)
			}
		}
	}
}

// checkNumbers checks that a reader got each event once, in order, and the same as the auditor got it.
func (h *History) checkNumbers(r *reading) {
	numbers := make([]uint64, len(r.events))
	for i, event := range r.events {
		numbers[i] = event.Seq
	}
	if rule, at := firstOutOfOrder(numbers); rule != "" {
		h.report(rule, r.session, "%s got event %d in place %d", r.who, numbers[at], at+1)
		return
	}
	all := h.audited(r.session)
	if all == nil {
		return
	}
	if len(r.events) > len(all.events) || r.whole && len(r.events) < len(all.events) {
		h.report(Missing, r.session, "%s got %d events, and a later reader %d", r.who, len(r.events), len(all.events))
		return
	}
	for i, event := range r.events {
		if !reflect.DeepEqual(event, all.events[i]) {
			h.report(Broken, r.session, "%s got %+v, and a later reader %+v", r.who, event, all.events[i])
		}
	}
}

// checkWords compares a reader's text with what the provider wrote. Event numbers cannot show text that was lost or
// reordered before it was numbered.
func (h *History) checkWords(r *reading) {
	words := map[string][]uint64{}
	for _, event := range r.events {
		for word := range strings.FieldsSeq(event.Text) {
			id, number, _ := strings.Cut(word, ".")
			if n, err := strconv.ParseUint(number, 10, 64); err == nil && event.Kind == wire.KindText {
				words[id] = append(words[id], n)
			}
		}
		if got, said := len(words[event.ID]), h.orders[event.ID].Words; event.Kind == wire.KindTurn && event.State == wire.StateCompleted && got < said {
			h.report(Missing, r.session, "%s got %d of the %d words of %s, whose turn is complete", r.who, got, said, event.ID)
		}
	}
	for id, numbers := range words {
		if rule, _ := firstOutOfOrder(numbers); rule != "" {
			h.report(rule, r.session, "%s got the words %v of %s", r.who, numbers, id)
		}
	}
}

// firstOutOfOrder returns how and where numbers first differ from 1, 2, 3 and so on.
func firstOutOfOrder(numbers []uint64) (Rule, int) {
	for i, n := range numbers {
		switch want := uint64(i + 1); {
		case n < want:
			return Repeated, i
		case n > want && slices.Contains(numbers[i:], want):
			return Reordered, i
		case n > want:
			return Missing, i
		}
	}
	return "", 0
}
