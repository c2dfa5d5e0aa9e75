package manage

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/hosts"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Choices are what was chosen for a session on some host.
type Choices struct {
	Folder   string       `json:"folder,omitempty"`
	Provider string       `json:"provider,omitempty"`
	Options  wire.Options `json:"options,omitzero"`
	View     string       `json:"view,omitempty"`
}

// FormOptions says what the form for a new session offers.
type FormOptions struct {
	// Hosts has at least Host, with which the form opens.
	Hosts []string
	Host  string
	// Last holds the choices to start from, by host.
	Last map[string]Choices
	// Chosen, if set, hears the choices that started a session, unless a quick command made them.
	Chosen func(host string, choices Choices)
	// Open shows the new session, unless the user has left the form.
	Open func(wire.Session)
}

// NewSession opens the form.
func (a *Actions) NewSession(options FormOptions) {
	f := &form{
		actions: a, FormOptions: options, probed: map[[2]string]*wire.Proof{},
		quick:       row{label: "Quick", blank: "none", options: append([]string{""}, slices.Sorted(maps.Keys(a.Client.Config.Quick))...)},
		host:        row{label: "Host", options: options.Hosts},
		folder:      row{label: "Folder", field: NewField("", "")},
		provider:    row{label: "Provider"},
		model:       row{label: "Model", blank: "default"},
		effort:      row{label: "Effort", blank: "default"},
		permissions: row{label: "Permissions", options: []string{string(wire.PermitAsk), string(wire.PermitEdits), string(wire.PermitPlan), string(wire.PermitFull)}},
		view:        row{label: "View", blank: "default", options: []string{"", "chat", "terminal"}},
		worktree:    row{label: "Worktree", field: NewField("", "optional: a branch, for a checkout of its own")},
		name:        row{label: "Name", field: NewField("", "optional")},
		prompt:      row{label: "Prompt", field: NewField("", "optional")},
	}
	f.choose(&f.host, options.Host)
	f.at, a.form = f.rows()[0], f
}

func (f *form) agent() config.Agent { return f.actions.Client.Config.Quick[f.quick.chosen] }

// choose sets a row, and those that depend on it.
func (f *form) choose(r *row, option string) {
	switch r.chosen = option; {
	case r == &f.quick && option != "":
		agent := f.agent()
		if len(f.Hosts) > 1 && agent.Host != "" {
			f.host.chosen, f.host.options = agent.Host, with(f.Hosts, agent.Host)
		}
		view := map[wire.Route]string{wire.Terminal: "terminal", wire.Structured: "chat"}[agent.Want()]
		f.fill(Choices{Folder: agent.Cwd, Provider: agent.Provider, Options: agent.Start().Options, View: view})
	case r == &f.host && f.quick.chosen != "":
	case r == &f.host, r == &f.quick:
		f.fill(f.Last[f.host.chosen])
	case r == &f.provider:
		f.model.chosen, f.effort.chosen = "", ""
	case r == &f.model:
		f.effort.chosen = ""
	}
	f.prompt.field.placeholder = cmp.Or(f.agent().Prompt, "optional")
	f.listModels()
}

// fill takes choices, and what they leave open from config.toml.
func (f *form) fill(choices Choices) {
	c, host := f.actions.Client, f.host.chosen
	start := wire.Start{Provider: choices.Provider, Options: choices.Options}
	c.Config.Complete(host, &start)
	home := "~"
	if host == hosts.Local {
		home = c.Origin.Dir
	}
	f.folder.field = NewField(choices.Folder, cmp.Or(start.Cwd, home))
	configured := slices.Sorted(maps.Keys(c.Config.Programs(host)))
	f.provider.options = with([]string{"claude", "codex", "gemini", "opencode"}, append(configured, start.Provider, wire.ProviderTerminal)...)
	f.provider.chosen, f.view.chosen = start.Provider, choices.View
	f.model.chosen, f.effort.chosen = choices.Options.Model, choices.Options.Effort
	f.permissions.chosen = string(cmp.Or(start.Options.Permissions, wire.PermitAsk))
}

// with gives a list that has each of more once.
func with(list []string, more ...string) []string {
	list = slices.Clone(list)
	for _, word := range more {
		if !slices.Contains(list, word) {
			list = append(list, word)
		}
	}
	return list
}

func (f *form) probeKey() [2]string { return [2]string{f.host.chosen, f.provider.chosen} }

// listModels lists the models and efforts that the host has named so far.
func (f *form) listModels() {
	models, efforts := []string{""}, []string{""}
	if proof := f.probed[f.probeKey()]; proof != nil {
		for _, model := range proof.Catalog.Models {
			if model.Name != f.model.blank {
				models = with(models, model.Name)
			}
			if model.Name == f.model.chosen || f.model.chosen == "" && model.Default {
				efforts = with(efforts, model.Efforts...)
			}
		}
	}
	f.model.options, f.effort.options = with(models, f.model.chosen), with(efforts, f.effort.chosen)
}

// probe runs the provider on the host, so it waits until its models are wanted.
func (f *form) probe() {
	a, key := f.actions, f.probeKey()
	if _, asked := f.probed[key]; asked {
		return
	}
	f.probed[key] = nil
	a.Loop.Start(func() loop.Outcome {
		proof, err := a.Client.Probe(a.Loop.Context(), key[0], key[1])
		proof.Error = cmp.Or(wire.ErrorOf(err), proof.Error)
		return func() {
			f.probed[key] = &proof
			f.listModels()
		}
	})
}

func (f *form) note() string {
	switch proof, asked := f.probed[f.probeKey()]; {
	case len(f.agent().Command) > 0:
		return look.Faint.On("Runs: " + plain.Line(strings.Join(f.agent().Command, " ")))
	case asked && proof == nil:
		return look.Faint.On("Asking " + plain.Line(f.host.chosen) + " for its models…")
	case asked && proof.Error != nil:
		return look.Alert(plain.Line(proof.Error.Message))
	}
	return ""
}

// request gives the session that the form describes.
func (f *form) request() (wire.Start, Choices, wire.Route) {
	agent := f.agent()
	start := wire.Start{Cwd: f.folder.value(), Name: f.name.value(), Command: agent.Command}
	choices := Choices{Folder: start.Cwd, Provider: f.provider.chosen}
	if len(start.Command) == 0 {
		start.Provider = choices.Provider
	}
	if slices.Contains(f.rows(), &f.prompt) {
		start.Options = wire.Options{Model: f.model.chosen, Effort: f.effort.chosen, Permissions: wire.Permissions(f.permissions.chosen)}
		choices.Options, choices.View = start.Options, f.view.chosen
		if text := cmp.Or(f.prompt.value(), agent.Prompt); text != "" {
			start.Prompt = &wire.Prompt{Text: text}
		}
	}
	return start, choices, map[string]wire.Route{"terminal": wire.Terminal, "chat": wire.Structured}[choices.View]
}

func (f *form) start() {
	a, host := f.actions, f.host.chosen
	env, err := f.agent().Environment(os.LookupEnv)
	if err != nil {
		a.Warn(err.Error())
		return
	}
	session, choices, want := f.request()
	start := ops.Start{Host: host, Session: session, Launch: ops.Launch{ID: f.attempt.Begin(), Want: want, Env: env, Size: a.Size}}
	if branch := f.worktree.value(); branch != "" {
		start.Worktree = &wire.Worktree{Branch: branch, Reuse: true}
	}
	f.starting = true
	var started *wire.Session
	a.Launch("Starting "+cmp.Or(session.Provider, f.quick.chosen), func(ctx context.Context, c *ops.Client) error {
		result, err := c.Start(ctx, start)
		if result != nil {
			started = result.Session
		}
		return err
	}, func(warnings []string, err error) []string {
		f.starting = false
		f.attempt.End(err)
		switch code := wire.CodeOf(err); {
		case started != nil:
			if f.Chosen != nil && f.quick.chosen == "" {
				f.Chosen(host, choices)
			}
			f.started(*started)
			// The dialog and the session's preview say why it is a terminal.
			return slices.DeleteFunc(warnings, func(text string) bool { return ops.Fallback(started) && strings.HasSuffix(text, started.Reason) })
		case f.attempt.Unknown && (code == wire.CodeOutcomeUnknown || code == wire.CodeHostUnreachable):
			a.Warn("The link was lost, so the session may or may not have started. Enter asks again, and starts no second one.")
		}
		return warnings
	})
}

func (f *form) started(session wire.Session) {
	a := f.actions
	if a.form != f {
		return
	}
	if a.form = nil; Fallback(&session) != "" {
		a.dialog = &dialog{text: Fallback(&session), enter: true, yes: func(string) { f.Open(session) }}
	} else {
		f.Open(session)
	}
}
