//go:build unix

package holder

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/alarm"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// rig is a holder with a real record and journal, and no process. The test plays its loop and its adapter.
type rig struct {
	*holder
	provider.Adapter
	t *testing.T
	// given is what the adapter was given.
	given   []provider.Prompt
	answers []wire.Answer
	// items has the ids of those that were published last, and notified all that were ever new.
	items    []string
	notified []wire.Item
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("%s: got %v, want %v", what, got, wanted)
	}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	reg := registry.Registry(t.TempDir())
	_, err := reg.Open()
	check(t, err)
	folder, err := reg.Create(&registry.Record{Session: wire.Session{Provider: "fake", Route: wire.Structured}}, "fake")
	check(t, err)
	r := &rig{t: t}
	r.openHolder(folder)
	r.resume()
	return r
}

func (r *rig) openHolder(folder registry.Folder) {
	r.t.Helper()
	r.holder = &holder{folder: folder, tasks: make(chan func(), 16)}
	r.wakeups.alarm = alarm.Stepwise
	check(r.t, r.open())
	opened := r.holder
	r.t.Cleanup(func() { stopWakeups(opened) })
	r.t.Cleanup(r.journal.Close)
}

func stopWakeups(h *holder) {
	cancel(&h.wakeups.cancelAlarm)
	cancel(&h.wakeups.cancelWatch)
}

// resume records a run whose process is the test's own, and has its provider become ready.
func (r *rig) resume() {
	r.t.Helper()
	record := r.record
	self, err := proc.Identify(os.Getpid())
	check(r.t, err)
	record.Place, err = proc.Here()
	check(r.t, err)
	record.Session.Fence++
	record.Run = &registry.Run{Process: self, Holder: self}
	check(r.t, r.writeRecord(record))
	r.run = &run{adapter: r, pipes: new(pipes), redact: newRedactor(nil, nil)}
	r.emit(wire.Event{Kind: wire.KindStatus, State: wire.StateLaunched, Fence: record.Session.Fence})
	sink{r.holder}.Ready("conversation", wire.Catalog{})
	r.step()
}

// reboot drops all that is not on disk, and has a new holder take over.
func (r *rig) reboot() {
	r.t.Helper()
	stopWakeups(r.holder)
	r.journal.Close()
	record := r.record
	record.Place.Boot.ID = "an earlier boot"
	check(r.t, r.folder.Write(&record))
	r.openHolder(r.folder)
	r.runTask()
}

// step is what the loop does after each of its inputs.
func (r *rig) step() {
	r.t.Helper()
	check(r.t, r.dispatch())
	r.updateWakeups()
	r.noteNotifications()
}

// runTask waits for a task, and runs it as the loop does.
func (r *rig) runTask() {
	r.t.Helper()
	(<-r.tasks)()
	r.step()
}

func (r *rig) CheckPrompt(wire.Prompt) error { return nil }
func (r *rig) Interrupt()                    {}
func (r *rig) Answer(answer wire.Answer)     { r.answers = append(r.answers, answer) }

// Prompt checks, for every test, that a prompt is marked on disk before it is written.
func (r *rig) Prompt(prompt provider.Prompt) {
	var stored state
	check(r.t, r.journal.State(&stored))
	if marked, _ := stored.Find(prompt.ID); !marked.Left {
		r.t.Errorf("%s was written before its mark was on disk", prompt.ID)
	}
	r.given = append(r.given, prompt)
}

// call admits a command from a client of this version.
func (r *rig) call(call wire.Call) (admission, error) {
	call.Caller.Capabilities = wire.Capabilities()
	defer r.step()
	return r.admit(Call{Call: call})
}

func (r *rig) ok(call wire.Call) {
	r.t.Helper()
	_, err := r.call(call)
	check(r.t, err)
}

func (r *rig) refused(code wire.Code, call wire.Call) {
	r.t.Helper()
	_, err := r.call(call)
	want(r.t, "the refusal of "+string(call.Op), wire.CodeOf(err), code)
}

func promptCall(id string) wire.Call {
	return wire.Call{Op: wire.OpPrompt, ID: id, Prompt: &wire.Prompt{Text: "text of " + id}}
}

func (r *rig) queuePrompts(ids ...string) {
	r.t.Helper()
	for _, id := range ids {
		r.ok(promptCall(id))
	}
}

// says plays events of the provider.
func (r *rig) says(events ...wire.Event) {
	r.t.Helper()
	for _, event := range events {
		sink{r.holder}.Emit(event)
	}
	r.step()
}

// begins accepts the last prompt that the provider was given, and starts its turn.
func (r *rig) begins() {
	r.t.Helper()
	id := r.given[len(r.given)-1].ID
	r.says(wire.Event{Kind: wire.KindDelivery, ID: id, State: wire.StateAccepted}, wire.Event{Kind: wire.KindTurn, ID: id, State: wire.StateStarted})
}

// ends ends the running turn.
func (r *rig) ends(how wire.State) {
	r.t.Helper()
	r.says(wire.Event{Kind: wire.KindTurn, ID: r.state.Turn, State: how})
}

// plays has the last prompt's whole turn.
func (r *rig) plays(how wire.State) {
	r.t.Helper()
	r.begins()
	r.says(wire.Event{Kind: wire.KindText, Text: "words"})
	r.ends(how)
}

// wantGiven checks the ids of all the prompts that the provider has had. A plus stands for one of our own.
func (r *rig) wantGiven(ids string) {
	r.t.Helper()
	var got []string
	for _, prompt := range r.given {
		if strings.HasPrefix(prompt.ID, ownSender) {
			prompt.ID = "+"
		}
		got = append(got, prompt.ID)
	}
	want(r.t, "the prompts given", strings.Join(got, " "), ids)
}

func (r *rig) delivery(id string) wire.State {
	r.t.Helper()
	reply, err := r.outcome(id)
	check(r.t, err)
	return reply.Delivery.State
}

// published is the session as its record on disk has it.
func (r *rig) published() wire.Session {
	r.t.Helper()
	record, err := r.folder.Read()
	check(r.t, err)
	return r.folder.Judge(record)
}

// journaled lists the events of a kind that are on disk.
func (r *rig) journaled(kind wire.Kind) (events []wire.Event) {
	r.t.Helper()
	lines, _, err := r.journal.Read(0, r.journal.Last(), math.MaxInt)
	check(r.t, err)
	for line := range strings.Lines(string(lines)) {
		var event wire.Event
		check(r.t, json.Unmarshal([]byte(line), &event))
		events = append(events, event)
	}
	return slices.DeleteFunc(events, func(event wire.Event) bool { return event.Kind != kind })
}
