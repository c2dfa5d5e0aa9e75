package manage

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestOnlyACommandThatWasSeenWholeIsTrusted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		question := &trust{loop: loop.New(t.Context()), command: strings.Repeat("make\n", 30), answer: make(chan bool, 1)}
		a := &Actions{Loop: question.loop, Size: wire.Size{Cols: 80, Rows: 24}, trusts: []*trust{question}}
		yesAfter := func(wait time.Duration) bool {
			a.Dialog(77)
			time.Sleep(wait)
			a.Input(tea.KeyPressMsg{Code: 'y', Text: "y"})
			return len(question.answer) > 0
		}
		if yesAfter(trustDelay) {
			t.Fatal("a command taller than the screen was trusted")
		}
		a.Size.Rows = 50
		for range 5 {
			if yesAfter(trustDelay / 2) {
				t.Fatal("a held key trusted it")
			}
		}
		if !yesAfter(trustDelay) || !<-question.answer || a.Asking() {
			t.Fatal("a yes in good time did not trust it")
		}
	})
}
