// Package provider is the contract between a holder and the adapters that
// speak each provider's protocol.
//
// An adapter starts no goroutine, and its only I/O is to read a transcript or a
// file that is about to change. Its holder calls it from one goroutine, hands it
// the provider's lines, and takes its events and writes through a Sink. The
// holder keeps the queue: it gives an adapter one prompt, and the next only
// when that one's turn has ended or it was rejected.
package provider

import (
	"fmt"
	"iter"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Provider is one kind of coding agent.
type Provider struct {
	Name string
	// Program is the name to look for on the PATH.
	Program string
	// RootVariable names its config folder, whose default is DefaultRoot under the home.
	RootVariable string
	DefaultRoot  string
	// Login holds the arguments of its own login, if it has one.
	Login []string
	// CallbackPort is where that login waits for the browser, if it does.
	CallbackPort uint16
	// Credentials names the file in its config folder that a login writes, if one is known.
	Credentials string
	// Oldest is the oldest version that Open can drive, if one is known. The line
	// of its --version that has the number also holds VersionLabel.
	Oldest, VersionLabel string

	// Open makes the adapter for one run. It refuses, with a coded error, a Spec that the provider cannot support.
	Open func(Spec, Sink) (Adapter, error)
	// TUI gives the arguments that open Spec in the provider's own interface,
	// and the conversation's id if it is known beforehand. It is nil if there is none.
	TUI func(Spec) (args []string, conversation string, err error)
	// Hook reads what a TUI passed to Spec.Hook, as arguments and on standard input.
	Hook func(args []string, stdin []byte) HookReport
	// Confine returns the arguments and the permission mode with which it may use an MCP server's tools without asking,
	// and may not edit code. It is nil if that cannot be done.
	Confine func(server []string) (args []string, permissions wire.Permissions)
	// Transcripts is nil if the provider's own files cannot be read.
	Transcripts Transcripts
	// Carrier is nil if its conversations cannot be moved to another host.
	Carrier Carrier
}

// Spec describes one run.
type Spec struct {
	Cwd string
	// Root is the provider's config folder, as an absolute path.
	Root    string
	Options wire.Options
	// Args are the user's extra arguments.
	Args []string
	// Env is the provider's environment, which says where its settings are.
	Env []string
	// Conversation is the one to continue. If it turns out never to have been
	// prompted, the run begins a new one.
	Conversation string
	// Fork continues a copy of Conversation instead.
	Fork bool
	// Prompted says that Conversation has had a prompt.
	Prompted bool
	// Spent is what the conversation has used before this run, for providers
	// that report running totals.
	Spent wire.Usage
	// Probe asks for the handshake alone: no conversation, no model call, no files left.
	Probe bool
	// Hook is a command for a TUI to run whenever its activity changes.
	Hook []string
}

// LostWarning is what to tell a user if the provider called name has no
// transcript of the conversation. It is empty if nothing is lost.
func (s Spec) LostWarning(name string) string {
	if s.Conversation == "" || !s.Prompted && s.Spent == (wire.Usage{}) {
		return ""
	}
	return fmt.Sprintf("the model remembers nothing of the earlier turns: %s has no transcript of conversation %s in %s, "+
		"perhaps because it deletes old ones. This is a new conversation; `orca-ctl logs` still shows what was journaled", name, s.Conversation, s.Root)
}

// Sink takes what an adapter produces.
type Sink interface {
	// Write sends one line, without its newline, to the provider. It never blocks.
	Write(line []byte)
	// Emit journals an event. The holder sets Seq, Cursor and Time, and cuts
	// what is oversized.
	Emit(wire.Event)
	// Ready ends the handshake: the provider takes prompts from now on.
	Ready(conversation string, catalog wire.Catalog)
	// Meter takes what the provider says of its context or its subscription.
	Meter(Reading)
	// Mark names a row that the running turn has put in the transcript, for a Position.
	Mark(id string)
	// Fail ends a run that cannot go on, such as one whose handshake was refused.
	Fail(error)
}

// Reading is a provider's report of its meters. What it leaves out stays as it was.
type Reading struct {
	// Context has no Size if that is not known yet.
	Context *wire.ContextUse
	// Limits have their Window, Used and Resets set.
	Limits []wire.Limit
}

// Adapter speaks to one provider process.
//
// Of each prompt it emits a delivery: accepted, or with a Reason rejected or,
// if an interrupt has cut off the receipt, unknown.
// Unless the prompt was rejected or steered into a running turn, it then emits
// a turn that is started and later ended, both with the prompt's id. Turns
// that the provider begins by itself have no id. Where the only receipt is the
// response at the end of the turn, the turn starts before the delivery.
//
// A request's event has an ID that is unique within the run. The adapter emits
// a resolution only for a request that the provider withdraws.
type Adapter interface {
	// Command gives the program's arguments, and NAME=VALUE pairs to add to its environment.
	Command() (args, env []string)
	// Start begins the handshake, once the process runs.
	Start()
	// Handle takes one line of the provider's output, which it must not keep. It emits a line that it does not
	// understand as a raw event.
	Handle(line []byte)
	// CheckPrompt refuses, with a coded error, what the provider cannot take
	// (images, steering). The holder asks before it admits a prompt.
	CheckPrompt(wire.Prompt) error
	// Prompt writes a prompt. Steer is set only while a turn is running.
	Prompt(Prompt)
	// Answer decides a pending request. The holder has checked that the answer
	// fits the request.
	Answer(wire.Answer)
	// Interrupt ends the running turn and its command. It is harmless when idle.
	Interrupt()
	// Set changes the non-empty options, and calls done once, now or from a
	// later Handle, when the provider has taken or refused them.
	Set(options wire.Options, done func(error))
}

// TaskStopper is an Adapter that emits background events.
type TaskStopper interface {
	// StopTask ends one of the tasks listed there, and calls done as Set does.
	StopTask(id string, done func(error))
}

// Prompt is a prompt on its way to a provider.
type Prompt struct {
	// ID is the user's id for it, which events carry.
	ID string
	// Key is a UUID for it, which the provider stores in its transcript.
	Key string
	wire.Prompt
}

// Transcripts reads the conversations that a provider keeps under a root.
type Transcripts interface {
	// List gives the conversations that were prompted, newest first.
	List(root string) ([]wire.Conversation, error)
	// History gives a conversation's current branch as prompt, text, thinking, tool and notice events, with their Time.
	History(root, conversation string) iter.Seq2[wire.Event, error]
	// Arrived reports whether the transcript proves that the prompt with this
	// Key arrived. False proves nothing.
	Arrived(root, conversation, key string) bool
	// Branch copies a conversation up to a position, and returns the id of the copy, which a run can continue. The id is
	// empty if the model had been told nothing by then. The original stays as it is.
	Branch(root string, at Position) (conversation string, err error)
}

// Position is a place between two turns of a conversation. A turn that was killed may have left none of its marks in
// the transcript, so a position has those of all the turns.
type Position struct {
	Conversation string
	// Kept are the marks of the turns before the place, oldest first, and Dropped those of the turns after it.
	Kept, Dropped []string
	// Time, if set, gives the place instead. A turn in the provider's own interface has no marks.
	Time time.Time
}

// HookReport is what a TUI says of itself through a hook. A field is empty if the call says nothing of it.
type HookReport struct {
	Activity     wire.Activity `json:"activity,omitempty"`
	Conversation string        `json:"conversation,omitempty"`
	// Prompt is one that the user has just sent. What this hook prints goes to the model with it.
	Prompt string `json:"prompt,omitempty"`
	// Since is when the activity began. It is set if the TUI does not wait for this hook, so that the report can arrive late.
	Since time.Time `json:"since,omitzero"`
}
