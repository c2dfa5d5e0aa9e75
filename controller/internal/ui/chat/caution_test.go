package chat

import (
	"strings"
	"testing"
	"testing/synctest"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestFlaggedRequestSaysWhyAndTakesTwoKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t)
		flagged := approval(1, "r1", "rm -rf ~")
		flagged.Request.Reason, flagged.Request.DefaultToNo = "Dangerous rm", true
		m.Update(newEvents{flagged})
		m.pass(AnswerDelay)
		if !strings.Contains(m.screen(), "Flagged as risky · Dangerous rm") {
			t.Errorf("the card is:\n%s", m.screen())
		}
		if m.keys("\ry"); m.request.sending {
			t.Fatal("one key approved it")
		}
		if m.keys("\r"); !m.request.sending {
			t.Error("y and Enter did not approve it")
		}
	})
}

func TestBackgroundTasksAreShownInPlaceOfIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := open(t)
		m.session.Activity, m.session.Background = wire.Idle, []wire.Task{{ID: "b1", Kind: wire.TaskCommand, Summary: "the server"}}
		if screen := m.screen(); strings.Contains(screen, "idle") || !strings.Contains(screen, "1 task") {
			t.Errorf("the screen is:\n%s", screen)
		}
		if m.keys("/tasks\r"); !strings.Contains(m.screen(), "the server") {
			t.Errorf("the menu is:\n%s", m.screen())
		}
	})
}
