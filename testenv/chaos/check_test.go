//go:build linux

package chaos

import (
	"io"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

var provider = process{pid: 7, started: "100", role: roleProvider, session: "job1"}

// validHistory is a session that was started, prompted, seen live and stopped.
func validHistory() *History {
	idle, running := table{{pid: 1, role: roleInit}}, table{provider}
	events := []wire.Event{
		{Seq: 1, Kind: wire.KindDelivery, ID: "p1", State: wire.StateAccepted},
		{Seq: 2, Kind: wire.KindText, Text: "p1.1 "},
		{Seq: 3, Kind: wire.KindText, Text: "p1.2 "},
		{Seq: 4, Kind: wire.KindTurn, ID: "p1", State: wire.StateCompleted},
	}
	live := wire.Session{ID: "a", Verdict: wire.Live, Fence: 1, PID: 7}
	exited := wire.Session{ID: "a", Verdict: wire.Exited, Fence: 1, PID: 7}
	return &History{
		receipts: true,
		homes:    map[string]string{"job1": "north"},
		orders:   map[string]standin.Order{"p1": {Words: 2}},
		notes:    map[string][]standin.Note{"north": {{Folder: "job1", Prompt: "p1"}}},
		calls: []call{
			{began: 1, ended: 2, op: wire.OpStart, session: "job1", prompt: "p1", reported: live, before: idle, after: running},
			{began: 3, ended: 4, op: wire.OpShow, session: "job1", reported: live, before: running, after: idle},
			{began: 3, ended: 5, op: wire.OpStop, session: "job1", reported: exited, before: running, after: idle},
		},
		readings: []*reading{{who: "laptop1", session: "job1", events: slices.Clone(events), whole: true}, {who: auditor, session: "job1", events: events, whole: true}},
	}
}

func TestEachRuleIsBrokenByItsOwnEvidence(t *testing.T) {
	inJournal := func(edit func([]wire.Event)) func(*History) {
		return func(h *History) { edit(h.readings[0].events); edit(h.readings[1].events) }
	}
	read := func(places ...int) func(*History) {
		return func(h *History) {
			h.readings[0].events = nil
			for _, at := range places {
				h.readings[0].events = append(h.readings[0].events, h.readings[1].events[at])
			}
		}
	}
	rewinding := func(before table) func(*History) {
		return func(h *History) {
			h.calls[1].before, h.calls[1].reported.HolderPID, h.calls[1].reported.Evidence = before, 6, "its holder is replacing pid 7 after a rewind"
		}
	}
	answer := call{op: wire.OpAnswer, session: "job1", prompt: "p1", detail: "allow"}
	for name, test := range map[string]struct {
		rule  Rule
		spoil func(*History)
	}{
		"nothing":             {"", func(*History) {}},
		"a rebooting host":    {"", func(h *History) { h.calls[1].before = nil }},
		"heard twice":         {Twice, func(h *History) { h.notes["north"] = slices.Repeat(h.notes["north"], 2) }},
		"two winning answers": {Twice, func(h *History) { h.calls = append(h.calls, answer, answer) }},
		"two sessions":        {Twice, func(h *History) { h.calls[1].reported.ID = "b" }},
		"never heard":         {Lost, func(h *History) { clear(h.notes) }},
		"queued for ever":     {Lost, inJournal(func(e []wire.Event) { e[0].State = wire.StateQueued })},
		"rejected and heard":  {FalseRefusal, inJournal(func(e []wire.Event) { e[0].State = wire.StateRejected })},
		"refused and heard":   {FalseRefusal, func(h *History) { h.calls[0].err = wire.Errorf(wire.CodeDiskFull, "no room") }},
		"still running":       {FalseExited, func(h *History) { h.calls[2].after = table{provider} }},
		"long gone":           {FalseLive, func(h *History) { h.calls[1].before = h.calls[1].after }},
		"a rewind":            {"", rewinding(table{{pid: 6, role: roleHolder}})},
		"a rewind cut off":    {FalseLive, rewinding(table{{pid: 1, role: roleInit}})},
		"a rival's note":      {TwoProviders, func(h *History) { h.notes["north"][0].Rival = 3 }},
		"two in the table": {TwoProviders, func(h *History) {
			both := table{provider, {pid: 8, role: roleProvider, session: "job1"}}
			h.calls[1].before, h.calls[1].after = both, both
		}},
		"heard elsewhere":     {WrongHost, func(h *History) { h.homes["job1"] = "south" }},
		"the first skipped":   {Missing, read(1, 2, 3)},
		"the last skipped":    {Missing, read(0, 1, 2)},
		"a word dropped":      {Missing, inJournal(func(e []wire.Event) { e[2].Text = "" })},
		"an event again":      {Repeated, read(0, 0, 1, 2, 3)},
		"a word again":        {Repeated, inJournal(func(e []wire.Event) { e[2].Text += e[2].Text })},
		"events swapped":      {Reordered, read(1, 0, 2, 3)},
		"words swapped":       {Reordered, inJournal(func(e []wire.Event) { e[1].Text, e[2].Text = e[2].Text, e[1].Text })},
		"readers that differ": {Broken, func(h *History) { h.readings[0].events[0].Reason = "other" }},
	} {
		h := validHistory()
		test.spoil(h)
		found := h.check()
		if test.rule == "" && len(found) > 0 || test.rule != "" && (len(found) != 1 || found[0].Rule != test.rule) {
			t.Errorf("%s: want %q, found %v", name, test.rule, found)
		}
	}
}

func TestAFailureGivesItsHistoryAndItsCommand(t *testing.T) {
	h := validHistory()
	h.calls = append(h.calls, call{who: "FAULT reboot", host: "north"})
	clear(h.notes)
	text := Round{Seed: 42, Kinds: 2, Points: 1}.Failure(Result{History: h, Violations: h.check()})
	for _, part := range []string{"FAULT reboot", "start /job1 p1", "event 1: delivery p1 accepted", "lost: job1", "make chaos CHAOS='-seed 42 -rounds 1 -kinds 2 -points 1"} {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func TestOnlyAFigureThatStillGrowsFailsASoak(t *testing.T) {
	if err := checkGrowth([]sample{{10}, {100}, {101}}, io.Discard); err != nil {
		t.Error(err)
	}
	if checkGrowth([]sample{{100}, {120}, {140}}, io.Discard) == nil {
		t.Error("steady growth passes")
	}
}
