// Package runtimes lets a supervisor start and watch agents without knowing
// what runs them. A runtime is chosen by name; importing package orca registers "orca".
package runtimes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Runtime runs agents. Its methods are safe for concurrent use, and their
// errors have a wire.Code. The interface will not gain methods.
type Runtime interface {
	// Spawn starts an agent, or fails with wire.CodeNameInUse if its host has one of that name.
	Spawn(ctx context.Context, spec Spec) (Status, error)
	// Status gives one status for each handle, for one request to each host.
	// An agent whose host does not answer is unverifiable, never absent.
	Status(ctx context.Context, handles ...Handle) ([]Status, error)
	// Interrupt ends what the agent is doing, as Ctrl-C does.
	Interrupt(ctx context.Context, handle Handle) error
	// Close ends the agent and all that it started, and returns with the proof.
	Close(ctx context.Context, handle Handle) (Status, error)
	// Wait returns once the agent has exited, or fails with wire.CodeTimeout.
	Wait(ctx context.Context, handle Handle, timeout time.Duration) (Status, error)
}

// Spec describes an agent: a provider, or else a command in a terminal.
type Spec struct {
	// Host is the caller's own machine if it is empty.
	Host string
	// Name is made up if it is empty.
	Name string
	// Owner marks the agents of one supervisor or manifest.
	Owner string
	// Dir is the folder that it runs in. Empty means the caller's folder or, on another host, the home.
	Dir      string
	Provider string
	Command  []string
	Options  wire.Options
	Prompt   string
	// OnLimit, if set, replaces on_limit of config.toml for this agent.
	OnLimit wire.OnLimit
	// Worktree, if set, is a branch. The agent runs in that branch's worktree, which is made from the repository at Dir if need be.
	Worktree string
	// Push first sends the clone that holds the caller's folder, with its uncommitted work. Dir, if set, is where it goes.
	Push bool
	// Route demands a chat or a terminal for a provider. Empty leaves it to routing.
	Route wire.Route
	// Env holds NAME=VALUE pairs, which reach neither a command line nor a disk.
	Env []string
	// After, if set, is the Fence of the exited agent called Name, which is to run again as it was
	// first described, without its prompt. All who continue the same run get one process.
	After uint64
}

// Handle names an agent for as long as its host keeps it, across restarts of the caller.
type Handle struct {
	Host string
	// ID is empty in a handle that names the agent by Name alone.
	ID   string
	Name string
}

// Status is an agent's state.
type Status struct {
	Handle Handle
	// Absent says that the host has answered, and has no such agent.
	Absent bool
	// Session has the verdict, its evidence, the exit code and the workspace.
	Session wire.Session
}

// Options says which installation a runtime works with. The zero value is the user's own.
type Options struct {
	// Program is the runtime's executable, if that is not the one on the PATH.
	Program string
	// Env stands in for the process's environment, if it is not nil.
	Env []string
	// Trust decides whether a repository's set-up command may run in new worktrees, now and for as
	// long as it stays the same. Nil leaves out a command that the user has not trusted before.
	Trust func(repo, command string) bool
	// Warn, if set, gets what a command would print as a warning. It may be called concurrently.
	Warn func(string)
}

var registry struct {
	sync.Mutex
	open map[string]func(Options) (Runtime, error)
}

// Register makes a runtime available under a name. It panics if the name is taken.
func Register(name string, open func(Options) (Runtime, error)) {
	registry.Lock()
	defer registry.Unlock()
	if registry.open[name] != nil {
		panic(fmt.Sprintf("runtimes: %q is registered twice", name))
	}
	if registry.open == nil {
		registry.open = map[string]func(Options) (Runtime, error){}
	}
	registry.open[name] = open
}

// Check fails, naming those there are, unless a runtime is registered under name.
func Check(name string) error {
	registry.Lock()
	defer registry.Unlock()
	if registry.open[name] == nil {
		return wire.Errorf(wire.CodeUnsupported, "there is no runtime %q; use one of: %s", name, strings.Join(slices.Sorted(maps.Keys(registry.open)), ", "))
	}
	return nil
}

// Open returns the runtime with this name.
func Open(name string, options Options) (Runtime, error) {
	if err := Check(name); err != nil {
		return nil, err
	}
	registry.Lock()
	open := registry.open[name]
	registry.Unlock()
	return open(options)
}
