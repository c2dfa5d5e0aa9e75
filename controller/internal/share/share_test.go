//go:build unix

package share

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

// fullCall is a call with every payload, so that nothing but the grant can refuse it.
func fullCall(op wire.Op, session string) wire.Call {
	return wire.Call{
		Op: op, ID: "whole-" + string(op), Session: session, Target: "t", Port: 1, Keys: []byte("x"),
		Probe: &wire.Probe{Provider: "claude"}, Launch: &wire.Launch{}, Read: &wire.Read{}, Attach: &wire.Attach{},
		Start: &wire.Start{Provider: "claude"}, Prompt: &wire.Prompt{Text: "hi"}, Answer: &wire.Answer{}, Options: &wire.Options{},
		Tab: &wire.TabChange{Closed: new(true)}, Place: &wire.Place{Path: "~"}, Worktree: &wire.Worktree{}, Ticket: &wire.Ticket{}, Search: &wire.Search{Text: "hi"},
		Query: &wire.Query{},
	}
}

func TestEachScopeGetsItsOwnOperationsAndNoOthers(t *testing.T) {
	m := newMachine(t)
	shared, private := m.chat("shared"), m.chat("private")
	watching := []wire.Op{wire.OpWatch, wire.OpShow, wire.OpOutcome, wire.OpScreen, wire.OpRead, wire.OpAttach, wire.OpSearch, wire.OpTurns, wire.OpRecap, wire.OpUsage}
	for scope, allowed := range map[Scope][]wire.Op{Watch: watching, Answer: append(watching, wire.OpAnswer), "from a later version": nil} {
		c := m.device(Grant{Device: "guest", Scope: scope})
		if shown, err := c.ask(fullCall(wire.OpShow, shared.ID)); err == nil && shown.Session.Scope != string(scope) {
			t.Errorf("a device with the scope %s is told of %q", scope, shown.Session.Scope)
		}
		for op := range rules {
			if _, err := c.ask(fullCall(op, shared.ID)); slices.Contains(allowed, op) == (wire.CodeOf(err) == wire.CodeForbidden) {
				t.Errorf("%s with the scope %s: %v", op, scope, err)
			}
		}
	}
	limited := m.device(Grant{Device: "guest", Scope: Control, Sessions: []string{shared.ID}})
	for op, rule := range rules {
		if rule.extent == wholeHost {
			limited.refused(wire.CodeForbidden, fullCall(op, shared.ID))
		} else {
			limited.refused(wire.CodeSessionNotFound, fullCall(op, private.ID))
		}
	}
	limited.refused(wire.CodeSessionNotFound, wire.Call{Op: wire.OpOutcome, ID: "start-private"})
	for _, op := range []wire.Op{wire.OpUninstall, "settle", "report", "meet", "of-a-later-version"} {
		m.owner.refused(wire.CodeForbidden, fullCall(op, shared.ID))
	}
	for _, session := range []wire.Session{shared, private} {
		for _, event := range m.owner.events(session.ID) {
			if event.Device == "guest" {
				t.Errorf("a refused call took effect: %+v", event)
			}
		}
	}
}

func TestTheJournalNamesTheDeviceWhateverItClaims(t *testing.T) {
	m := newMachine(t)
	session := m.chat("chat")
	conn, err := m.device(Grant{Device: "phone", Scope: Control}).Open()
	check(t, err)
	// peer is a field that only a gateway may give a holder.
	check(t, conn.Write(wire.TypeCall, []byte(`{"op":"prompt","id":"p","session":"`+session.ID+`","prompt":{"text":"hi"},
		"caller":{"device":"desk"},"peer":{"name":"orchestrator"},"fromALaterVersion":[1]}`)))
	check(t, conn.Receive(wire.TypeReply, new(wire.Reply)))
	if !m.owner.ok(wire.Call{Op: wire.OpPrompt, ID: "p", Session: session.ID, Prompt: &wire.Prompt{Text: "hi"}}).Replayed {
		t.Error("the same command from another device took effect again")
	}
	var commands []string
	for _, event := range m.owner.events(session.ID) {
		if event.Kind == wire.KindCommand || event.From != "" {
			commands = append(commands, event.Device+" "+string(event.Op)+" "+event.ID)
		}
	}
	if want := []string{"desk start start-chat", "phone prompt p"}; !slices.Equal(commands, want) {
		t.Errorf("got %q, want %q", commands, want)
	}
}

func TestAWatcherNeitherTypesNorResizes(t *testing.T) {
	m := newMachine(t)
	session := m.start(m.owner, wire.Start{Name: "sh", Provider: wire.ProviderTerminal, Command: []string{"/bin/sh", "-c", `while read l; do echo "got $l at $(stty size)."; done`}})
	own := m.owner.attach(session.ID, wire.Size{Cols: 90, Rows: 30})
	watcher := m.device(Grant{Device: "guest", Scope: Watch})
	guest := watcher.attach(session.ID, wire.Size{Cols: 40, Rows: 10})
	if own.opened.ReadOnly || !guest.opened.ReadOnly {
		t.Fatalf("read-only: the owner %v, the watcher %v", own.opened.ReadOnly, guest.opened.ReadOnly)
	}
	check(t, guest.Send(wire.TypeControl, wire.Control{Resize: &wire.Size{Cols: 50, Rows: 12}}))
	check(t, guest.Write(wire.TypeInput, []byte("guest\n")))
	if err := guest.until("got"); wire.CodeOf(err) != wire.CodeForbidden {
		t.Fatalf("a watcher's keys: %v", err)
	}
	guest = watcher.attach(session.ID, wire.Size{Cols: 40, Rows: 10})
	m.owner.ok(wire.Call{Op: wire.OpType, ID: "keys", Session: session.ID, Keys: []byte("owner\n")})
	check(t, guest.until("got owner at "))
	check(t, own.until("."))
	if !strings.Contains(own.output, "got owner at 30 90.") || strings.Contains(own.output, "guest") {
		t.Errorf("the terminal has %q", own.output)
	}
	check(t, guest.Write('?', nil))
	if err := guest.until("never"); wire.CodeOf(err) != wire.CodeForbidden {
		t.Errorf("a frame with no rule: %v", err)
	}
}

func TestALimitedDeviceHearsOfItsOwnSessionsAlone(t *testing.T) {
	m := newMachine(t)
	shared, private := m.chat("shared"), m.chat("private")
	watch := m.device(Grant{Device: "guest", Scope: Watch, Sessions: []string{shared.ID}}).open(wire.Call{Op: wire.OpWatch})
	defer watch.Close()
	for seq, closed := uint64(1), false; !closed; seq++ {
		var update wire.Update
		check(t, watch.Receive(wire.TypeUpdate, &update))
		if update.Seq != seq || update.Snapshot != (seq == 1) || len(update.Sessions) != 1 || update.Sessions[0].ID != shared.ID {
			t.Fatalf("update %d: %+v", seq, update)
		}
		if closed = update.Sessions[0].Tab.Closed; seq == 1 {
			for _, id := range []string{private.ID, shared.ID} {
				m.owner.ok(wire.Call{Op: wire.OpTab, ID: "close", Session: id, Tab: &wire.TabChange{Closed: new(true)}})
				m.owner.ok(wire.Call{Op: wire.OpShow, Session: id})
			}
		}
	}
}

func TestTheServingHostRoutes(t *testing.T) {
	m := newMachine(t)
	terminalOnly := m.device(Grant{Device: "old", Scope: Control}, wire.CapSessions, wire.CapTerminal)
	if s := m.start(terminalOnly, wire.Start{Name: "old", Provider: "claude"}); s.Route != wire.Terminal || m.owner.ok(wire.Call{Op: wire.OpShow, Session: s.ID}).Session.Route != wire.Terminal {
		t.Errorf("a client without chats started %+v", s)
	}
	check(t, os.WriteFile(filepath.Join(m.home, "config.toml"), []byte("structured = false\n"), 0o600))
	if s := m.chat("off"); s.Route != wire.Terminal || !strings.HasPrefix(s.Reason, "structured_off") {
		t.Errorf("with the host's toggle off: %s, %s", s.Route, s.Reason)
	}
	m.owner.refused(wire.CodeUnsupported, wire.Call{
		Op: wire.OpStart, ID: "demand", Start: &wire.Start{Provider: "claude"}, Launch: &wire.Launch{Route: wire.Structured, Want: wire.Structured},
	})
}

func TestAClientWithoutChatsReadsOneAndCannotDamageIt(t *testing.T) {
	m := newMachine(t)
	session := m.chat("chat")
	old := m.device(Grant{Device: "old", Scope: Control}, wire.CapSessions, wire.CapTerminal)
	shown := old.ok(wire.Call{Op: wire.OpShow, Session: session.ID}).Session
	if shown.Route != wire.Terminal || shown.Verdict != wire.Live || !strings.HasPrefix(shown.Reason, "client_without_chat: ") {
		t.Fatalf("shown as %+v", shown)
	}
	v := old.attach(session.ID, wire.Size{})
	check(t, v.until(readOnlyNotice))
	m.owner.ok(wire.Call{Op: wire.OpPrompt, ID: "p", Session: session.ID, Prompt: &wire.Prompt{Text: "hold the line"}})
	check(t, v.until("❯ hold the line\r\n"))

	var text string
	for i, event := range old.events(session.ID) {
		if text += event.Text; event.Kind != wire.KindText || !event.Terminal || event.Seq != uint64(i+1) {
			t.Errorf("event %d: %+v", i+1, event)
		}
	}
	screen := strings.Join(old.ok(wire.Call{Op: wire.OpScreen, Session: session.ID}).Lines, "\n")
	for _, read := range []string{text, screen} {
		if !strings.Contains(read, readOnlyNotice) || !strings.Contains(read, "hold the line") {
			t.Errorf("it reads as %q", read)
		}
	}
	for _, op := range []wire.Op{wire.OpType, wire.OpInterrupt, wire.OpStop, wire.OpRemove, wire.OpPrompt, wire.OpAnswer} {
		old.refused(wire.CodeUnsupported, fullCall(op, session.ID))
	}
	check(t, v.Write(wire.TypeInput, []byte("\x03")))
	if err := v.until("never"); wire.CodeOf(err) != wire.CodeForbidden {
		t.Errorf("keys: %v", err)
	}
	if now := m.owner.ok(wire.Call{Op: wire.OpShow, Session: session.ID}).Session; now.Verdict != wire.Live || !now.InTurn {
		t.Errorf("the chat is now %+v", now)
	}
}

func TestASearchOrARecapCannotNameASessionThatIsNotShared(t *testing.T) {
	m := newMachine(t)
	shared, private := m.chat("shared"), m.chat("private")
	guest := m.device(Grant{Device: "guest", Scope: Watch, Sessions: []string{shared.ID}})
	guest.refused(wire.CodeSessionNotFound, wire.Call{Op: wire.OpSearch, Search: &wire.Search{Text: "hi", Sessions: []string{shared.ID, private.ID}}})
	guest.refused(wire.CodeSessionNotFound, wire.Call{Op: wire.OpRecap, Query: &wire.Query{Sessions: []string{private.ID}}})
}
