package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/jsonrpc"
	"orca-ctl.invalid/orca-ctl/wire"
)

// sealedProfile names the profile with which seal opens a thread.
const sealedProfile = "orca-sealed"

// openThread continues or forks the conversation, or begins one if it is empty.
func (a *adapter) openThread(conversation string, done func(error)) {
	// A new thread takes the process's folder. Naming it would make Codex mark it as trusted.
	method, params := "thread/start", a.threadParams()
	if conversation != "" {
		method, params.Thread, params.Cwd, params.ExcludeTurns = "thread/resume", conversation, a.spec.Cwd, true
		if a.spec.Fork {
			method = "thread/fork"
		}
	}
	jsonrpc.Call(a.rpc, method, params, func(r threadReply, err *jsonrpc.Error) {
		switch {
		case err == nil:
			a.thread, a.model, a.effort = r.Thread.ID, r.Model, r.ReasoningEffort
			a.granted = grant{approval: approval(r.ApprovalPolicy), profile: cmp.Or(r.ActivePermissionProfile.ID, r.Sandbox.Type)}
			a.sealed = params.Profile == sealedProfile
			a.apply(a.options, true, done)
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

func (a *adapter) threadParams() threadParams {
	g := a.limits.grant(a.options.Permissions)
	_, config := a.local.namedLayer(a.spec.Root)
	if a.limits.Summary == "" {
		config["model_reasoning_summary"] = "auto"
	}
	params := threadParams{
		Model: cmp.Or(a.options.Model, a.local.model), Config: config,
		Approval: json.RawMessage(g.approval), Reviewer: g.reviewer, Sandbox: g.mode, Profile: g.profile,
	}
	if a.limits.hasOwnProfile() && g.profile != readOnlyProfile {
		// A thread keeps the deny rules that it was opened with, whatever is set later.
		params.Profile = a.limits.Profile
	}
	if mode := a.options.Permissions; a.needsSeal() && (mode == wire.PermitAsk || mode == wire.PermitPlan) {
		// Codex runs an approved command outside its sandbox, unless that has a deny rule. So it gets one.
		config["permissions."+sealedProfile] = table{
			"extends":    cmp.Or(params.Profile, sandboxes[readOnly].profile),
			"filesystem": table{filepath.Join(a.spec.Root, sealedProfile): "deny"},
		}
		params.Sandbox, params.Profile = "", sealedProfile
	}
	return params
}

// needsSeal reports whether the ask mode would open a way out of the sandbox that the user has closed.
// Not every Windows sandbox takes a deny rule, and an administrator's list has no profile of ours.
func (a *adapter) needsSeal() bool {
	return a.limits.sealed() && runtime.GOOS != "windows" && a.limits.required.AllowedPermissionProfiles == nil
}

func (a *adapter) Set(options wire.Options, done func(error)) {
	if options.Permissions == wire.PermitAsk && a.needsSeal() && !a.sealed {
		done(wire.Errorf(wire.CodeUnsupported, "with your approval_policy, codex can take the mode ask only as it starts; start a session with it"))
		return
	}
	a.update(provider.Spell(a.catalog, options), done)
}

// update changes the thread's settings, which hold from its next turn.
func (a *adapter) update(change wire.Options, done func(error)) { a.apply(change, false, done) }

// apply is update that, for a thread just opened, sets the user's own sandbox even without a mode.
func (a *adapter) apply(change wire.Options, opened bool, done func(error)) {
	params := settings{Thread: a.thread, Model: change.Model, Effort: change.Effort}
	var g grant
	if change.Permissions != "" || opened {
		g = a.limits.grant(change.Permissions)
		params.Approval, params.Reviewer, params.Sandbox, params.Profile = json.RawMessage(g.approval), g.reviewer, g.sandbox, g.profile
	}
	if change == (wire.Options{}) && g.mode+g.profile == "" {
		done(nil)
		return
	}
	if change.Permissions != "" {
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
			a.modeAfterPlan = cmp.Or(change.Permissions, a.modeAfterPlan)
		}
		if change.Permissions != "" {
			a.granted = g
			a.announce(change.Permissions)
		}
		done(nil)
	})
}

// announce warns if the user's settings change what the mode means.
func (a *adapter) announce(mode wire.Permissions) {
	if a.granted.stricter {
		a.Notice(fmt.Sprintf("your codex settings are stricter than the mode %s, and they hold: %s", mode, a.granted))
	}
	if a.granted.reviewer != "user" && a.granted.approval != never {
		a.Notice("codex's automatic reviewer decides on approvals in your place, as approvals_reviewer says")
	}
}
