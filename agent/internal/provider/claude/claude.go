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
	Open:         open,
	TUI:          tui,
	Hook:         hook,
	Transcripts:  transcripts{},
}

// modes gives Claude's name for each permission mode.
var modes = map[wire.Permissions]string{
	wire.PermitAsk:   "default",
	wire.PermitEdits: "acceptEdits",
	wire.PermitPlan:  "plan",
	wire.PermitFull:  "bypassPermissions",
}

type adapter struct {
	*relay.Relay
	spec         provider.Spec
	args         []string
	resumed      bool
	ready        bool
	conversation string
	catalog      wire.Catalog
	options      wire.Options

	lastCall int
	calls    map[string]func(json.RawMessage, error)

	// waiting holds the prompts that were written and not yet taken up.
	waiting []provider.Prompt
	// outcome is set once Claude has ended its turn. Ours stays open while a
	// steer waits, since Claude goes on with that.
	outcome  *relay.Outcome
	stopping bool
	// streaming names the response that has begun and not ended.
	streaming string
	// trouble is Claude's word for the API failure that is ending the turn.
	trouble string
	reset   time.Time
	cost    float64

	failedServers []string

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
	// Without this flag Set cannot reach the full mode. With it, Claude refuses to run as root.
	if os.Geteuid() != 0 {
		a.args = append(a.args, "--allow-dangerously-skip-permissions")
	}
	var which []string
	which, a.conversation, a.resumed = conversationArgs(spec)
	a.args = slices.Concat(a.args, which, optionArgs(spec.Options), spec.Args)
	if a.resumed {
		a.cost = spec.Spent.CostUSD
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
	if mode := modes[options.Permissions]; mode != "" {
		args = append(args, "--permission-mode="+mode)
	}
	return args
}

func (a *adapter) Command() (args, env []string) {
	return a.args, []string{"CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1"}
}

func (a *adapter) Start() {
	a.call(control{Subtype: "initialize", ForwardSubagentText: true}, func(data json.RawMessage, err error) {
		if err != nil {
			a.Fail(wire.Errorf(wire.CodeStartFailed, "claude refused the handshake: %v", err))
			return
		}
		var hello handshake
		relay.Decode(data, &hello)
		a.catalog = hello.catalog()
		if a.spec.Conversation != "" && !a.resumed {
			a.Restarted(name, a.spec)
		}
		var respelled wire.Options
		if model := provider.Spell(a.catalog, a.options).Model; model != a.options.Model && !a.spec.Probe {
			respelled.Model = model
		}
		a.Set(respelled, func(err error) {
			if err != nil {
				a.Fail(err)
				return
			}
			a.ready = true
			a.Ready(a.conversation, a.catalog)
		})
	})
}

func (h handshake) catalog() wire.Catalog {
	account := h.Account
	catalog := wire.Catalog{
		Version:     h.Version,
		LoggedOut:   account.TokenSource == "none" && account.APIKeySource == "" && cmp.Or(account.APIProvider, "firstParty") == "firstParty",
		Permissions: []wire.Permissions{wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull},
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

func (a *adapter) Prompt(prompt provider.Prompt) {
	message := userMessage{Type: "user", UUID: prompt.Key}
	message.Message.Role = "user"
	for _, image := range prompt.Images {
		message.Message.Content = append(message.Message.Content, part{Type: "image", Source: &source{"base64", image.MediaType, image.Data}})
	}
	if strings.TrimSpace(prompt.Text) != "" {
		message.Message.Content = append(message.Message.Content, part{Type: "text", Text: prompt.Text})
	}
	prompt.Text, prompt.Images = "", nil
	a.waiting = append(a.waiting, prompt)
	a.Write(relay.Encode(message))
}

func (a *adapter) Interrupt() {
	a.stopping = a.Running() || len(a.waiting) > 0
	a.call(control{Subtype: "interrupt", CancelQueued: true}, func(_ json.RawMessage, err error) {
		if err != nil {
			a.Notice("claude refused the interrupt: " + err.Error())
		}
	})
}

func (a *adapter) Set(options wire.Options, done func(error)) {
	options = provider.Spell(a.catalog, options)
	a.set(options, a.options, done)
}

// set changes one option at a time, as Claude requires: first the permission
// mode, which is the likeliest to be refused.
func (a *adapter) set(rest, before wire.Options, done func(error)) {
	var step wire.Options
	var request control
	switch {
	case rest.Permissions != "":
		step.Permissions, rest.Permissions = rest.Permissions, ""
		request = control{Subtype: "set_permission_mode", Mode: modes[step.Permissions]}
	case rest.Model != "":
		step.Model, rest.Model = rest.Model, ""
		request = control{Subtype: "set_model", Model: step.Model}
	case rest.Effort != "":
		step.Effort, rest.Effort = rest.Effort, ""
		request = control{Subtype: "apply_flag_settings", Settings: &flagSettings{step.Effort}}
	default:
		done(nil)
		return
	}
	a.call(request, func(_ json.RawMessage, err error) {
		if err == nil {
			a.options = a.options.With(step)
			a.set(rest, before, done)
			return
		}
		if a.options != before {
			a.Changed(a.options)
		}
		if step.Permissions == wire.PermitFull && os.Geteuid() == 0 {
			done(wire.Errorf(wire.CodeBadOption, "claude does not switch to the permission mode full as root; use edits, or connect as another user"))
			return
		}
		done(wire.Errorf(wire.CodeBadOption, "claude refused %s: %v", cmp.Or(string(step.Permissions), step.Model, step.Effort), err))
	})
}
