// Package crash marks the steps at which tests kill a process.
//
// Only a build with the tag "crash" acts on them. There a process dies at a point if that point's Trigger file exists
// in its program's folder. It removes the file first, so one file kills one process, and the file's absence proves that
// the point was reached.
package crash

import "strconv"

// A Point is a place between two steps.
type Point uint8

// The points of a holder. An Unrecorded point comes just before a commit, and a Recorded one just after.
const (
	CommandUnrecorded Point = iota
	CommandRecorded
	PromptMarked
	PromptWritten
	SentRecorded
	ReceiptUnrecorded
	ReceiptRecorded
	AnswerRecorded
	StopRecorded
	RunSpawned
	RunRecorded
	RunAdmitted
	RunOpened
	ReadyUnrecorded
	ReadyRecorded
	RewindPrepared
	RewindRecorded
	RewindRestored
	RewindCommitted
	ExitUnrecorded
	ExitRecorded
)

// The points of a gateway.
const (
	StartPlanned Point = ExitRecorded + 1 + iota
	StartFolderMade
	StartClaimed
	StartAnswered
	LandCommitted
	LandMerged
	LandDelivered
	ResumePlanned
)

// The points of a controller.
const (
	CallBound Point = ResumePlanned + 1 + iota
	CallAnswered
	DeployAsked
	DeployPut
	DeploySent

	// Points is how many there are on one host and its controller.
	Points
)

// The points of a move, in the order that it passes them. They lie in its source, its target and its controller.
const (
	MoveChecked Point = Points + iota
	MoveRepositoryMade
	MoveReceived
	MoveUnfenced
	MoveFenced
	MoveStopped
	MoveLeft
	MoveSent
	MoveInstalled
	MoveCreated
	MoveResumed
	MoveUndecided
	MoveDecided
	MoveAnswered
	MoveUnended
	MoveEnded
	// MoveRefused is passed only by a move that is called off.
	MoveRefused

	// AllPoints is how many there are with those of a move.
	AllPoints
)

var names = [AllPoints]string{
	"command-unrecorded", "command-recorded", "prompt-marked", "prompt-written", "sent-recorded",
	"receipt-unrecorded", "receipt-recorded", "answer-recorded", "stop-recorded",
	"run-spawned", "run-recorded", "run-admitted", "run-opened",
	"ready-unrecorded", "ready-recorded",
	"rewind-prepared", "rewind-recorded", "rewind-restored", "rewind-committed",
	"exit-unrecorded", "exit-recorded",
	"start-planned", "start-folder-made", "start-claimed", "start-answered",
	"land-committed", "land-merged", "land-delivered",
	"resume-planned",
	"call-bound", "call-answered", "deploy-asked", "deploy-put", "deploy-sent",
	"move-checked", "move-repository-made", "move-received", "move-unfenced", "move-fenced", "move-stopped", "move-left", "move-sent", "move-installed",
	"move-created", "move-resumed", "move-undecided", "move-decided", "move-answered", "move-unended", "move-ended", "move-refused",
}

// Prefixes of the names of files in the program's folder.
const TriggerPrefix, GoroutineFilePrefix = "crash-at-", "goroutines-of-"

// Name is the point's name in reports.
func (p Point) Name() string { return names[p] }

// Trigger is the name of the file that arms the point.
func (p Point) Trigger() string { return TriggerPrefix + p.Name() }

// GoroutineFile is the name of the file, in the program's folder, to which a crash build writes its number of
// goroutines.
func GoroutineFile(pid int) string { return GoroutineFilePrefix + strconv.Itoa(pid) }
