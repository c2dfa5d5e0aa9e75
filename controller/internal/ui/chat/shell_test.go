package chat

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOnlyATypedBangIsACommand(t *testing.T) {
	for name, enter := range map[string]func(*model){
		"escaped": func(m *model) { m.keys(`\!important`) },
		"pasted":  func(m *model) { m.Update(tea.PasteMsg{Content: "!important"}) },
		"recalled": func(m *model) {
			m.Update(history{{Kind: wire.KindPrompt, Text: "!important"}})
			m.Update(tea.KeyPressMsg{Code: tea.KeyUp})
		},
	} {
		m := open(t)
		enter(m)
		if m.keys("\r"); m.shell != nil || len(m.outbox) != 1 || m.outbox[0].prompt.Text != "!important" {
			t.Errorf("%s: the outbox is %+v, and the command %+v", name, m.outbox, m.shell)
		}
	}
}

func TestCommandOfUnknownOutcomeKeepsItsID(t *testing.T) {
	m := open(t)
	m.loop.Close() // No worker starts, so the test gives the outcomes.
	if m.keys("!make\r"); m.shell == nil || m.shell.text != "make" || len(m.outbox) > 0 {
		t.Fatalf("the outbox is %+v, and the command %+v", m.outbox, m.shell)
	}
	id := m.shell.ID
	m.shellEnded(nil, wire.Errorf(wire.CodeOutcomeUnknown, "lost"))
	if m.keys("\r"); m.shell.ID != id {
		t.Fatal("the repeat has another id")
	}
	m.shellEnded(&wire.Session{Verdict: wire.Exited, ExitCode: new(0)}, nil)
	if m.keys("!make\r"); m.shell.ID == id {
		t.Error("a new command took the id of one that has run")
	}
}

func TestFloodFromACommandKeepsItsEnd(t *testing.T) {
	var command shellCommand
	for range 100 {
		command.write(strings.Repeat("line\n", 10_000))
	}
	block := strings.Join(command.block("", 80), "\n")
	if len(command.output) > shellBytes || strings.Count(block, "  line") != shellLines || !strings.Contains(block, fmt.Sprint(1_000_000-shellLines, " earlier lines")) {
		t.Errorf("%d bytes are kept, and shown as:\n%.200s", len(command.output), block)
	}
}

func TestStatusShowsHowFullTheContextIs(t *testing.T) {
	m, status := open(t), idle
	status.Session.Context = &wire.ContextUse{Used: 50_000, Size: 200_000}
	if m.Update(status); !strings.Contains(m.screen(), "context 25%") {
		t.Errorf("the screen is:\n%s", m.screen())
	}
}
