//go:build linux

package chaos

import (
	"encoding/json"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The states of a repository that is being rewound. Any other is a mixture.
const (
	filesBefore = "before"
	filesLater  = "later"
)

// rewind takes a session's files back, and with the real providers its conversation, and then undoes that.
func (t *task) rewind() {
	t.makeRepo()
	t.startChat()
	turn := t.checkpointedTurn()
	t.edit("cd " + t.repo + " && for file in f*; do echo later >$file; done && echo later >new")
	back := []string{"rewind", t.address(), "--to", fmt.Sprint(turn)}
	if !t.Real {
		back = append(back, "--files-only") // The stand-in's transcript has no replies to go back to.
	}
	from := filesLater
	t.until("the rewind is done", func() bool {
		done, whole := t.rewindOnce(from, filesBefore, back...)
		if !whole {
			from = ""
		}
		return done
	})
	if from != "" {
		t.rewindOnce(filesBefore, filesLater, "rewind", t.address(), "--undo")
	}
	t.finish()
}

// checkpointedTurn has turns run until the end of one has a snapshot.
func (t *task) checkpointedTurn() (number int) {
	t.until("a turn has a checkpoint", func() bool {
		t.talk()
		var document struct{ Result struct{ Turns []wire.Turn } }
		outcome := t.try("turns", t.address())
		if outcome.Error.Code == wire.CodeUnsupported { // Another user's released gateway has replaced a killed holder.
			t.achieve(nil, "stop", t.address())
		}
		_ = json.Unmarshal([]byte(outcome.Stdout), &document)
		for _, turn := range document.Result.Turns {
			if turn.End != "" && turn.State == wire.StateCompleted {
				number = turn.Number
			}
		}
		return number > 0
	})
	t.rest()
	return number
}

// rewindOnce repeats a rewind under one id until the host has judged it, and compares that with the files.
// whole is false if the host has owned up to restoring only some, as it may on a full disk. The next from is then empty.
func (t *task) rewindOnce(from, to string, args ...string) (done, whole bool) {
	args = append(args, "--id", t.newID())
	var outcome laptop.Outcome
	var seen []string
	t.until("the host judges the rewind", func() bool {
		outcome = t.try(args...)
		// A command is admitted only once a rewind that a crash cut short is over.
		t.until("the session takes a command", func() bool { t.state(); return t.try("interrupt", t.address()).OK })
		seen = append(seen, t.files())
		// Any other refusal may have come before the host looked for the id.
		return outcome.OK || judged(outcome) && (strings.Contains(outcome.Error.Message, "the rewind failed") || from == "" || seen[len(seen)-1] == from)
	})
	if strings.Contains(outcome.Error.Message, "only some files") {
		return false, false
	}
	for i, now := range seen {
		if now != from && now != to && from != "" || i == len(seen)-1 && outcome.OK && now != to {
			t.broke(TornRewind, "the answer was %q, and the files were %q", outcome.Error.Message, seen)
		}
	}
	return outcome.OK, true
}

func (t *task) files() string {
	counts, _ := t.look(t.session.host, fmt.Sprintf("cd %s; echo $(cat ./* | grep -c ' of ') $(cat ./* | grep -c later) $(ls | wc -l)", t.repo))
	switch counts {
	case fmt.Sprint(repoFiles, 0, repoFiles):
		return filesBefore
	case fmt.Sprint(0, repoFiles+1, repoFiles+1):
		return filesLater
	}
	return "a mixture (earlier, later, all: " + counts + ")"
}
