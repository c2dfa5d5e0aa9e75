package holder

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// maxPublishing bounds the commands that a caveat names.
const maxPublishing = 5

// rewindIntent is all that a holder needs to finish a rewind.
type rewindIntent struct {
	ID      string       `json:"id"`
	Rewound wire.Rewound `json:"rewound"`
	Before  moment       `json:"before"`
	// To has the conversation to go on in, if Rewound says that this changes.
	To moment `json:"to"`
	// Untold is what the model is owed afterwards.
	Untold string `json:"untold,omitempty"`
	// Env holds the variables with which git and its settings are found.
	Env []string `json:"env,omitempty"`
}

// rewindPlan is an intent that still lacks its snapshot of the present, and its copy of the conversation.
type rewindPlan struct {
	rewindIntent
	// snapshot says that the present files are to be saved, and branch, if set, makes the copy.
	snapshot bool
	branch   func() (conversation string, err error)
}

// checkRestful refuses a rewind while the provider may be at work.
func (h *holder) checkRestful() error {
	s, name := &h.state, h.record.Session.Name
	if h.run == nil {
		return nil
	}
	switch {
	case h.run.orphan:
		return holderLost(name)
	case h.checkConnected() != nil || !s.Ready:
		return wire.Errorf(wire.CodeSessionBusy, "%s is starting or ending; try again in a moment", name)
	case s.Moving() || s.TurnOpen:
		return wire.Remedy{Action: wire.ActionInterrupt, Session: name}.Errorf(wire.CodeSessionBusy, "%s is in a turn; wait for it", name)
	case len(s.Background) > 0:
		task := s.Background[0]
		return wire.Remedy{Action: wire.ActionStopTask, Session: name, Args: []string{task.ID}}.Errorf(wire.CodeSessionBusy,
			"%s has a background task, %q, which may still change files; wait for it", name, task.Summary)
	}
	return nil
}

// planRewind decides what a rewind does, or refuses it.
func (h *holder) planRewind(call Call, turns []journal.Turn) (*rewindPlan, error) {
	s, want := &h.state, *call.Rewind
	plan := &rewindPlan{rewindIntent: rewindIntent{ID: call.ID, Rewound: wire.Rewound{To: want.To, Undo: want.Undo}, Env: call.GitEnv}}
	plan.Before = moment{point: point{Turn: s.LastTurn}, Time: now(), Conversation: s.Conversation, thread: s.thread, Cost: s.Usage.CostUSD}
	if want.Undo {
		return plan, h.planUndo(plan, turns)
	}
	turn, to, err := h.endOfTurn(turns, want.To)
	if err != nil {
		return nil, err
	}
	only := func(action wire.Action, err error) error {
		refusal := wire.ErrorOf(err)
		return wire.Remedy{Action: action}.Errorf(refusal.Code, "%s", refusal.Message)
	}
	switch {
	case want.ConversationOnly:
		to.Snapshot = ""
	case to.Snapshot == "" && want.FilesOnly:
		return nil, turn.NoCheckpointError()
	case to.Snapshot == "":
		return nil, only(wire.ActionConversationOnly, turn.NoCheckpointError())
	}
	to.MovesTold = h.movesBefore(to.Seq)
	plan.To, plan.Rewound.Files, plan.Rewound.Conversation = to, !want.ConversationOnly, !want.FilesOnly
	plan.snapshot = plan.Rewound.Files || turns[len(turns)-1].End != ""
	if want.FilesOnly {
		plan.Untold = filesNote(describeTurnEnd(turn, want.To))
		return plan, nil
	}
	branch, err := h.brancher(turns, to)
	if err != nil {
		return nil, only(wire.ActionFilesOnly, err)
	}
	plan.branch = func() (string, error) {
		id, err := branch()
		if wire.CodeOf(err) == wire.CodeUnsupported {
			err = only(wire.ActionFilesOnly, err)
		}
		return id, err
	}
	return plan, nil
}

// planUndo returns to all that was before the last rewind, whichever part that took back, since later turns change both.
func (h *holder) planUndo(plan *rewindPlan, turns []journal.Turn) error {
	last := h.state.LastRewind
	if last == nil {
		return wire.Errorf(wire.CodeTurnNotFound, "%s has had no rewind to undo", h.record.Session.Name)
	}
	plan.To, plan.Untold = last.Before, last.Before.Untold
	plan.snapshot, plan.Rewound.Files = plan.To.Snapshot != "", plan.To.Snapshot != ""
	if last.Rewound.Files && !plan.Rewound.Files {
		plan.Rewound.Caveats = []string{"The files stay as they are, since " + otherFolder + "."}
	}
	_, overtaken := position(turns, plan.To)
	plan.Rewound.Conversation = overtaken || plan.To.Conversation != h.state.Conversation
	if !overtaken {
		return nil
	}
	var err error
	if plan.branch, err = h.brancher(turns, plan.To); err != nil {
		plan.keepConversation(err)
	}
	return nil
}

// keepConversation lets an undo bring back the files, though the conversation cannot follow.
func (p *rewindPlan) keepConversation(why error) {
	p.Rewound.Conversation, p.Untold = false, filesNote("just before their last rewind")
	p.Rewound.Caveats = append(p.Rewound.Caveats, "The conversation stays as it is: "+why.Error()+".")
}

// publishingCaveat names the commands since an event whose effects lie outside the host, or is empty.
func (h *holder) publishingCaveat(after uint64) string {
	publishes := regexp.MustCompile(`\bgit( +-[cC] +\S+)* +push\b|\b(gh|glab) +(pr|mr|issue|release) +(create|merge|close|comment)\b|\b(npm|pnpm|yarn|cargo) +publish\b|\bdocker +push\b`)
	var commands []string
	for lines, err := range h.journalLines(after, h.journal.Last()) {
		if err != nil {
			return "The later turns could not be read, so look for yourself whether they pushed or published anything."
		}
		for line := range bytes.Lines(lines) {
			var event wire.Event
			if !bytes.Contains(line, []byte(`"kind":"tool"`)) || json.Unmarshal(line, &event) != nil || event.Tool == nil || event.State != wire.StateCompleted {
				continue
			}
			command := "`" + plain.Brief(event.Tool.Summary, maxSummary/2) + "`"
			if publishes.MatchString(event.Tool.Summary) && !slices.Contains(commands, command) && len(commands) < maxPublishing {
				commands = append(commands, command)
			}
		}
	}
	if commands == nil {
		return ""
	}
	return "What these commands did elsewhere cannot be taken back: " + strings.Join(commands, ", ") + "."
}
