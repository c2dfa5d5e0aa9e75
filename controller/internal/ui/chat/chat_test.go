package chat

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These tests drive the model and run none of its commands, so that they choose
// the moment of each key and each failure. The whole program is tested in testenv.

var idle = ops.Status{
	Session: wire.Session{ID: "s", Host: "gpu1", Name: "fix", Provider: "claude", Verdict: wire.Live, HolderPID: 1, Activity: wire.Idle},
	Host:    api.Host{Name: "gpu1", Contact: api.Connected},
}

func open(t *testing.T) *model {
	m := newModel(loop.New(t.Context()), &ops.Client{Client: new(client.Client)}, idle.Session, io.Discard)
	m.resize(40, 20)
	m.handle(idle)
	m.handle(history(nil))
	m.drawFirstScreen()
	return m
}

func (m *model) keys(text string) {
	for _, r := range text {
		press := tea.KeyPressMsg{Code: r}
		if r >= ' ' {
			press.Text = string(r)
		}
		m.Update(press)
	}
}

// pass lets time go by, and does what the request's timer would.
func (m *model) pass(d time.Duration) {
	time.Sleep(d)
	m.request.timing = false
	m.proceed()
}

func (m *model) screen() string { return ansi.Strip(m.View().Content) }

func approval(seq uint64, id, command string) wire.Event {
	return wire.Event{Seq: seq, Kind: wire.KindRequest, ID: id, Request: &wire.Request{Kind: wire.RequestApproval, Summary: "Run", Detail: command, Always: "all"}}
}

func TestQueueCommandsNeverReachTheProvider(t *testing.T) {
	for typed, shown := range map[string]string{
		"/queue\r": "Do what with the queue?", "/queue mvoe\r": "Do what with the queue?",
		"/qu\tm\t\r": "No prompt is waiting", "/withdraw\r": "No prompt is waiting", "/move\r": "to which host?",
	} {
		m := open(t)
		if m.keys(typed); !strings.Contains(m.screen(), shown) || len(m.outbox) > 0 {
			t.Errorf("%q gives:\n%s", typed, m.screen())
		}
	}
}

func TestTypingNeverAnswersARequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t)
		m.Update(newEvents{approval(1, "r", "rm -r x")})
		m.pass(AnswerDelay / 2)
		m.keys("y")
		m.pass(time.Hour)
		m.keys("ay")
		if m.calls != 0 || m.composer.Draft() != "yay" {
			t.Fatalf("%d calls, and the draft is %q", m.calls, m.composer.Draft())
		}
		m.keys("\ty")
		if !m.request.sending || m.composer.Draft() != "yay" {
			t.Fatalf("Tab and y did not answer:\n%s", m.screen())
		}
	})
}

func TestKeyForOneRequestDoesNotAnswerTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t)
		m.Update(newEvents{approval(1, "r1", "ls"), approval(2, "r2", "rm -r x")})
		m.pass(AnswerDelay)
		m.keys("y")
		m.Update(newEvents{{Kind: wire.KindResolution, ID: "r1", State: wire.StateApproved}})
		for range 40 {
			m.pass(AnswerDelay / 10)
			m.keys("y")
		}
		if m.calls != 1 || m.request.id != "r2" || !m.composer.Empty() {
			t.Fatalf("a held key made %d calls:\n%s", m.calls, m.screen())
		}
		m.pass(AnswerDelay)
		if m.keys("y"); m.calls != 2 {
			t.Fatalf("a fresh key did not answer:\n%s", m.screen())
		}
	})
}

func TestTallRequestIsPrintedWhole(t *testing.T) {
	m := open(t)
	m.printing = true
	m.Update(newEvents{approval(1, "r", "first\n"+strings.Repeat("middle\n", 50)+"last")})
	m.keys("x")
	printed := strings.Join(m.unprinted, "\n")
	if strings.Count(printed, "first") != 1 || strings.Count(printed, "middle") != 50 || !strings.Contains(printed, "last") {
		t.Errorf("printed:\n%s", printed)
	}
}

func TestRepeatAfterAnUnknownOutcomeKeepsItsID(t *testing.T) {
	m := open(t)
	m.keys("go\r")
	id := m.outbox[0].ID
	for _, code := range []wire.Code{wire.CodeOutcomeUnknown, wire.CodeHostUnreachable} {
		m.sent(m.outbox[0], wire.Errorf(code, "lost"))
		if m.proceed(); m.composer.Draft() != "go" || len(m.outbox) != 0 {
			t.Fatalf("after %s the draft is %q, with %d in the outbox", code, m.composer.Draft(), len(m.outbox))
		}
		if m.keys("\r"); m.outbox[0].ID != id || !m.outbox[0].dispatched {
			t.Fatalf("after %s the repeat is %+v", code, m.outbox[0])
		}
	}
	m.sent(m.outbox[0], wire.Errorf(wire.CodeOutcomeUnknown, "lost"))
	m.Update(newEvents{{Kind: wire.KindPrompt, ID: id, Text: "go"}})
	if !m.composer.Empty() || !strings.Contains(m.screen(), "did arrive") {
		t.Fatalf("the journal did not confirm it:\n%s", m.screen())
	}
	if m.Update(newEvents{{Kind: wire.KindPrompt, ID: "another"}}); strings.Contains(m.screen(), "did arrive") {
		t.Errorf("the note outlasts its turn:\n%s", m.screen())
	}
	if m.keys("go\r"); m.outbox[0].ID == id {
		t.Error("a new prompt took the confirmed id")
	}
}

func TestFailedPromptsAreKeptAndNotSent(t *testing.T) {
	m := open(t)
	m.keys("one\rtwo\rthree")
	m.sent(m.outbox[0], errors.New("disk full"))
	left := strings.Join(m.exitLines(), "\n")
	for _, text := range []string{"\none\n", "\ntwo\n", "\nthree\n", "disk full", "orca-ctl attach gpu1/fix"} {
		if !strings.Contains(left, text) {
			t.Errorf("%q is not in:\n%s", text, left)
		}
	}
	if m.proceed(); m.calls != 1 {
		t.Errorf("%d calls were made", m.calls)
	}
}

func TestAChatWithoutItsHolderSaysTheWayOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, orphan := open(t), idle
		orphan.Session.HolderPID = 0
		if m.Update(orphan); !strings.Contains(m.screen(), "/resume") {
			t.Errorf("no way out in:\n%s", m.screen())
		}
	})
}

func TestOutageIsExplainedOnANarrowScreen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t)
		cut := idle
		cut.Session.Verdict, cut.Session.LastKnown = wire.Unverifiable, &wire.LastKnown{Verdict: wire.Live, Activity: wire.Working, Time: time.Now()}
		cut.Host = api.Host{Name: "gpu1", Contact: api.Unreachable, Reason: "no route\x1b[2J", RetryAt: time.Now().Add(2500 * time.Millisecond)}
		m.Update(cut)
		m.keys("日本語\r")
		screen := strings.Join(strings.Fields(m.screen()), " ")
		for _, text := range []string{"? unverifiable", "unreachable", "in 3s", "no route␛[2J", "live, working", "❯ 日本語", "Not sent"} {
			if !strings.Contains(screen, text) {
				t.Errorf("%q is not in:\n%s", text, m.screen())
			}
		}
		for _, line := range m.shown.Lines {
			if look.Width(line) >= 40 {
				t.Errorf("too wide: %q", line)
			}
		}
		if m.Update(idle); m.calls != 0 {
			t.Error("the prompt was sent unasked")
		}
	})
}

func TestIdleChatDoesNothing(t *testing.T) {
	m := open(t)
	if _, cmd := m.Update(tea.KeyPressMsg{Code: 'a', Text: "a"}); cmd != nil {
		t.Error("an idle chat has work")
	}
}

func TestHistoryReplacesTheTail(t *testing.T) {
	m := newModel(loop.New(t.Context()), &ops.Client{Client: new(client.Client)}, idle.Session, io.Discard)
	m.resize(80, 20)
	m.printing = true
	events := make([]wire.Event, backlogEvents)
	for i := range events {
		events[i] = wire.Event{Seq: uint64(i + 6), Kind: wire.KindText, Text: "word\n\n"}
	}
	m.Update(journalTail(events[len(events)-firstEvents:]))
	if screen := m.screen(); !strings.Contains(screen, "word") || len(m.shown.Lines) != m.rows() || len(m.unprinted) != 1 {
		t.Fatalf("%d lines are to be printed above:\n%s", len(m.unprinted), screen)
	}
	m.Update(history(events))
	all := ansi.Strip(strings.Join(m.unprinted, "\n")) + m.screen()
	if n := strings.Count(all, "word"); n != len(events) || !strings.Contains(all, "5 events before these are in: orca-ctl logs gpu1/fix") {
		t.Errorf("%d words, beginning:\n%.200s", n, all)
	}
}

func TestPairedDeviceIsOfferedOnlyItsScope(t *testing.T) {
	for _, scope := range []string{"watch", "answer"} {
		synctest.Test(t, func(t *testing.T) {
			m, status := open(t), idle
			m.resize(100, 30)
			status.Session.Scope, status.Session.Activity, status.Session.InTurn = scope, wire.Working, true
			m.Update(status)
			refused := func(keys, need string) {
				t.Helper()
				m.keys(keys)
				if wanted := "paired to " + scope + " only; that needs the scope " + need; m.calls != 0 || m.menu != nil || !strings.Contains(m.screen(), wanted) {
					t.Fatalf("%q made %d calls:\n%s", keys, m.calls, m.screen())
				}
				m.composer.Take()
			}
			m.printing = true
			m.keys("/help\r")
			if shown := m.screen() + strings.Join(m.unprinted, "\n"); !strings.Contains(shown, "/detach") || strings.Contains(shown, "interrupt") || strings.Contains(shown, "/stop") {
				t.Errorf("%s is offered:\n%s", scope, shown)
			}
			for _, keys := range []string{"h", "\x1b", "/stop\r", "/model big\r"} {
				refused(keys, "control")
			}

			m.Update(newEvents{approval(1, "r", "make")})
			m.pass(AnswerDelay)
			if offered := strings.Contains(m.screen(), "y approve"); offered != (scope == "answer") {
				t.Fatalf("the card for %s:\n%s", scope, m.screen())
			}
			if scope == "watch" {
				refused("y", "answer")
				refused("\t", "answer")
			} else if m.keys("y"); m.calls != 1 {
				t.Errorf("y did not answer:\n%s", m.screen())
			}
		})
	}
}
