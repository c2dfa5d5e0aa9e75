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
	CallbackPort: 1455,
	Credentials:  "auth.json",
	Open:         open,
	TUI:          tui,
	Hook:         hook,
	Transcripts:  transcripts{},
	Carrier:      transcripts{},
}

type adapter struct {
	*relay.Relay
	rpc     *jsonrpc.Conn
	spec    provider.Spec
	catalog wire.Catalog
	options wire.Options
	local   localConfig
	limits  limits
	// granted is what the thread may do. sealed is set if no approval can let a command out of its sandbox.
	granted grant
	sealed  bool
	// modeAfterPlan is the mode to return to when a plan is approved.
	modeAfterPlan wire.Permissions

	thread string
	// model and effort are the thread's, whoever chose them.
	model, effort string
	// threads holds what is known of our thread and its subagents' threads.
	threads map[string]*thread

	// waiting holds the prompts that were written and have no receipt yet.
	waiting []*waiting
	// outcome is set once Codex has ended its turn. Our turn stays open while a steer is pending, a plan awaits
	// approval, or commands are being ended.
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
	// context is how many tokens its last response saw and wrote, and window how many fit.
	context, window int64
}

func open(spec provider.Spec, sink provider.Sink) (provider.Adapter, error) {
	local, err := readLocalConfig(spec)
	if err != nil {
		return nil, err
	}
	return &adapter{
		Relay: relay.New(sink), rpc: jsonrpc.New(sink.Write), spec: spec, local: local,
		modeAfterPlan: wire.PermitAsk, threads: map[string]*thread{},
	}, nil
}

func (a *adapter) Command() (args, env []string) {
	args, _ = a.local.namedLayer(a.spec.Root)
	args = append(args, a.local.rest...)
	if definition, ok := a.local.combined().withoutWrites(); ok {
		args = append(args, override("permissions."+readOnlyProfile, definition)...)
	}
	return append(args, "app-server"), nil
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
		a.catalog.Commands, a.catalog.TakesModelIDs = commands, true
		a.rpc.Notify("initialized", nil)
		a.checkLogin(func() { a.listModels("") })
	})
}

func (a *adapter) checkLogin(then func()) {
	jsonrpc.Call(a.rpc, "account/read", jsonrpc.None{}, func(r account, _ *jsonrpc.Error) {
		a.catalog.LoggedOut = r.Account == nil && a.local.needsLogin(r.RequiresOpenaiAuth)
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

// readConfig asks Codex, which also knows the layers that an administrator manages.
func (a *adapter) readConfig() {
	jsonrpc.Call(a.rpc, "config/read", configQuery{a.spec.Cwd, true}, func(r configReply, err *jsonrpc.Error) {
		if err != nil && !a.spec.Probe {
			a.Fail(wire.Errorf(wire.CodeStartFailed, "codex could not read its settings: %s", err.Message))
			return
		}
		var layers []table
		for _, layer := range slices.Backward(r.Layers) {
			if layer.DisabledReason == "" {
				layers = append(layers, layer.Config)
			}
		}
		_, named := a.local.namedLayer(a.spec.Root)
		a.limits.config = combine(append(layers, named, a.local.permissions)...)
		a.limits.distrusted = a.limits.trust(a.spec.Cwd) == "untrusted"
		a.prefer(cmp.Or(a.local.model, a.limits.Model))
		if a.spec.Probe {
			a.Ready("", a.catalog)
			return
		}
		a.readRequirements()
	})
}

func (a *adapter) readRequirements() {
	jsonrpc.Call(a.rpc, "configRequirements/read", nil, func(r struct{ Requirements requirements }, _ *jsonrpc.Error) {
		if a.limits.required = r.Requirements; a.limits.Profile == "" {
			a.limits.Profile = r.Requirements.DefaultPermissions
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
