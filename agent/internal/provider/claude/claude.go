// Package claude speaks to Claude Code through its stream-json protocol.
package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

const name = "claude"

// Provider is Claude Code.
var Provider = provider.Provider{
	Name:         name,
	Program:      "claude",
	Oldest:       "2.1.150",
	VersionLabel: "Claude Code",
	RootVariable: "CLAUDE_CONFIG_DIR",
	DefaultRoot:  ".claude",
	Confine:      confine,
	Login:        []string{"auth", "login"},
	Credentials:  ".credentials.json",
	Open:         open,
	TUI:          tui,
	Hook:         hook,
	Transcripts:  transcripts{},
	Carrier:      transcripts{},
}

// verified is the first version that is known to need none of the workarounds for adapter.old.
var verified = []int{2, 1, 328}

type adapter struct {
	*relay.Relay
	spec         provider.Spec
	args         []string
	resumed      bool
	ready        bool
	conversation string
	catalog      wire.Catalog
	options      wire.Options

	// old says that this version is older than verified.
	old bool

	// mode is Claude's permission mode, if known, and beforePlan the last one other than plan.
	mode, beforePlan          string
	planGuarded, warnedOfAuto bool

	lastCall int
	calls    map[string]func(json.RawMessage, error)

	// waiting holds the prompts that were written and not yet taken up.
	waiting []sent
	// hasLifecycle says that Claude reports each prompt's life cycle.
	hasLifecycle bool
	// busy is set while Claude considers itself in a turn, and answering once it has called the model in that turn.
	busy, answering bool
	// outcome is set once Claude has ended its turn. Ours stays open while a
	// steer waits, since Claude goes on with that.
	outcome  *relay.Outcome
	stopping bool
	// streaming names the response that has begun and not ended.
	streaming string
	// retrying says that Claude has announced a retry of it.
	retrying bool
	// apiError is Claude's name for the API failure that is ending the turn.
	apiError string
	reset    time.Time
	// cost is the conversation's running total. costUnknown says that its earlier turns ran outside any session.
	cost        float64
	costUnknown bool
	context     contextMeter

	failedServers []string
	tasks         tasks

	// proposed is the plan in the last call that had one. Claude asks with the text of its plan file, which may not exist.
	proposed string

	todos []todo
	// planning holds the open calls that change the to-do list.
	planning map[string]toolInput
}

func open(spec provider.Spec, sink provider.Sink) (provider.Adapter, error) {
	a := &adapter{
		Relay: relay.New(sink), spec: spec, options: spec.Options,
		calls: map[string]func(json.RawMessage, error){}, planning: map[string]toolInput{},
	}
	a.args = []string{
		"-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose",
		"--include-partial-messages", "--replay-user-messages", "--permission-prompt-tool", "stdio",
	}
	if spec.Probe {
		a.args = slices.Concat(a.args, []string{"--no-session-persistence"}, spec.Args)
		return a, nil
	}
	// Without this flag Set cannot reach the full mode. With it, Claude refuses to run as root. See guardPlan too.
	if os.Geteuid() != 0 {
		a.args = append(a.args, allowBypassFlag)
	}
	// Current models send no thinking unless a summary is asked for.
	a.args = append(a.args, "--thinking-display=summarized")
	which, conversation, resumed := conversationArgs(spec)
	own, mode := withMode(spec.Options.Permissions, spec.Args)
	a.args, a.conversation, a.mode = slices.Concat(a.args, which, optionArgs(spec.Options), own), conversation, mode
	if a.resumed = resumed; resumed {
		a.cost, a.costUnknown = spec.Spent.CostUSD, spec.Spent == wire.Usage{} && !spec.Prompted
	}
	return a, nil
}

// conversationArgs looks for the transcript first, because Claude exits when
// it is asked to resume a conversation that was never prompted.
func conversationArgs(spec provider.Spec) (args []string, conversation string, resumed bool) {
	path := find(spec.Root, spec.Conversation)
	fresh := relay.UUID()
	switch {
	case path == "" && relay.IsUUID(spec.Conversation) && !spec.Fork:
		return []string{"--session-id", spec.Conversation}, spec.Conversation, false
	case path == "" || !prompted(path):
		return []string{"--session-id", fresh}, fresh, false
	case spec.Fork:
		return []string{"--resume", spec.Conversation, "--fork-session", "--session-id", fresh}, fresh, true
	}
	return []string{"--resume", spec.Conversation}, spec.Conversation, true
}

func optionArgs(options wire.Options) []string {
	var args []string
	if options.Model != "" {
		args = append(args, "--model="+options.Model)
	}
	if options.Effort != "" {
		args = append(args, "--effort="+strings.ToLower(options.Effort))
	}
	return args
}

func (a *adapter) Command() (args, env []string) {
	return a.args, []string{"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1"}
}

func (a *adapter) Start() {
	hello := control{Subtype: "initialize", ForwardSubagentText: true, StopsTasks: true, Hooks: planHooks}
	a.call(hello, func(data json.RawMessage, err error) {
		if err != nil {
			a.Fail(wire.Errorf(wire.CodeStartFailed, "claude refused the handshake: %v", err))
			return
		}
		var hello handshake
		relay.Decode(data, &hello)
		a.catalog, a.old = hello.catalog(), isOld(hello.Version)
		if hello.Version == "" {
			a.cost, a.costUnknown = 0, false // Such a version counts from zero in each run.
		}
		if a.spec.Probe {
			a.runSteps(a.askVersion)
			return
		}
		if !a.resumed {
			a.Restarted(name, a.spec)
		}
		a.followMode(cmp.Or(hello.Mode, a.mode))
		if a.old {
			a.runSteps(a.askVersion, a.checkSettings, a.enterMode, a.fixModelCase)
			return
		}
		a.runSteps(a.enterMode, a.fixModelCase)
		a.checkSettings(func(error) {})
	})
}

// runSteps takes the last steps of the start, one after the other.
func (a *adapter) runSteps(steps ...func(done func(error))) {
	if len(steps) == 0 {
		a.ready = true
		a.Ready(a.conversation, a.catalog)
		return
	}
	steps[0](func(err error) {
		if err != nil {
			a.Fail(err)
			return
		}
		a.runSteps(steps[1:]...)
	})
}

func isOld(version string) bool {
	var numbers []int
	for field := range strings.SplitSeq(version, ".") {
		number, _ := strconv.Atoi(field)
		numbers = append(numbers, number)
	}
	return slices.Compare(numbers, verified) < 0
}

// askVersion fills in the version if the handshake had none.
func (a *adapter) askVersion(done func(error)) {
	if a.catalog.Version != "" {
		done(nil)
		return
	}
	a.call(control{Subtype: "get_binary_version"}, func(data json.RawMessage, _ error) {
		var binary struct{ Version string }
		relay.Decode(data, &binary)
		a.catalog.Version = binary.Version
		done(nil)
	})
}

// fixModelCase sets the model again if Claude lists it in another letter case.
func (a *adapter) fixModelCase(done func(error)) {
	var change wire.Options
	if model := provider.Spell(a.catalog, a.options).Model; model != a.options.Model {
		change.Model = model
	}
	a.Set(change, done)
}

func (h handshake) catalog() wire.Catalog {
	account := h.Account
	catalog := wire.Catalog{
		Version:       h.Version,
		TakesModelIDs: true,
		LoggedOut:     account.TokenSource == "none" && account.APIKeySource == "" && cmp.Or(account.APIProvider, "firstParty") == "firstParty",
		Permissions:   []wire.Permissions{wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull},
	}
	for _, listed := range h.Models {
		model := wire.Model{Name: listed.Value, Efforts: listed.SupportedEffortLevels, Default: listed.Value == "default"}
		for _, known := range []string{listed.Value, listed.ResolvedModel} {
			// Claude takes each name with or without the suffix that asks for a long context.
			bare := strings.TrimSuffix(known, "[1m]")
			for _, alias := range []string{bare, bare + "[1m]"} {
				if bare != "" && bare != "default" && alias != model.Name && !slices.Contains(model.Aliases, alias) {
					model.Aliases = append(model.Aliases, alias)
				}
			}
		}
		catalog.Models = append(catalog.Models, model)
	}
	// Claude always takes these, but leaves out a model that is its default.
	for _, alias := range []string{"opus", "opusplan"} {
		listed := slices.ContainsFunc(catalog.Models, func(m wire.Model) bool { return m.Name == alias || slices.Contains(m.Aliases, alias) })
		if i := slices.IndexFunc(catalog.Models, func(m wire.Model) bool { return m.Default }); i >= 0 && !listed {
			catalog.Models[i].Aliases = append(catalog.Models[i].Aliases, alias, alias+"[1m]")
		}
	}
	for _, command := range h.Commands {
		if !strings.HasPrefix(command.Name, "_") {
			catalog.Commands = append(catalog.Commands, command.Name)
		}
	}
	return catalog
}

func (a *adapter) call(request control, done func(json.RawMessage, error)) {
	a.lastCall++
	id := "orca-" + strconv.Itoa(a.lastCall)
	a.calls[id] = done
	a.Write(relay.Encode(controlRequest{Type: "control_request", ID: id, Request: request}))
}

func (a *adapter) CheckPrompt(wire.Prompt) error { return nil }

func (a *adapter) Set(options wire.Options, done func(error)) {
	options = provider.Spell(a.catalog, options)
	a.set(options, a.options, done)
}

// set changes one option at a time, as Claude requires: first the permission
// mode, which is the likeliest to be refused.
func (a *adapter) set(rest, before wire.Options, done func(error)) {
	var step wire.Options
	next := func(err error) {
		if err == nil {
			a.options = a.options.With(step)
			a.set(rest, before, done)
			return
		}
		if a.options != before {
			a.Changed(a.options)
		}
		done(a.refusal(step, err))
	}
	answered := func(_ json.RawMessage, err error) { next(err) }
	switch {
	case rest.Permissions != "":
		step.Permissions, rest.Permissions = rest.Permissions, ""
		a.setMode(modes[step.Permissions], next)
	case rest.Model != "":
		step.Model, rest.Model = rest.Model, ""
		a.call(control{Subtype: "set_model", Model: step.Model}, answered)
	case rest.Effort != "":
		step.Effort, rest.Effort = rest.Effort, ""
		a.call(control{Subtype: "apply_flag_settings", Settings: &flagSettings{Effort: step.Effort}}, answered)
	default:
		done(nil)
	}
}

func (a *adapter) refusal(step wire.Options, err error) error {
	switch full := step.Permissions == wire.PermitFull; {
	case full && os.Geteuid() == 0:
		return wire.Errorf(wire.CodeBadOption, "claude does not switch to the permission mode full as root; use edits, or connect as another user")
	case full && a.old && a.planGuarded:
		return wire.Errorf(wire.CodeBadOption, "claude %s cannot switch to the permission mode full after plan mode or a subagent; stop and resume the session first, or update claude", a.catalog.Version)
	}
	return wire.Errorf(wire.CodeBadOption, "claude refused %s: %v", cmp.Or(string(step.Permissions), step.Model, step.Effort), err)
}
