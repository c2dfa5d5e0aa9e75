package codex

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hookSeconds is the longest that a stuck hook holds up the TUI, and the most
// that Codex allows its Interrupt hook.
const hookSeconds = 3

// hookEvents gives each event's name in the config, its name in a trust record, and its meaning.
var hookEvents = []struct {
	name, label string
	activity    wire.Activity
}{
	// Codex runs this one with the first prompt, not at its start.
	{"SessionStart", "session_start", ""},
	{"UserPromptSubmit", "user_prompt_submit", wire.Working},
	{"PermissionRequest", "permission_request", wire.NeedsInput},
	{"PreToolUse", "pre_tool_use", wire.Working},
	{"PostToolUse", "post_tool_use", wire.Working},
	{"Stop", "stop", wire.Idle},
	{"Interrupt", "interrupt", wire.Idle},
}

func tui(spec provider.Spec) (args []string, conversation string, err error) {
	switch {
	case find(spec.Root, spec.Conversation) == "":
	case spec.Fork:
		args = []string{"fork", spec.Conversation}
	default:
		args, conversation = []string{"resume", spec.Conversation}, spec.Conversation
	}
	// A shared background server would hold the conversation after the TUI has gone. Codex uses
	// none if -c sets more than a feature, and --no-daemon is unknown before version 0.156.
	args = append(args, "-c", "features.daemon_auto_start=false", "-c", "mcp_servers={}")
	local, err := readLocalConfig(spec)
	if err != nil {
		return nil, "", err
	}
	if local.profile != "" {
		args = append(args, "--profile="+local.profile)
	}
	if model := cmp.Or(spec.Options.Model, local.model); model != "" {
		args = append(args, "--model="+model)
	}
	if effort := spec.Options.Effort; effort != "" {
		args = append(args, "-c", "model_reasoning_effort="+quote(strings.ToLower(effort)))
	}
	permissions, err := permissionArgs(local, spec)
	return slices.Concat(args, hookArgs(spec.Hook), local.rest, permissions), conversation, err
}

// permissionArgs returns the stricter of the mode and the user's settings.
func permissionArgs(local localConfig, spec provider.Spec) (args []string, err error) {
	own := limits{config: local.combined()}
	own.distrusted = own.trust(spec.Cwd) == "untrusted"
	mode := spec.Options.Permissions
	switch {
	case mode == "":
		own = limits{config: combine(local.permissions)}
	case local.undecided != "":
		return nil, wire.Errorf(wire.CodeUnsupported,
			"%s sets permissions, and codex has not been told whether to trust that folder; run codex there once, or use a chat", local.undecided)
	case mode == wire.PermitAsk:
		// The TUI refuses the untrusted policy. In a read-only sandbox every write needs approval.
		mode = wire.PermitPlan
	}
	g := own.grant(mode)
	switch {
	case g.profile == sandboxes[readOnly].profile && own.hasOwnProfile():
		definition, ok := own.withoutWrites()
		if !ok {
			return nil, wire.Errorf(wire.CodeUnsupported,
				"codex's own interface cannot take the writes out of the permission profile %q, which your config.toml does not define; use the mode edits, or a chat", own.Profile)
		}
		args = slices.Concat(override("permissions."+readOnlyProfile, definition), override(keyProfile, readOnlyProfile))
	case g.profile != "":
		args = override(keyProfile, g.profile)
	case g.mode != "":
		args = []string{"--sandbox=" + g.mode}
	}
	if g.approval == onRequest || g.approval == never || g.approval != "" && local.permissions.has(keyApproval) {
		args = append(args, "--ask-for-approval="+strings.Trim(string(g.approval), `"`))
	}
	if mode == wire.PermitPlan && own.Reviewer != "" {
		args = append(args, override(keyReviewer, g.reviewer)...)
	}
	return args, nil
}

// hookArgs adds our hooks to the user's own. Codex runs a hook only if it has a trust record with its hash, so one is
// given for each of ours, and for no other.
func hookArgs(argv []string) []string {
	if len(argv) == 0 {
		return nil
	}
	command, source := quote(relay.ShellLine(argv)), "/<session-flags>/config.toml"
	if runtime.GOOS == "windows" {
		command, source = quote(powerShellLine(argv)), `C:\\<session-flags>\\config.toml`
	}
	var args, records []string
	for _, event := range hookEvents {
		args = append(args, "-c", fmt.Sprintf(`hooks.%s=[{hooks=[{type="command",command=%s,timeout=%d}]}]`, event.name, command, hookSeconds))
		identity := fmt.Sprintf(`{"event_name":"%s","hooks":[{"async":false,"command":%s,"timeout":%d,"type":"command"}]}`, event.label, command, hookSeconds)
		records = append(records, fmt.Sprintf(`"%s:%s:0:0"={trusted_hash="sha256:%x"}`, source, event.label, sha256.Sum256([]byte(identity))))
	}
	return append(args, "-c", "hooks.state={"+strings.Join(records, ",")+"}")
}

// powerShellLine is for Codex's shell on Windows, where typographic quotes end a string too.
func powerShellLine(argv []string) string {
	line := "&"
	for _, word := range argv {
		for _, mark := range []string{"'", "‘", "’", "‚", "‛"} {
			word = strings.ReplaceAll(word, mark, mark+mark)
		}
		line += " '" + word + "'"
	}
	return line
}

// quote returns a string that is both JSON and TOML.
func quote(text string) string { return string(relay.Encode(text)) }

func hook(_ []string, stdin []byte) provider.HookReport {
	var call struct {
		Event   string `json:"hook_event_name"`
		Session string `json:"session_id"`
		Tool    string `json:"tool_name"`
		Agent   string `json:"agent_id"`
		Prompt  string
	}
	relay.Decode(stdin, &call)
	if call.Event == "PreToolUse" && call.Tool == "request_user_input" {
		return provider.HookReport{Activity: wire.NeedsInput, Conversation: call.Session}
	}
	if call.Agent != "" && call.Event != "PermissionRequest" {
		// A subagent may work on after the turn, and no Stop follows it.
		return provider.HookReport{}
	}
	for _, event := range hookEvents {
		if event.name == call.Event {
			return provider.HookReport{Activity: event.activity, Conversation: call.Session, Prompt: call.Prompt}
		}
	}
	return provider.HookReport{Conversation: call.Session}
}
