// Package remedy turns the remedy that an error carries as data into a command line.
package remedy

import (
	"cmp"
	"fmt"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// advice has each action's words. HOST, SESSION and ARGS stand for the remedy's, where it has them.
var advice = map[wire.Action]string{
	wire.ActionListSessions:      "see the host's sessions with `orca-ctl ps --all HOST`",
	wire.ActionListConversations: "see those that it has with `orca-ctl adopt HOST`",
	wire.ActionListQueue:         "see the prompts and their ids with `orca-ctl queue ls SESSION`",
	wire.ActionListTickets:       "see them with `orca-ctl ticket ls --host HOST --cwd ARGS`",
	wire.ActionReadLogs:          "see `orca-ctl logs SESSION`",
	wire.ActionAttach:            "open it with `orca-ctl attach SESSION`",
	wire.ActionAwaitExit:         "wait for it with `orca-ctl wait SESSION --for exit`",
	wire.ActionStartTerminal:     "run it in a terminal with `orca-ctl run --terminal HOST --provider ARGS`",
	wire.ActionFork:              "carry the conversation on with `orca-ctl fork SESSION`, and remove this session",
	wire.ActionAnswer:            "use `orca-ctl answer SESSION` or `orca-ctl deny SESSION`",
	wire.ActionDecide:            "use `orca-ctl approve SESSION` or `orca-ctl deny SESSION`",
	wire.ActionWithdraw:          "withdraw some with `orca-ctl queue rm SESSION PROMPT`",
	wire.ActionInterrupt:         "end its turn with `orca-ctl interrupt SESSION`",
	wire.ActionStopTask:          "end it with `orca-ctl interrupt SESSION --task ARGS`",
	wire.ActionFilesOnly:         "rewind just the files with --files-only",
	wire.ActionConversationOnly:  "rewind just the conversation with --conversation-only",
	wire.ActionUndoRewind:        "go back with `orca-ctl rewind SESSION --undo`",
	wire.ActionStop:              "end the session with `orca-ctl stop SESSION`",
	wire.ActionStopAndResume:     "run `orca-ctl stop SESSION`, then `orca-ctl resume SESSION`",
	wire.ActionStopAndAdopt:      "end it with `orca-ctl stop SESSION`, then continue its conversation with `orca-ctl adopt HOST`",
	wire.ActionResume:            "run it again with `orca-ctl resume SESSION`",
	wire.ActionResumeAsChat:      "run `orca-ctl resume --structured SESSION` first",
	wire.ActionResumeElsewhere:   "go on in another folder with `orca-ctl resume SESSION --cwd DIR`",
	wire.ActionFinishMove:        "finish the move with `orca-ctl move SESSION ARGS`",
	wire.ActionLogIn:             "log in with `orca-ctl login HOST ARGS`",
	wire.ActionGiveEnv:           "give them again: --env ARGS",
	wire.ActionRemove:            "remove an ended session with `orca-ctl rm SESSION`",
	wire.ActionForget:            "drop an unverifiable session with `orca-ctl rm --forget SESSION`",
	wire.ActionAddRepo:           "add a folder with `orca-ctl repo add --path ARGS --host HOST`",
	wire.ActionInitTickets:       "run `orca-ctl ticket init --host HOST --cwd ARGS` first",
	wire.ActionChooseBase:        "name another with --base",
	wire.ActionChooseTarget:      "name the branch to land on with --into",
	wire.ActionChooseLocalBranch: "name another branch for here with --as",
	wire.ActionHandToAgent:       "hand it to the agent:\n  orca-ctl send SESSION ARGS",
	wire.ActionResumeAndHand:     "hand it to the agent:\n  orca-ctl resume SESSION && orca-ctl send SESSION ARGS",
	wire.ActionChoosePath:        "choose another folder with `orca-ctl worktree create --path`",
	wire.ActionDiscardWorktree:   "give it up with `orca-ctl worktree rm --force ARGS --host HOST`",
	wire.ActionForceClean:        "add --force to end them",
}

// Spell adds the words for an error's remedy to its message. host is what the user calls the host that it came from.
func Spell(err error, host string) error {
	if err == nil {
		return nil
	}
	failure := wire.ErrorOf(err)
	if failure.Remedy == nil || advice[failure.Remedy.Action] == "" {
		return err
	}
	r, session := failure.Remedy, "SESSION"
	if r.Session != "" {
		session = word(strings.TrimPrefix(host+"/"+r.Session, "/"))
	}
	var args []string
	for _, arg := range r.Args {
		args = append(args, word(arg))
	}
	text := strings.NewReplacer("HOST", word(cmp.Or(host, "HOST")), "SESSION", session, "ARGS", cmp.Or(strings.Join(args, " --env "), "DIR")).Replace(advice[r.Action])
	// A message may end in advice of its own, on its last line or after a semicolon.
	if strings.ContainsAny(failure.Message, ";\n") {
		return fmt.Errorf("%w, or %s", err, text)
	}
	return fmt.Errorf("%w; %s", err, text)
}

// word makes a host's text one word of a command line.
func word(text string) string { return plain.Quote(plain.Line(text)) }
