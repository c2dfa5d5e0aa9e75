package proc

import (
	"os"

	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Program is what to run.
type Program struct {
	Path string   `json:"path"`
	Args []string `json:"args"`
	Env  []string `json:"env"`
	// Limits, if set, replace those of the process that starts it.
	Limits *wire.ProcessLimits `json:"limits,omitempty"`
}

// Start is how to make a Gated child. It has a Terminal, or else Pipes.
type Start struct {
	// Agent is this program, whose `gate` command must call Gate.
	Agent, Dir string
	Pipes      [3]*os.File
	Terminal   spawn.Terminal
	// Program is needed now on Windows, which cannot turn one program into another.
	Program Program
	// Bound makes the child's descendants end with it.
	Bound bool
}

// cannotRun is the exit code of a gate that ran nothing.
const cannotRun = 126

// Exit is how a child ended.
type Exit struct {
	PID int
	// Code is as a shell gives it: 128 plus the number, for a signal.
	Code int
	// How is the same in words.
	How string
}
