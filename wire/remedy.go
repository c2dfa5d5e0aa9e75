package wire

import "fmt"

// Remedy is something that the user can do about an Error. A host sends it as data, and each front end puts it in its
// own words. A Remedy with an unknown Action is ignored.
type Remedy struct {
	Action Action `json:"action"`
	// Session is the name of the session to do it to, if there is one.
	Session string `json:"session,omitempty"`
	// Args are the operands that the Action names.
	Args []string `json:"args,omitempty"`
}

// Action names a Remedy.
type Action string

// The actions. Those with a comment take Args.
const (
	ActionListSessions      Action = "list_sessions"
	ActionListConversations Action = "list_conversations"
	ActionListQueue         Action = "list_queue"
	ActionListTickets       Action = "list_tickets" // the folder
	ActionReadLogs          Action = "read_logs"
	ActionAttach            Action = "attach"
	ActionAwaitExit         Action = "await_exit"
	ActionStartTerminal     Action = "start_terminal" // the provider
	ActionFork              Action = "fork"
	ActionAnswer            Action = "answer"
	ActionDecide            Action = "decide"
	ActionWithdraw          Action = "withdraw"
	ActionInterrupt         Action = "interrupt"
	ActionFilesOnly         Action = "files_only"
	ActionConversationOnly  Action = "conversation_only"
	ActionUndoRewind        Action = "undo_rewind"
	ActionStopTask          Action = "stop_task" // its id
	ActionStop              Action = "stop"
	ActionStopAndResume     Action = "stop_and_resume"
	ActionStopAndAdopt      Action = "stop_and_adopt"
	ActionResume            Action = "resume"
	ActionResumeAsChat      Action = "resume_as_chat"
	ActionResumeElsewhere   Action = "resume_elsewhere"
	ActionFinishMove        Action = "finish_move" // the target
	ActionLogIn             Action = "log_in"      // the provider
	ActionGiveEnv           Action = "give_env"    // the variables' names
	ActionRemove            Action = "remove"
	ActionForget            Action = "forget"
	ActionAddRepo           Action = "add_repo"     // the folder, if it is known
	ActionInitTickets       Action = "init_tickets" // the folder
	ActionChooseBase        Action = "choose_base"
	ActionChooseTarget      Action = "choose_target"
	ActionChooseLocalBranch Action = "choose_local_branch"
	ActionHandToAgent       Action = "hand_to_agent"   // the prompt
	ActionResumeAndHand     Action = "resume_and_hand" // the prompt
	ActionChoosePath        Action = "choose_path"
	ActionDiscardWorktree   Action = "discard_worktree" // its path
	ActionForceClean        Action = "force_clean"
)

// Errorf is the package's Errorf for a failure that has this remedy.
func (r Remedy) Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...), Remedy: &r}
}
