package manage

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/composer"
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
	// Like, if set, is a session on Host whose settings the new one takes, on a new branch.
	Like *wire.Session
	// Chosen, if set, hears the choices that started a session, unless a quick command made them.
	Chosen func(host string, choices Choices)
	// Open shows the new session, unless the user has left the form.
	Open func(wire.Session)
}

// NewSession opens the form.
func (a *Actions) NewSession(options FormOptions) {
	a.prompt = cmp.Or(a.prompt, composer.New())
	f := &form{
		actions: a, FormOptions: options, probed: map[[2]string]*wire.Proof{}, asked: map[[2]string]*hostProviders{}, branchSuffix: strings.ToLower(rand.Text()[:4]),
		quick:       row{label: "Quick", blank: "none", options: append([]string{""}, slices.Sorted(maps.Keys(a.Client.Config.Quick))...)},
		host:        row{label: "Host", options: options.Hosts},
		folder:      row{label: "Folder", field: NewField("", "")},
		provider:    row{label: "Provider"},
		model:       row{label: "Model", blank: "default"},
		effort:      row{label: "Effort", blank: "default"},
		permissions: row{label: "Permissions", options: []string{string(wire.PermitAsk), string(wire.PermitEdits), string(wire.PermitPlan), string(wire.PermitFull)}},
		view:        row{label: "View", blank: "default", options: []string{"", "chat", "terminal"}},
		push:        row{label: "Push", blank: "no", options: []string{"", "this clone"}},
		worktree:    row{label: "Worktree", field: NewField("", "optional: a branch, for a checkout of its own")},
		name:        row{label: "Name", field: NewField("", "optional")},
		prompt:      row{label: "Prompt", text: a.prompt},
	}
	f.clone = a.Client.Clone()
	f.choose(&f.host, options.Host)
	f.at, a.form = f.rows()[0], f
}

func (f *form) agent() config.Agent { return f.actions.Client.Config.Quick[f.quick.chosen] }

// pushing reports whether the session is to start on a push of the clone.
func (f *form) pushing() bool { return f.push.chosen != "" && slices.Contains(f.rows(), &f.push) }

// choose sets a row, and those that depend on it.
func (f *form) choose(r *row, option string) {
	switch r.chosen = option; {
	case r == &f.quick && option != "":
		agent := f.agent()
		if len(f.Hosts) > 1 && agent.Host != "" {
			f.host.chosen, f.host.options = agent.Host, with(f.Hosts, agent.Host)
		}
		view := map[wire.Route]string{wire.Terminal: "terminal", wire.Structured: "chat"}[agent.Want()]
		if agent.Worktree != "" {
			f.worktree.field = NewField(agent.Worktree, "")
		}
		f.fill(Choices{Folder: agent.Cwd, Provider: agent.Provider, Options: agent.Start().Options, View: view})
	case r == &f.host && f.Like != nil:
		f.fill(choicesOf(f.Like))
	case r == &f.host && (f.quick.chosen != "" || f.pushing()):
		f.askProviders()
	case r == &f.host, r == &f.quick:
		f.fill(f.Last[f.host.chosen])
	case r == &f.push && option != "" && f.folder.value() == f.Last[f.host.chosen].Folder:
		f.folder.field.Set("") // The folder of the host's last session may belong to another project.
	case r == &f.provider:
		f.model.chosen, f.effort.chosen = "", ""
	case r == &f.model:
		f.effort.chosen = ""
	}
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
	f.folder.field, f.usualFolder = NewField(choices.Folder, ""), cmp.Or(start.Cwd, home)
	f.provider.chosen, f.view.chosen = start.Provider, choices.View
	f.model.chosen, f.effort.chosen = choices.Options.Model, choices.Options.Effort
	f.permissions.chosen = string(cmp.Or(start.Options.Permissions, wire.PermitAsk))
	f.askProviders()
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

func (f *form) promptHint() string {
	if f.Like != nil {
		return "what should it do?"
	}
	return cmp.Or(plain.Line(f.agent().Prompt), "optional")
}

func (f *form) note() string {
	switch proof, asked := f.probed[f.probeKey()]; {
	case len(f.agent().Command) > 0:
		return look.Faint.On("Runs: " + plain.Line(strings.Join(f.agent().Command, " ")))
	case asked && proof == nil:
		return look.Faint.On("Asking " + plain.Line(f.host.chosen) + " for its models…")
	case asked && proof.Error != nil:
		return look.Alert(plain.Line(proof.Error.Message))
	case f.hasNoAgent():
		return look.Alert(plain.Line("No coding agent was found on " + f.host.chosen + ". Install one there, or give its path in config.toml."))
	case f.pushing():
		return look.Faint.On(plain.Line("Sends " + f.clone + " first: its branch, and its staged, unstaged and new files."))
	case f.Like != nil && len(f.Like.Env) > 0:
		return look.Alert(plain.Line("The new session will not have the variables given with --env: " + strings.Join(f.Like.Env, ", ") + "."))
	}
	return ""
}

// request gives the session that the form describes.
func (f *form) request() (ops.Start, Choices) {
	agent := f.agent()
	start := wire.Start{Cwd: f.folder.value(), Name: f.name.value(), Command: agent.Command}
	choices := Choices{Folder: start.Cwd, Provider: f.provider.chosen}
	if len(start.Command) == 0 {
		start.Provider = choices.Provider
	}
	if slices.Contains(f.rows(), &f.prompt) {
		start.Options = wire.Options{Model: f.model.chosen, Effort: f.effort.chosen, Permissions: wire.Permissions(f.permissions.chosen)}
		choices.Options, choices.View = start.Options, f.view.chosen
		if f.prompt.value() != "" {
			start.Prompt = new(f.prompt.text.Prompt(f.prompt.text.Draft()))
		} else if agent.Prompt != "" {
			start.Prompt = &wire.Prompt{Text: agent.Prompt}
		}
	}
	want := map[string]wire.Route{"terminal": wire.Terminal, "chat": wire.Structured}[choices.View]
	request := ops.Start{Host: f.host.chosen, Session: start, Push: f.pushing(), Launch: ops.Launch{Want: want, Size: f.actions.Size}}
	if branch := f.worktree.value(); branch != "" {
		request.Worktree = &wire.Worktree{Branch: branch, Reuse: true}
	} else if f.Like != nil {
		firstLine, _, _ := strings.Cut(f.prompt.value(), "\n")
		request.Worktree, request.Session.Title = &wire.Worktree{Branch: f.newBranch()}, cmp.Or(start.Name, plain.Brief(firstLine, titleBytes))
	}
	return request, choices
}

func (f *form) start() {
	a, host := f.actions, f.host.chosen
	env, err := f.agent().Environment(os.LookupEnv)
	if err != nil {
		a.Warn(err.Error())
		return
	}
	if f.Like != nil && f.prompt.value() == "" && f.worktree.value() == "" {
		a.Warn("Write a prompt, or name a branch under Worktree.")
		return
	}
	start, choices := f.request()
	start.Launch.ID, start.Launch.Env = f.attempt.Begin(), env
	// The prompt is this start's now: a form that is opened meanwhile begins with an empty one.
	a.prompt = nil
	f.starting = true
	var started *wire.Session
	a.Launch("Starting "+cmp.Or(start.Session.Provider, f.quick.chosen), func(ctx context.Context, c *ops.Client) error {
		result, err := c.Start(ctx, start)
		if result != nil {
			started = result.Session
		}
		return err
	}, func(warnings []string, err error) []string {
		f.starting = false
		if f.attempt.End(err); started == nil {
			a.prompt = cmp.Or(a.prompt, f.prompt.text)
		}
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
