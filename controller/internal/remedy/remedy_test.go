package remedy

import (
	"os"
	"regexp"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestEveryActionHasWords(t *testing.T) {
	source, err := os.ReadFile("../../../wire/remedy.go")
	if err != nil {
		t.Fatal(err)
	}
	actions := regexp.MustCompile(` Action = "(\w+)"`).FindAllSubmatch(source, -1)
	for _, action := range actions {
		if advice[wire.Action(action[1])] == "" {
			t.Errorf("%s has no words", action[1])
		}
	}
	if len(actions) != len(advice) {
		t.Errorf("there are %d actions, and words for %d", len(actions), len(advice))
	}
}

func TestRemedyBecomesACommandThatCanBePasted(t *testing.T) {
	for _, row := range []struct {
		remedy        wire.Remedy
		message, want string
	}{
		{wire.Remedy{Action: wire.ActionStop, Session: "fix"}, "it is live", "it is live; end the session with `orca-ctl stop gpu1/fix`"},
		{wire.Remedy{Action: wire.ActionStop}, "it is frozen; try again", "it is frozen; try again, or end the session with `orca-ctl stop SESSION`"},
		{wire.Remedy{Action: wire.ActionReadLogs, Session: "$(reboot) HOST"}, "done", "done; see `orca-ctl logs 'gpu1/$(reboot) HOST'`"},
		{wire.Remedy{Action: wire.ActionGiveEnv, Args: []string{"A", "B"}}, "missing", "missing; give them again: --env A --env B"},
		{wire.Remedy{Action: "from a later version"}, "it failed", "it failed"},
	} {
		err := Spell(row.remedy.Errorf(wire.CodeConflict, "%s", row.message), "gpu1")
		if got := wire.ErrorOf(err); got.Message != row.want || got.Code != wire.CodeConflict || got.Remedy.Action != row.remedy.Action {
			t.Errorf("got %+v, want %q", got, row.want)
		}
	}
}
