//go:build unix

package e2e

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// kill sends SIGKILL to a process on the host.
func (w *world) kill(pid int) {
	w.t.Helper()
	w.host.Run(w.t, fmt.Sprintf("kill -9 %d", pid))
}

// processes lists those on the host whose command holds text.
func (w *world) processes(text string) (found []sshhost.Process) {
	w.t.Helper()
	for _, process := range must(w.host.Processes())(w.t) {
		if strings.Contains(process.Command, text) {
			found = append(found, process)
		}
	}
	return found
}

func (w *world) wantLive(before wire.Session) {
	w.t.Helper()
	if now := w.ps(before); now.Verdict != wire.Live || now.PID != before.PID || now.HolderPID != before.HolderPID {
		w.t.Fatalf("want live with pid %d, got %+v", before.PID, now)
	}
}

func TestReplyIsWholeThroughEveryDisconnect(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		session := w.start(provider)
		reader := w.follow(session.ID)
		faults := []struct {
			name   string
			strike func(duringOutage func())
		}{
			{"cut", func(duringOutage func()) {
				w.host.Relay.Cut()
				now := w.ps(session)
				want(t, "the verdict without a link", now.Verdict, wire.Unverifiable)
				want(t, "what was last known", now.LastKnown.Verdict, wire.Live)
				duringOutage()
				w.host.Relay.Heal()
			}},
			{"controller", func(duringOutage func()) {
				check(t, syscall.Kill(w.controller(), syscall.SIGKILL))
				duringOutage()
			}},
			{"gateway", func(duringOutage func()) {
				for _, gateway := range w.processes(" serve /") {
					_ = w.host.Command(fmt.Sprintf("kill -9 %d", gateway.PID)).Run() // One of a cut link may be ending by itself.
				}
				duringOutage()
			}},
			{"state", func(duringOutage func()) {
				pid := w.controller()
				check(t, os.Rename(w.State, w.State+".deleted"))
				check(t, syscall.Kill(pid, syscall.SIGKILL))
				duringOutage()
			}},
		}
		whole := ""
		for _, fault := range faults {
			gate, before, after := modelapi.NewGate(), "before "+fault.name+", ", "after "+fault.name+"."
			w.api.On("fault "+fault.name, modelapi.Text(strings.SplitAfter(before, " ")...), gate, modelapi.Text(strings.SplitAfter(after, " ")...))
			w.ok("send", "gpu1/"+provider, "fault "+fault.name)
			reader.untilSaid(before)
			fault.strike(gate.Release)
			w.wait("gpu1/"+provider, "idle")
			w.wantLive(session)
			whole += before + after
			want(t, "what the reader saw after "+fault.name, laptop.Said(reader.untilSaid(after)), whole)
			want(t, "deliveries", w.api.Deliveries("fault "+fault.name), 1)
		}
		wantUnbroken(t, reader.events)
		want(t, "the journal's text", laptop.Said(w.events(session.ID)), whole)
	})
}

func TestSilentLinkIsNeverLiveAndSendsNothingLater(t *testing.T) {
	w := newWorld(t)
	session := w.start("claude")
	w.host.Relay.Silence()

	stale := w.ok("ps", "--timeout", "300ms")
	want(t, "contact", stale.Hosts[0].Contact, "connecting")
	want(t, "verdict", stale.Sessions[0].Verdict, wire.Unverifiable)
	w.fails(3, wire.CodeOutcomeUnknown, "send", "claude", "into the void", "--id", "void")

	w.host.Relay.Heal()
	w.wantLive(session)
	eventually(t, "the command to be settled", func() (bool, any) {
		unsettled := w.ok("ps").Hosts[0].Unsettled
		return len(unsettled) == 1 && unsettled[0].ID == "void" && unsettled[0].Absent, unsettled
	})
	w.talk("claude", "a later prompt")
	want(t, "deliveries before it is repeated", w.api.Deliveries("into the void"), 0)
	w.talk("claude", "into the void", "--id", "void")
	want(t, "deliveries", w.api.Deliveries("into the void"), 1)
	want(t, "unsettled commands", len(w.ok("ps").Hosts[0].Unsettled), 0)
}

func TestDeadHostDoesNotHoldUpTheOthers(t *testing.T) {
	w := bareWorld(t)
	other := sshhost.Start(t, sshhost.Options{Kind: sshhost.Namespace, Name: "gpu2"})
	u := newUser(t, w.host, other)
	u.ok("run", "gpu1", "--name", "one", "--", "cat")
	u.ok("run", "gpu2", "--name", "two", "--", "cat")
	check(t, other.Freeze())

	// A command for the living host never looks at the frozen one.
	want(t, "verdict on the living host", u.wait("one", "idle").Verdict, wire.Live)
	eventually(t, "ps to show one host and doubt the other", func() (bool, any) {
		all := u.ok("ps", "--timeout", "500ms")
		want(t, "verdict on the frozen host", all.Sessions[1].Verdict, wire.Unverifiable)
		return all.Sessions[0].Verdict == wire.Live, all
	})
	check(t, other.Thaw())
	want(t, "verdict after the thaw", u.wait("two", "idle").Verdict, wire.Live)
}

func TestPanelReachesAHostOnceItsConfigIsMended(t *testing.T) {
	w := bareWorld(t)
	w.ok("run", "gpu1", "--name", "kept", "--", "sleep", "1001")
	w.ok("shutdown")
	config := must(os.ReadFile(w.SSHConfig()))(t)
	check(t, os.WriteFile(w.SSHConfig(), append([]byte("Nonsense yes\n"), config...), 0o600))
	panel := w.terminal()
	panel.Wait("refused")
	check(t, os.WriteFile(w.SSHConfig(), config, 0o600))
	panel.WaitUntil("the session to be live", func(screen string) bool {
		return strings.Contains(screen, "live") && !strings.Contains(screen, "unverifiable")
	})
}

func TestApprovalWaitsWithNobodyConnected(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		gate := modelapi.NewGate()
		w.api.On("make a file", modelapi.Text("One moment."), gate, modelapi.Shell("touch made"), modelapi.Text("Made."))
		w.api.On("make another", modelapi.Shell("touch refused"), modelapi.Text("Left it."))
		session := w.start(provider, "--prompt", "make a file")
		gate.Wait(t)
		w.ok("shutdown")
		gate.Release()
		eventually(t, "the request to be on the host's disk", func() (bool, any) {
			record := w.host.Run(t, "cat .local/state/orca-ctl/sessions/*.json")
			return strings.Contains(record, "needs_input"), record
		})

		later := newUser(t, w.host)
		pending := later.ps(session).Pending
		want(t, "pending requests", len(pending), 1)
		wantText(t, "the summary", pending[0].Summary, "touch made")
		later.ok("approve", "gpu1/"+provider, pending[0].ID)
		later.wait(provider, "idle")
		later.fails(1, wire.CodeAlreadyAnswered, "deny", provider, pending[0].ID)

		later.ok("send", provider, "make another")
		later.wait(provider, "input")
		later.ok("deny", provider)
		later.wait(provider, "idle")
		want(t, "the files made", w.host.Run(t, "ls made refused 2>/dev/null || true"), "made")
		later.ok("shutdown")
	})
}

func TestTwoControllersSeeTheSame(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.api.On("ponder", modelapi.Think("Let me ", "see."), modelapi.Text("It is ", "so."))
		session := w.start(provider)
		other := newUser(t, w.host)
		ours, theirs := w.follow(session.ID), other.follow("gpu1/"+provider)
		w.talk(provider, "ponder this")
		other.talk("gpu1/"+provider, "and from here")
		other.ok("tab", "rename", provider, "Déjà vu")
		other.ok("tab", "close", provider)

		want(t, "open tabs", len(w.ok("ps").Sessions), 0)
		now := w.ps(session)
		want(t, "the tab", now.Tab, wire.Tab{Title: "Déjà vu", Order: 1, Closed: true})
		want(t, "the verdict behind a closed tab", now.Verdict, wire.Live)

		w.ok("stop", provider)
		a, b := ours.untilEvent(wire.KindExit, ""), theirs.untilEvent(wire.KindExit, "")
		if !reflect.DeepEqual(a, b) || count(a, wire.KindThinking, "") == 0 {
			t.Fatalf("the controllers saw\n%+v\nand\n%+v", a, b)
		}
		if rest := w.events(provider, "--after", string(a[3].Cursor)); !reflect.DeepEqual(rest, a[4:]) {
			t.Fatalf("replay from the fourth event gave %+v", rest)
		}
		foreign := w.events(provider, "--after", "0123456789abcdef.3")
		want(t, "the first event after a foreign cursor", foreign[0].Kind, wire.KindGap)
		wantUnbroken(t, foreign[1:])
		other.ok("shutdown")
	})
}

func TestOldHolderGoesOnBesideANewAgent(t *testing.T) {
	forProviders(t, func(t *testing.T, w *world, provider string) {
		w.Program = earlierProgram(t)
		gate := modelapi.NewGate()
		w.api.On("long job", modelapi.Text("begun, "), gate, modelapi.Text("ended."))
		session := w.start(provider, "--prompt", "long job")
		gate.Wait(t)
		oldController := w.controller()

		w.Program = must(program())(t)
		w.wantLive(session)
		if w.controller() == oldController {
			t.Fatal("the newer client did not replace the controller")
		}
		want(t, "agents on the host", w.host.Run(t, "ls .local/state/orca-ctl/bin | wc -l"), "2")
		gate.Release()
		w.talk(provider, "still there?")
		want(t, "all that was said", laptop.Said(w.events(provider)), "begun, ended."+modelapi.Echo("still there?"))
		w.wantLive(session)
	})
}
