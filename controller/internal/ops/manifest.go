package ops

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/manifest"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Action is what Up or Down does with an agent.
type Action string

// The actions.
const (
	ActionStart  Action = "start"
	ActionResume Action = "resume"
	ActionStop   Action = "stop"
	ActionNone   Action = "none"
)

const (
	// transitionTimeout is how long an agent may be between two states, and transitionPoll the time between checks.
	transitionTimeout = 10 * time.Second
	transitionPoll    = 100 * time.Millisecond
)

// Manifest is a file of agents to bring up or down.
type Manifest struct {
	Path string
	// DryRun gives each agent's action, and changes nothing.
	DryRun bool
}

// Up starts the agents of a manifest that are missing, and resumes those that were stopped or lost in a reboot.
// One that runs, has ended by itself, or is unverifiable is left as it is.
func (c *Client) Up(ctx context.Context, request Manifest) ([]Outcome, error) {
	m, err := manifest.Load(request.Path, c.Config)
	if err != nil {
		return nil, err
	}
	specs, err := specsOf(m)
	if err != nil {
		return nil, err
	}
	return c.forEachAgent(ctx, m, "up", func(d deployment, i int, status runtimes.Status, o *Outcome) error {
		spec := specs[i]
		switch {
		case status.Absent:
			o.Action = ActionStart
		case !runsSpec(status.Session, spec):
			return wire.Errorf(wire.CodeConflict, "it was started with another command or provider than the manifest now gives; stop and remove it, and run up again")
		case status.Session.Stopped || status.Session.Lost:
			o.Action, spec.After = ActionResume, status.Session.Fence
		}
		if o.Action != ActionNone {
			if request.DryRun {
				return nil
			}
			return d.spawn(ctx, spec, status.Handle, o)
		}
		c.warnOfFallback(o.Session)
		return nil
	})
}

// Down stops the agents of a manifest, and waits for proof.
func (c *Client) Down(ctx context.Context, request Manifest) ([]Outcome, error) {
	m, err := manifest.Load(request.Path, c.Config)
	if err != nil {
		return nil, err
	}
	return c.forEachAgent(ctx, m, "down", func(d deployment, _ int, status runtimes.Status, o *Outcome) error {
		if status.Session.Verdict != wire.Live {
			return nil
		}
		if o.Action = ActionStop; request.DryRun {
			return nil
		}
		closed, err := d.runtime.Close(ctx, status.Handle)
		if err == nil {
			o.Session = &closed.Session
		}
		return err
	})
}

func specsOf(m *manifest.Manifest) ([]runtimes.Spec, error) {
	var specs []runtimes.Spec
	for _, agent := range m.Agents {
		env, err := agent.Environment(os.LookupEnv)
		if err != nil {
			return nil, fmt.Errorf("the agent %s: %w", agent.Name, err)
		}
		start := agent.Start()
		specs = append(specs, runtimes.Spec{
			Host: agent.Host, Name: agent.Name, Owner: m.Owner(), Dir: start.Cwd, Provider: start.Provider, Command: start.Command,
			Options: start.Options, Prompt: agent.Prompt, Route: agent.Want(), Env: env, OnLimit: start.OnLimit, Worktree: agent.Worktree,
		})
	}
	return specs, nil
}

// runsSpec reports whether a session runs the program that a spec names.
func runsSpec(session wire.Session, spec runtimes.Spec) bool {
	if len(spec.Command) > 0 {
		return slices.Equal(session.Command, spec.Command)
	}
	return spec.Provider == "" || strings.EqualFold(session.Provider, spec.Provider)
}

// deployment is the runtime that runs a manifest's agents.
type deployment struct {
	runtime runtimes.Runtime
	owner   string
}

// forEachAgent gets the status of a manifest's agents, and acts on each that is absent or provably belongs to the
// manifest.
func (c *Client) forEachAgent(ctx context.Context, m *manifest.Manifest, doing string, act func(deployment, int, runtimes.Status, *Outcome) error) ([]Outcome, error) {
	runtime, err := runtimes.Open(m.Runtime, runtimes.Options{Program: c.Program, Env: c.Origin.Env, Trust: askOnce(c.Trust), Warn: c.Warn})
	if err != nil {
		return nil, err
	}
	d := deployment{runtime: runtime, owner: m.Owner()}
	var names []string
	var handles []runtimes.Handle
	for _, agent := range m.Agents {
		names, handles = append(names, agent.Host), append(handles, runtimes.Handle{Host: agent.Host, Name: agent.Name})
	}
	// A runtime asks no questions, so hosts that have some are reached from here first.
	if c.Ask != nil {
		if _, err := c.List(ctx, List{Hosts: names, Timeout: api.Forever}); err != nil {
			return nil, err
		}
	}
	statuses, err := d.stableStatus(ctx, handles...)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(statuses))
	c.forEach(outcomes, doing, func(i int, o *Outcome) error {
		status := statuses[i]
		if *o = (Outcome{Host: handles[i].Host, Name: handles[i].Name, Action: ActionNone}); !status.Absent {
			o.Session = &status.Session
		}
		switch {
		case status.Absent:
		case status.Session.Verdict == wire.Unverifiable:
			return wire.Errorf(wire.CodeUnverifiable, "it is unverifiable, and was left as it is: %s", status.Session.Evidence)
		case status.Session.Owner != d.owner:
			return wire.Errorf(wire.CodeNameInUse, "a session of that name is not this manifest's; rename the agent, or remove that session")
		}
		return act(d, i, status, o)
	})
	return outcomes, nil
}

func (d deployment) spawn(ctx context.Context, spec runtimes.Spec, handle runtimes.Handle, o *Outcome) error {
	spawned, err := d.runtime.Spawn(ctx, spec)
	if code := wire.CodeOf(err); code == wire.CodeNameInUse || code == wire.CodeSessionLive {
		// Another Up may have come first.
		if now, _ := d.stableStatus(ctx, handle); len(now) == 1 && now[0].Session.Verdict != wire.Unverifiable && now[0].Session.Owner == d.owner {
			spawned, o.Action, err = now[0], ActionNone, nil
		}
	}
	if spawned.Handle.ID != "" {
		o.Session = &spawned.Session
	}
	return err
}

// stableStatus returns statuses once no agent is between two states, or after transitionTimeout.
func (d deployment) stableStatus(ctx context.Context, handles ...runtimes.Handle) ([]runtimes.Status, error) {
	for deadline := time.Now().Add(transitionTimeout); ; time.Sleep(transitionPoll) {
		statuses, err := d.runtime.Status(ctx, handles...)
		if err != nil || !slices.ContainsFunc(statuses, inTransition) || time.Now().After(deadline) {
			return statuses, err
		}
	}
}

// inTransition reports whether another Up is just starting an agent, or its host has yet to say how it ended.
func inTransition(status runtimes.Status) bool {
	s := status.Session
	if s.Verdict == wire.Exited {
		return client.ExitPending(s)
	}
	return s.Owner != "" && s.PID == 0 && s.LastKnown == nil
}

// askOnce puts a question of trust to the user once, however many agents start in that repository together.
func askOnce(trust func(repo, command string) bool) func(repo, command string) bool {
	var mu sync.Mutex
	answers := map[[2]string]bool{}
	return func(repo, command string) bool {
		mu.Lock()
		defer mu.Unlock()
		question := [2]string{repo, command}
		if _, asked := answers[question]; !asked {
			answers[question] = trust != nil && trust(repo, command)
		}
		return answers[question]
	}
}
