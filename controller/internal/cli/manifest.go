package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/client"
	"orca-ctl.invalid/orca-ctl/controller/internal/manifest"
	_ "orca-ctl.invalid/orca-ctl/controller/orca" // The default runtime.
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/wire"
)

// What up and down do with an agent.
const (
	actionStart  = "start"
	actionResume = "resume"
	actionStop   = "stop"
	actionNone   = "none"
)

const (
	// changePatience is how long an agent may be between two states, and changePause the time between looks at it.
	changePatience = 10 * time.Second
	changePause    = 100 * time.Millisecond
)

// deployment is a manifest, with how each of its agents stands.
type deployment struct {
	*manifest.Manifest
	runtime  runtimes.Runtime
	statuses []runtimes.Status
	outcomes []outcome
}

// manifestCommand makes up or down. prepare may refuse the manifest before any host is asked; act handles one agent.
func (a *app) manifestCommand(command *cobra.Command, prepare func(*manifest.Manifest) error, act func(ctx context.Context, d *deployment, i int, dry bool) error) *cobra.Command {
	var dry bool
	command.Args = cobra.ExactArgs(1)
	command.Flags().BoolVar(&dry, "dry-run", false, "show the plan, and change nothing")
	return a.command(command, func(ctx context.Context, args []string) error {
		m, err := manifest.Load(args[0], a.client.Config)
		if err == nil {
			err = prepare(m)
		}
		if err != nil {
			return err
		}
		d, err := a.inspect(ctx, m)
		if err != nil {
			return err
		}
		a.forEach(d.outcomes, command.Name(), func(i int, o *outcome) error {
			switch status := d.statuses[i]; {
			case status.Absent:
			case status.Session.Verdict == wire.Unverifiable:
				return wire.Errorf(wire.CodeUnverifiable, "it is unverifiable, and was left as it is: %s", status.Session.Evidence)
			case status.Session.Owner != d.Owner():
				return wire.Errorf(wire.CodeNameInUse, "a session of that name is not this manifest's; rename the agent, or remove that session")
			}
			return act(ctx, d, i, dry)
		})
		return a.report(d.outcomes, func(o outcome) string {
			switch {
			case dry && o.Action != actionNone:
				return "would " + o.Action
			case o.Session == nil:
				return "not on the host"
			}
			done := map[string]string{actionStart: "started: ", actionResume: "resumed: ", actionNone: "already " + string(o.Session.Verdict) + ": "}
			return done[o.Action] + o.Session.Evidence
		})
	})
}

// inspect asks the manifest's runtime how its agents stand.
func (a *app) inspect(ctx context.Context, m *manifest.Manifest) (d *deployment, err error) {
	d = &deployment{Manifest: m}
	if d.runtime, err = runtimes.Open(m.Runtime, runtimes.Options{Program: a.client.Program, Env: a.environ()}); err != nil {
		return nil, err
	}
	var names []string
	var handles []runtimes.Handle
	for _, agent := range m.Agents {
		names, handles = append(names, agent.Host), append(handles, runtimes.Handle{Host: agent.Host, Name: agent.Name})
	}
	// A runtime asks no questions, so hosts that have some are reached from here first.
	if a.client.Ask != nil {
		if _, err := a.survey(ctx, names, api.Forever, true); err != nil {
			return nil, err
		}
	}
	if d.statuses, err = d.settled(ctx, handles...); err != nil {
		return nil, err
	}
	for i, status := range d.statuses {
		d.outcomes = append(d.outcomes, outcome{Host: handles[i].Host, Name: handles[i].Name, Action: actionNone})
		if !status.Absent {
			d.outcomes[i].Session = &status.Session
		}
	}
	return d, nil
}

// settled gives statuses once no agent is changing, or they have had time to.
func (d *deployment) settled(ctx context.Context, handles ...runtimes.Handle) ([]runtimes.Status, error) {
	for giveUp := time.Now().Add(changePatience); ; time.Sleep(changePause) {
		statuses, err := d.runtime.Status(ctx, handles...)
		if err != nil || !slices.ContainsFunc(statuses, changing) || time.Now().After(giveUp) {
			return statuses, err
		}
	}
}

// changing reports whether another `up` is just starting an agent, or its host has yet to say how it ended.
func changing(status runtimes.Status) bool {
	s := status.Session
	if s.Verdict == wire.Exited {
		return client.Unexplained(s)
	}
	return s.Owner != "" && s.PID == 0 && s.LastKnown == nil
}

func (a *app) up() *cobra.Command {
	var specs []runtimes.Spec
	prepare := func(m *manifest.Manifest) error {
		for _, agent := range m.Agents {
			env, err := agent.Environment(os.LookupEnv)
			if err != nil {
				return fmt.Errorf("the agent %s: %w", agent.Name, err)
			}
			start := agent.Start()
			specs = append(specs, runtimes.Spec{
				Host: agent.Host, Name: agent.Name, Dir: start.Cwd, Provider: start.Provider, Command: start.Command,
				Options: start.Options, Prompt: agent.Prompt, Route: agent.Want(), Env: env,
			})
		}
		return nil
	}
	return a.manifestCommand(&cobra.Command{
		Use:   "up FILE",
		Short: "Start the agents of a manifest that are missing",
		Long: `Start the agents of a manifest that are missing, and resume those that were stopped or lost in a reboot.
One that runs, has ended by itself, or is unverifiable is left as it is, so running this again starts nothing twice.

  [defaults]
  host = "gpu1"
  cwd = "app"

  [[agents]]
  name = "reviewer"
  prompt = "review the last commit"

  [[agents]]
  name = "server"
  command = "make serve"

The keys of both tables are host, provider, command, cwd, prompt, model, effort, permissions, view, env and pass_env.`,
		Example: "  orca-ctl up agents.toml --dry-run\n  orca-ctl up agents.toml",
	}, prepare, func(ctx context.Context, d *deployment, i int, dry bool) error {
		o, status := &d.outcomes[i], d.statuses[i]
		switch {
		case status.Absent:
			o.Action = actionStart
		case !fitsSpec(status.Session, specs[i]):
			return wire.Errorf(wire.CodeConflict, "it was started with another command or provider than the manifest now gives; stop and remove it, and run up again")
		case status.Session.Stopped || status.Session.Lost:
			o.Action, specs[i].After = actionResume, status.Session.Fence
		}
		if o.Action == actionNone {
			a.warnOfFallback(o.Session)
		}
		if dry || o.Action == actionNone {
			return nil
		}
		specs[i].Owner = d.Owner()
		spawned, err := d.runtime.Spawn(ctx, specs[i])
		if code := wire.CodeOf(err); code == wire.CodeNameInUse || code == wire.CodeSessionLive {
			// Another `up` has come first.
			if again, _ := d.settled(ctx, status.Handle); len(again) == 1 && again[0].Session.Verdict != wire.Unverifiable && again[0].Session.Owner == d.Owner() {
				spawned, o.Action, err = again[0], actionNone, nil
			}
		}
		if spawned.Handle.ID != "" {
			o.Session = &spawned.Session
			a.warnOfFallback(o.Session)
		}
		return err
	})
}

// fitsSpec reports whether a session runs the program that a spec names.
func fitsSpec(session wire.Session, spec runtimes.Spec) bool {
	if len(spec.Command) > 0 {
		return slices.Equal(session.Command, spec.Command)
	}
	return spec.Provider == "" || strings.EqualFold(session.Provider, spec.Provider)
}

func (a *app) down() *cobra.Command {
	return a.manifestCommand(&cobra.Command{
		Use:     "down FILE",
		Short:   "Stop the agents of a manifest, and wait for proof",
		Example: "  orca-ctl down agents.toml",
	}, func(*manifest.Manifest) error { return nil }, func(ctx context.Context, d *deployment, i int, dry bool) error {
		o, status := &d.outcomes[i], d.statuses[i]
		if status.Session.Verdict != wire.Live {
			return nil
		}
		if o.Action = actionStop; dry {
			return nil
		}
		closed, err := d.runtime.Close(ctx, status.Handle)
		if err == nil {
			o.Session = &closed.Session
		}
		return err
	})
}
