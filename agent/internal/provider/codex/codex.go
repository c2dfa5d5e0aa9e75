// Package codex speaks to Codex through its app-server protocol.
package codex

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

const name = "codex"

// Provider is Codex.
var Provider = provider.Provider{
	Name:         name,
	Program:      "codex",
	Oldest:       "0.140.0",
	VersionLabel: "codex-cli",
	RootVariable: "CODEX_HOME",
	DefaultRoot:  ".codex",
	Confine:      confine,
	Login:        []string{"login"},
	Open:         open,
	TUI:          tui,
	Hook:         hook,
	Transcripts:  transcripts{},
}

// mode is a permission mode in Codex's terms, which spell a sandbox in two ways.
type mode struct{ approval, sandbox, policy string }

// Under on-request a write that the sandbox forbids fails instead of asking,
// so the ask mode needs untrusted.
var modes = map[wire.Permissions]mode{
	wire.PermitAsk:   {"untrusted", "workspace-write", "workspaceWrite"},
	wire.PermitEdits: {"on-request", "workspace-write", "workspaceWrite"},
	wire.PermitPlan:  {"on-request", "read-only", "readOnly"},
	wire.PermitFull:  {"never", "danger-full-access", "dangerFullAccess"},
}

type adapter struct {
	*relay.Relay
	rpc     *jsonrpc.Conn
	spec    provider.Spec
	catalog wire.Catalog
	options wire.Options
	// workspace holds the user's settings for that sandbox, which a policy must repeat.
	workspace workspace
	// unplanned is the mode to return to when a plan is approved.
	unplanned wire.Permissions

	thread string
	// model and effort are the thread's, whoever chose them.
	model, effort string
	// threads holds what is known of our thread and its subagents' threads.
	threads map[string]*thread

	// waiting holds the prompts that were written and have no receipt yet.
	waiting []*waiting
	// outcome is set once Codex has ended its turn. Ours stays open for a steer
	// that Codex will take up, a plan that waits, or commands being ended.
	outcome                      *relay.Outcome
	stopping, cleaning, planning bool
	// plan is what the turn has proposed.
	plan  string
	reset time.Time
}

type thread struct {
	// turn is the id of its running turn.
	turn string
	// parent is the tool call that spawned it.
	parent string
	total  tokens
}

func open(spec provider.Spec, sink provider.Sink) (provider.Adapter, error) {
	return &adapter{
		Relay: relay.New(sink), rpc: jsonrpc.New(sink.Write), spec: spec,
		unplanned: wire.PermitAsk, threads: map[string]*thread{},
	}, nil
}

func (a *adapter) Command() (args, env []string) {
	// Options such as --profile are only taken before the subcommand.
	return append(slices.Clone(a.spec.Args), "app-server"), nil
}

func (a *adapter) Start() {
	hello := initialize{Client: client{"orca-ctl", "1"}, Capabilities: capabilities{Experimental: true}}
	jsonrpc.Call(a.rpc, "initialize", hello, func(r struct{ UserAgent string }, err *jsonrpc.Error) {
		if err != nil {
			a.Fail(wire.Errorf(wire.CodeStartFailed, "codex refused the handshake: %s", err.Message))
			return
		}
		_, version, _ := strings.Cut(r.UserAgent, "/")
		a.catalog.Version, _, _ = strings.Cut(version, " ")
		a.catalog.Permissions = []wire.Permissions{wire.PermitAsk, wire.PermitEdits, wire.PermitPlan, wire.PermitFull}
		a.catalog.Commands = commands
		a.rpc.Notify("initialized", nil)
		a.checkLogin(func() { a.listModels("") })
	})
}

func (a *adapter) checkLogin(then func()) {
	jsonrpc.Call(a.rpc, "account/read", jsonrpc.None{}, func(r account, _ *jsonrpc.Error) {
		a.catalog.LoggedOut = r.Account == nil && r.RequiresOpenaiAuth
		then()
	})
}

func (a *adapter) listModels(cursor string) {
	jsonrpc.Call(a.rpc, "model/list", modelQuery{Hidden: true, Cursor: cursor}, func(page modelPage, _ *jsonrpc.Error) {
		for _, listed := range page.Data {
			model := wire.Model{Name: listed.Model, Default: listed.IsDefault}
			for _, effort := range listed.SupportedReasoningEfforts {
				model.Efforts = append(model.Efforts, effort.ReasoningEffort)
			}
			a.catalog.Models = append(a.catalog.Models, model)
		}
		if page.NextCursor != "" && page.NextCursor != cursor {
			a.listModels(page.NextCursor)
			return
		}
		a.readConfig()
	})
}

func (a *adapter) readConfig() {
	jsonrpc.Call(a.rpc, "config/read", configQuery{a.spec.Cwd}, func(r configReply, _ *jsonrpc.Error) {
		a.workspace = r.Config.Workspace
		a.prefer(r.Config.Model)
		if a.spec.Probe {
			a.Ready("", a.catalog)
			return
		}
		a.options = provider.Spell(a.catalog, a.spec.Options)
		a.openThread(a.spec.Conversation, func(err error) {
			if err != nil {
				a.Fail(err)
				return
			}
			a.Ready(a.thread, a.catalog)
		})
	})
}

// prefer makes the user's configured model the default. Codex does not list
// that of a custom model provider, and passes any effort on to it.
func (a *adapter) prefer(configured string) {
	if configured == "" {
		return
	}
	listed := false
	for i := range a.catalog.Models {
		model := &a.catalog.Models[i]
		model.Default = model.Name == configured
		listed = listed || model.Default
	}
	if !listed {
		efforts := []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
		a.catalog.Models = slices.Insert(a.catalog.Models, 0, wire.Model{Name: configured, Efforts: efforts, Default: true})
	}
}

// openThread continues or forks the conversation, or begins one if it is empty.
func (a *adapter) openThread(conversation string, done func(error)) {
	mode, method := modes[a.options.Permissions], "thread/start"
	params := threadParams{Cwd: a.spec.Cwd, Model: a.options.Model, Approval: mode.approval, Sandbox: mode.sandbox}
	if conversation != "" {
		method, params.Thread, params.ExcludeTurns = "thread/resume", conversation, true
		if a.spec.Fork {
			method = "thread/fork"
		}
	}
	jsonrpc.Call(a.rpc, method, params, func(r threadReply, err *jsonrpc.Error) {
		switch {
		case err == nil:
			a.thread, a.model, a.effort = r.Thread.ID, r.Model, r.ReasoningEffort
			a.update(a.options, done)
		case conversation != "" && strings.Contains(err.Message, "no rollout found"):
			a.Restarted(name, a.spec)
			a.openThread("", done)
		case strings.Contains(err.Message, "active writer"):
			done(wire.Errorf(wire.CodeConversationInUse, "another codex process has conversation %s open; end it, or fork the conversation", conversation))
		default:
			done(wire.Errorf(wire.CodeStartFailed, "codex could not open the conversation: %s", err.Message))
		}
	})
}

func (a *adapter) Set(options wire.Options, done func(error)) {
	a.update(provider.Spell(a.catalog, options), done)
}

// update changes the thread's settings, which hold from its next turn.
func (a *adapter) update(change wire.Options, done func(error)) {
	if change == (wire.Options{}) {
		done(nil)
		return
	}
	params := settings{Thread: a.thread, Model: change.Model, Effort: change.Effort}
	if mode, ok := modes[change.Permissions]; ok {
		params.Approval, params.Sandbox = mode.approval, &policy{Type: mode.policy}
		if w := a.workspace; mode.policy == "workspaceWrite" {
			params.Sandbox = &policy{mode.policy, w.Roots, w.Network, w.NoTmpdir, w.NoSlashTmp}
		}
		params.Collaboration = &collaboration{Mode: "default", Settings: modelSettings{cmp.Or(change.Model, a.model), cmp.Or(change.Effort, a.effort)}}
		if change.Permissions == wire.PermitPlan {
			params.Collaboration.Mode = "plan"
		}
	}
	jsonrpc.Call(a.rpc, "thread/settings/update", params, func(_ jsonrpc.None, err *jsonrpc.Error) {
		if err != nil {
			done(wire.Errorf(wire.CodeBadOption, "codex refused the options: %s", err.Message))
			return
		}
		a.options = a.options.With(change)
		a.model, a.effort = cmp.Or(change.Model, a.model), cmp.Or(change.Effort, a.effort)
		if change.Permissions != wire.PermitPlan {
			a.unplanned = cmp.Or(change.Permissions, a.unplanned)
		}
		done(nil)
	})
}
