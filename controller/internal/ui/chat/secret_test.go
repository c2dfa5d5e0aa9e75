package chat

import (
	"strings"
	"testing"
	"testing/synctest"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSecretAnswerIsNeverShownOrKept(t *testing.T) {
	for name, enter := range map[string]func(*model){
		"typed": func(m *model) {
			m.pass(AnswerDelay)
			m.keys("hunter2x")
			m.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
		},
		"typed at once":  func(m *model) { m.keys("hunter2") },
		"pasted":         func(m *model) { m.pass(AnswerDelay); m.Update(tea.PasteMsg{Content: "hunter2\n"}) },
		"pasted at once": func(m *model) { m.Update(tea.PasteMsg{Content: "hunter2"}) },
	} {
		for _, send := range []bool{true, false} {
			synctest.Test(t, func(t *testing.T) {
				m := open(t)
				m.Update(newEvents{{Seq: 1, Kind: wire.KindRequest, ID: "r1", Request: &wire.Request{
					Kind: wire.RequestQuestion, Questions: []wire.Question{{Text: "Password?", Secret: true}, {Text: "User?"}},
				}}})
				enter(m)
				seen := m.screen()
				if send {
					if m.keys("\r"); len(m.request.answers) != 1 || m.request.answers[0][0] != "hunter2" {
						t.Errorf("%s: the answers are %q", name, m.request.answers)
					}
					m.keys("a")
					m.Update(tea.KeyPressMsg{Code: tea.KeyUp})
					seen += m.screen()
				}
				m.Update(newEvents{{Seq: 2, Kind: wire.KindResolution, ID: "r1", State: wire.StateWithdrawn}})
				if seen += m.screen() + m.draft().all() + strings.Join(m.exitLines(), ""); strings.Contains(seen, "hunter") {
					t.Errorf("%s: the secret is in %q", name, seen)
				}
			})
		}
	}
}
