package holder

import (
	"os"
	"path/filepath"
	"slices"
	"sync"

	"orca-ctl.invalid/orca-ctl/agent/internal/journal"
	"orca-ctl.invalid/orca-ctl/agent/internal/launch"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/queue"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/role"
	"orca-ctl.invalid/orca-ctl/internal/crash"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// run is the session's current process.
type run struct {
	plan   *launch.Plan
	family proc.Family
	// orphan says that the process is the child of a holder that is gone.
	orphan bool
	// sweep says that its descendants end with it. A shell's may stay, as they do after ssh.
	sweep bool
	lock  *os.File
	// env is its environment, without what the adapter adds.
	env []string

	// These are set for a structured run.
	adapter     provider.Adapter
	pipes       *pipes
	catalog     wire.Catalog
	requests    requests
	credentials credentials
	given       givenPrompt
	// tells is the prompt that carries the notes that the model is owed.
	tells string

	hooks   hookOrder
	redact  *redactor
	changes *changeCounter
	// snapshots is nil for a shell or command, which has no turns.
	snapshots *snapshotter
	// checkStarted says that the race's check has been started for the turn that ended with the event checkedTurn.
	checkStarted bool
	checkedTurn  uint64

	// stopping is set once it has been asked to end; stopped says that a user asked.
	stopping, stopped bool
	// replaced says that another run is to follow at once.
	replaced bool
	// hostShutdown says that the host itself is ending processes.
	hostShutdown bool
	failure      error
	// forcing is the goroutine that ends the family if the process does not end when asked.
	forcing sync.WaitGroup
	// exit is set once the process is gone, while its family is cleared away.
	exit *registry.Exit
}

// launch starts a run. The process is recorded, and then the command, before
// the provider runs; a holder that dies in between has started nothing.
func (h *holder) launch(call Call) error {
	plan := call.Plan
	switch {
	case h.run != nil:
		return wire.Errorf(wire.CodeSessionLive, "%s is live (%s); attach to it, or stop it first", h.record.Session.Name, h.session().Evidence)
	case plan == nil:
		return wire.Errorf(wire.CodeSessionLive, "%s was live a moment ago; try again", h.record.Session.Name)
	}
	if h.record.Session.Leaving() {
		if err := h.takeBack(call.Move); err != nil {
			return err
		}
	}
	h.limitJournal(plan.Journal)
	if err := h.completeTurns(); err != nil {
		return err
	}
	if err := h.importTranscript(plan.Route); err != nil {
		return err
	}
	if to := plan.NewFolder; to != nil {
		h.forgetSnapshots(wire.Session{Cwd: to.Cwd, Workspace: to.Workspace}, environ.Home(plan.Program.Env))
		h.record.Session.Cwd, h.record.Session.Workspace = to.Cwd, to.Workspace
	}
	run := &run{plan: plan, env: plan.Program.Env}
	h.warnings = nil
	first := role.FirstPrompt(call.Start)
	program, conversation, err := h.prepare(run, plan, first)
	if err != nil {
		return err
	}
	lost := h.lostConversation(plan)
	run.redact = newRedactor(program.Env, plan.Given)
	child, err := h.spawn(run, plan, program)
	if err != nil {
		return err
	}
	crash.At(crash.RunRecorded)
	h.run, h.notifier = run, notifier{command: plan.Notify, env: plan.Program.Env, running: make(chan struct{}, maxNotifying)}
	if run.sweep {
		program.Env = environ.Set(program.Env, run.family.Mark)
	}
	launched := wire.Event{Kind: wire.KindStatus, State: wire.StateLaunched, Fence: h.record.Session.Fence, Text: plan.Reason, Conversation: conversation}
	if call.Op == wire.OpRewind {
		launched.Reason = wire.ReasonRewind
	}
	err = h.recordCommand(call, func(command *journal.Command) {
		h.emit(launched)
		h.addPeer(call.Peer)
		h.state.chooseOnLimit(call.Start, plan)
		if first != nil {
			h.enqueue(call.ID, *first, "", command, h.adder(call))
		}
	})
	if err != nil {
		h.emit(launched)
		child.Abandon()
		run.failure = err
		return err
	}
	crash.At(crash.RunAdmitted)
	if run.failure = child.Open(program); run.failure != nil {
		return nil // Its exit tells the caller.
	}
	crash.At(crash.RunOpened)
	if plan.Provider {
		h.startSnapshots(program.Env, plan.NoCheckpoints)
	}
	if run.adapter != nil {
		run.changes = h.startChangeCounter(program.Env)
		run.adapter.Start()
	} else {
		h.state.Ready, h.state.dirty = true, true
		h.state.Outage = queue.Outage{} // Nothing would tell of its end.
		h.warn(lost)
		if plan.Provider && h.state.Unrecorded.IsZero() {
			h.state.Unrecorded = now()
		}
	}
	return nil
}

// prepare completes the plan's program, and gives a structured run its adapter.
// It also returns the conversation, if that is known before the provider runs.
func (h *holder) prepare(run *run, plan *launch.Plan, first *wire.Prompt) (program proc.Program, conversation string, err error) {
	program = plan.Program
	if !plan.Provider {
		return program, "", nil
	}
	p, err := known.Lookup(h.record.Session.Provider, plan.Settings)
	if err != nil {
		return program, "", err
	}
	spec := h.spec(plan)
	if h.record.Session.Role != "" {
		if p.Confine == nil || plan.Route != wire.Structured {
			return program, "", wire.Errorf(wire.CodeUnsupported, "an %s runs only as a chat with claude or codex", h.record.Session.Role)
		}
		tools, permissions := p.Confine([]string{h.agent, "tools", string(h.folder)})
		spec.Args, spec.Options.Permissions = slices.Concat(spec.Args, tools), permissions
		h.state.Options.Permissions = permissions
	}
	var args, env []string
	switch {
	case plan.Route == wire.Structured:
		if run.adapter, err = p.Open(spec, sink{h}); err != nil {
			return program, "", err
		}
		if first != nil {
			err = run.adapter.CheckPrompt(*first)
		}
		args, env = run.adapter.Command()
		if p.Credentials != "" {
			run.credentials.path = filepath.Join(plan.Root, p.Credentials)
			run.credentials.tried = run.credentials.hash()
		}
	case p.TUI == nil || plan.Plain && spec.Conversation == "":
	case plan.Plain:
		args, conversation, err = p.TUI(provider.Spec{Cwd: spec.Cwd, Root: spec.Root, Conversation: spec.Conversation, Fork: spec.Fork})
	default:
		spec.Hook = []string{h.agent, "hook", string(h.folder), p.Name}
		args, conversation, err = p.TUI(spec)
	}
	run.sweep = !plan.Plain
	program.Args, program.Env = slices.Concat(program.Args, args), environ.Set(program.Env, env...)
	return program, conversation, err
}

func (h *holder) spec(plan *launch.Plan) provider.Spec {
	spec := provider.Spec{
		Cwd: h.record.Session.Cwd, Root: plan.Root, Args: plan.Settings.Args, Env: plan.Program.Env,
		Options: h.state.Options, Conversation: h.state.Conversation, Prompted: h.state.Prompted, Spent: h.state.Usage,
	}
	if source := h.record.Source; source != nil {
		spec.Spent = spec.Spent.Plus(source.Spent)
		// A fork has no transcript of its own until it has been prompted.
		if source.Fork && !h.state.Prompted && source.Conversation != "" {
			spec.Conversation, spec.Fork = source.Conversation, true
		}
	}
	if spec.Spent.CostUSD -= h.state.SpentElsewhere; h.state.Blank {
		spec.Prompted, spec.Spent = false, wire.Usage{}
	}
	return spec
}
