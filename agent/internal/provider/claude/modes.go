package claude

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Claude's names for its permission modes.
const (
	modePlan    = "plan"
	modeDontAsk = "dontAsk"
	modeDefault = "default"
	modeEdits   = "acceptEdits"
	modeAuto    = "auto"
	modeBypass  = "bypassPermissions"
)

// modes gives Claude's name for each permission mode.
var modes = map[wire.Permissions]string{
	wire.PermitAsk:   modeDefault,
	wire.PermitEdits: modeEdits,
	wire.PermitPlan:  modePlan,
	wire.PermitFull:  modeBypass,
}

// byStrictness lists the modes from the strictest. "manual" is another name for the default.
var byStrictness = []string{modePlan, modeDontAsk, modeDefault, "manual", modeEdits, modeAuto, modeBypass}

const (
	modeFlag        = "--permission-mode"
	bypassFlag      = "--dangerously-skip-permissions"
	allowBypassFlag = "--allow-dangerously-skip-permissions"
)

// withMode adds a permission mode to the user's own arguments. If they name a
// mode too, the stricter of the two is the one that it returns and passes on.
func withMode(permissions wire.Permissions, own []string) (args []string, mode string) {
	if mode = modes[permissions]; mode == "" {
		return own, ""
	}
	for i := 0; i < len(own); i++ {
		named, joined := strings.CutPrefix(own[i], modeFlag+"=")
		switch {
		case joined:
		case own[i] == modeFlag && i+1 < len(own):
			i++
			named = own[i]
		case own[i] == bypassFlag:
			continue
		default:
			args = append(args, own[i])
			continue
		}
		// A name that is not known here counts as the strictest, and is left for Claude to judge.
		if slices.Index(byStrictness, named) < slices.Index(byStrictness, mode) {
			mode = named
		}
	}
	return append([]string{modeFlag + "=" + mode}, args...), mode
}

// The hooks that Claude calls back before it may enter plan mode by itself.
const (
	hookEnterPlan = "enter-plan"
	hookSubagent  = "subagent"
)

type hookCallback struct {
	Matcher string   `json:"matcher,omitempty"`
	IDs     []string `json:"hookCallbackIds"`
}

var planHooks = map[string][]hookCallback{
	"PreToolUse":    {{Matcher: "EnterPlanMode", IDs: []string{hookEnterPlan}}},
	"SubagentStart": {{IDs: []string{hookSubagent}}},
}

// guardPlan makes plan mode ask the user, and must end before that mode begins.
//
// By default Claude lets a model approve calls in plan mode. An old version allows every call there while the bypass
// mode is available, so that mode is disabled for the rest of the run.
func (a *adapter) guardPlan(done func(error)) {
	if a.planGuarded {
		done(nil)
		return
	}
	settings := &flagSettings{AutoDuringPlan: new(false)}
	if a.old {
		settings.Permissions = &flagPermissions{DisableBypass: "disable"}
	}
	a.call(control{Subtype: "apply_flag_settings", Settings: settings}, func(_ json.RawMessage, err error) {
		if a.planGuarded = err == nil; err != nil {
			err = fmt.Errorf("its plan mode cannot be made to ask first: %w", err)
		}
		done(err)
	})
}

// hookCalled holds Claude back until plan mode is guarded. A subagent's definition can name that mode too.
func (a *adapter) hookCalled(id string, reply func(any)) {
	type result struct {
		Continue bool   `json:"continue"`
		Reason   string `json:"stopReason,omitempty"`
	}
	if a.mode == modeBypass || id == hookSubagent && !a.old {
		reply(result{Continue: true})
		return
	}
	a.guardPlan(func(err error) {
		if err != nil {
			reply(result{Reason: err.Error()})
			return
		}
		reply(result{Continue: true})
	})
}

// settingsReport is the answer to get_settings.
type settingsReport struct {
	Effective struct {
		DisableAllHooks bool
		Permissions     struct{ DefaultMode string }
	}
	Errors []struct{ File, Message string }
}

// checkSettings warns of what Claude skips silently without its own interface, and
// guards plan mode at once where an old version would not call planHooks in time.
func (a *adapter) checkSettings(done func(error)) {
	a.call(control{Subtype: "get_settings"}, func(data json.RawMessage, _ error) {
		var report settingsReport
		relay.Decode(data, &report)
		for _, fault := range report.Errors {
			a.Warn(relay.Join(": ", "claude ignores settings that it cannot read", fault.File, fault.Message))
		}
		own := report.Effective
		if a.old && a.mode != modeBypass && (own.DisableAllHooks || a.mode == "" && own.Permissions.DefaultMode == modePlan) {
			a.guardPlan(done)
			return
		}
		done(nil)
	})
}

// enterMode calls done once the run's initial permission mode is in force.
func (a *adapter) enterMode(done func(error)) {
	switch a.mode {
	case modePlan:
		a.guardPlan(done)
	case modeBypass:
		// If its settings forbid this mode, Claude has silently started in another.
		a.setMode(modeBypass, func(err error) {
			if err == nil {
				done(nil)
				return
			}
			a.Warn("claude refused the permission mode full, so it asks first: " + err.Error())
			a.setMode(modeDefault, func(err error) {
				a.followMode(a.mode)
				done(err)
			})
		})
	default:
		done(nil)
	}
}

func (a *adapter) setMode(mode string, done func(error)) {
	set := func(err error) {
		if err != nil {
			done(err)
			return
		}
		a.call(control{Subtype: "set_permission_mode", Mode: mode}, func(_ json.RawMessage, err error) {
			if err == nil {
				a.noteMode(mode)
			}
			done(err)
		})
	}
	if mode == modePlan {
		a.guardPlan(set)
		return
	}
	set(nil)
}

func (a *adapter) noteMode(mode string) {
	if a.mode = mode; mode != modePlan {
		a.beforePlan = mode
	}
}

// followMode records the mode that Claude reports.
func (a *adapter) followMode(mode string) {
	if mode == "" {
		return
	}
	if mode == modeAuto && !a.warnedOfAuto {
		a.warnedOfAuto = true
		a.Warn("claude is in its auto mode, where a model approves calls in your place; set the permission mode to ask to decide yourself")
	}
	a.noteMode(mode)
	for permissions, name := range modes {
		// Claude's default stays unnamed while the session has chosen no mode.
		unnamed := a.options.Permissions == "" && mode == modeDefault
		if name == mode && permissions != a.options.Permissions && !unnamed {
			a.options.Permissions = permissions
			a.Changed(a.options)
		}
	}
}
