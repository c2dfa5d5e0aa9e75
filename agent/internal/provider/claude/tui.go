package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hookSeconds is the longest that a stuck hook holds up the TUI.
const hookSeconds = 5

// activities says what each hook event means.
var activities = map[string]wire.Activity{
	"SessionStart":       wire.Idle,
	"UserPromptSubmit":   wire.Working,
	"PermissionRequest":  wire.NeedsInput,
	"Elicitation":        wire.NeedsInput,
	"ElicitationResult":  wire.Working,
	"PostToolUse":        wire.Working,
	"PostToolUseFailure": wire.Working,
	"Stop":               wire.Idle,
	"StopFailure":        wire.Idle,
	"FileChanged":        "",
}

// statuses says what each status in ROOT/sessions/PID.json means. Claude has no
// hook for an interrupt or an answered approval, so it is made to watch that file.
var statuses = map[string]wire.Activity{"busy": wire.Working, "waiting": wire.NeedsInput, "idle": wire.Idle}

// watchPaths begins the output with which a hook asks Claude to watch files.
const watchPaths = `{"hookSpecificOutput":{"hookEventName":"SessionStart","watchPaths":[`

// watchStatus returns a command whose output asks Claude, its parent, to watch its own status.
func watchStatus(root string) string {
	folder := strings.TrimSuffix(string(relay.Encode(filepath.Join(root, "sessions")+"/")), `"`)
	return relay.ShellLine([]string{"printf", `%s%s.json"]}}`, watchPaths + folder}) + ` "$PPID"`
}

type hookGroup struct {
	Hooks []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	Timeout int    `json:"timeout"`
	// Args make Claude run Command without a shell.
	Args []string `json:"args,omitempty"`
}

// tui returns its hooks through --settings, which Claude adds to the user's own.
func tui(spec provider.Spec) (args []string, conversation string, err error) {
	args, conversation, _ = conversationArgs(spec)
	own, mode := withMode(spec.Options.Permissions, spec.Args)
	var settings flagSettings
	if mode != "" {
		// As guardPlan does for a chat. In this interface, current versions too allow every call in plan mode with that flag.
		settings.AutoDuringPlan = new(false)
		own = slices.DeleteFunc(own, func(arg string) bool { return mode == modePlan && arg == allowBypassFlag })
	}
	if len(spec.Hook) > 0 {
		settings.Hooks = map[string][]hookGroup{}
		for event := range activities {
			settings.Hooks[event] = []hookGroup{{[]hookCommand{commandFor(event, spec)}}}
		}
	}
	// Claude reads only one --settings: the last, or in old versions the first. The user's own may hold rules that deny.
	hasOwnSettings := slices.ContainsFunc(own, func(arg string) bool { return arg == "--settings" || strings.HasPrefix(arg, "--settings=") })
	if !hasOwnSettings && (mode != "" || len(spec.Hook) > 0) {
		args = append(args, "--settings", string(relay.Encode(settings)))
	}
	return slices.Concat(args, optionArgs(spec.Options), own), conversation, nil
}

func commandFor(event string, spec provider.Spec) hookCommand {
	if runtime.GOOS == "windows" { // Claude's shell there may be bash or PowerShell.
		return hookCommand{"command", spec.Hook[0], hookSeconds, slices.Concat(spec.Hook[1:], []string{spec.Root})}
	}
	command := relay.ShellLine(spec.Hook)
	if event == "SessionStart" {
		command += "; " + watchStatus(spec.Root)
	}
	return hookCommand{"command", command, hookSeconds, nil}
}

func hook(args []string, stdin []byte) provider.HookReport {
	var call struct {
		Event   string `json:"hook_event_name"`
		Session string `json:"session_id"`
		Path    string `json:"file_path"`
		Source  string
		Prompt  string
	}
	relay.Decode(stdin, &call)
	if runtime.GOOS == "windows" && call.Event == "SessionStart" && len(args) == 1 {
		status := filepath.Join(args[0], "sessions", fmt.Sprint(os.Getppid(), ".json"))
		fmt.Printf("%s%s]}}", watchPaths, relay.Encode(status))
	}
	switch {
	case call.Event == "SessionStart" && call.Source == "compact":
		// That happens in the middle of a turn, too.
		return provider.HookReport{Conversation: call.Session}
	case call.Event == "FileChanged" && filepath.Base(filepath.Dir(call.Path)) == "sessions":
		var own struct{ SessionID, Status string }
		file, err := os.Stat(call.Path) // Before the read, so that an old status never gets a newer one's time.
		data, _ := os.ReadFile(call.Path)
		if relay.Decode(data, &own); err == nil && own.SessionID == call.Session {
			return provider.HookReport{Activity: statuses[own.Status], Conversation: call.Session, Since: file.ModTime()}
		}
	}
	return provider.HookReport{Activity: activities[call.Event], Conversation: call.Session, Prompt: call.Prompt}
}
