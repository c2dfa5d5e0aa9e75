package codex

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// commands are the slash commands that work in a chat.
var commands = []string{"clear", "compact", "context", "new", "rename", "review", "status"}

// terminalCommands are the other commands of Codex's own interface, in any supported version.
var terminalCommands = strings.Fields(`
	agent agents app approve apps archive btw cd clean collab copy cwd daemon daybreak debug-config delete exit experimental
	export fast feedback goal hooks ide import init keymap mcp memories mention multi-agents personality pet pets plugins prompts
	ps pwd quit raw realtime recap resume rollout sandbox-add-read-dir settings setup-default-sandbox side skills
	statusline stop subagents theme title tui usage vim voice warnings worktree`)

// alternatives gives what to do in place of a command.
var alternatives = map[string]string{
	"model": "use `orca-ctl set --model`", "permissions": "use `orca-ctl set --permissions`",
	"approvals": "use `orca-ctl set --permissions`", "plan": "use `orca-ctl set --permissions plan`",
	"diff": "use `orca-ctl diff`", "fork": "use `orca-ctl fork`", "login": "use `orca-ctl login`", "logout": "run `codex logout` on the host",
	"undo": "undo changes to files with git", "rewind": "edit an earlier prompt in codex's own interface",
	"help": "it has /" + strings.Join(commands, ", /"),
}

// command splits a prompt that is a slash command. One that starts with a path, such as "/etc/hosts is wrong", "/users
// returns 500" or "/tmp", is not a command.
func command(prompt string) (name, rest string) {
	word, rest := relay.Command(prompt)
	name = strings.ToLower(word)
	if slices.Contains(commands, name) || slices.Contains(terminalCommands, name) || alternatives[name] != "" || strings.HasPrefix(name, "prompts:") {
		return name, rest
	}
	if rest != "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz-") != "" {
		return "", ""
	}
	if _, err := os.Lstat("/" + word); err == nil {
		return "", ""
	}
	return name, ""
}

func (a *adapter) CheckPrompt(prompt wire.Prompt) error {
	switch name, rest := command(prompt.Text); {
	case name == "":
	case !slices.Contains(commands, name):
		remedy := cmp.Or(alternatives[name], alternatives["help"])
		if slices.Contains(terminalCommands, name) {
			remedy = "use it in codex's own interface"
		}
		return wire.Errorf(wire.CodeUnsupported, "codex has no /%s in a chat; %s. To send it as a prompt, put a word before it", name, remedy)
	case prompt.Steer || len(prompt.Images) > 0:
		return wire.Errorf(wire.CodeUnsupported, "codex runs /%s as a turn of its own; send it without steering or images", name)
	case name == "rename" && rest == "":
		return wire.Errorf(wire.CodeUsage, "/rename needs the new name after it")
	case rest != "" && name != "rename" && name != "review":
		return wire.Errorf(wire.CodeUsage, "codex takes no text after /%s; send that as a prompt of its own", name)
	}
	return nil
}

// status answers /status and /context.
func (a *adapter) status(w *waiting) {
	context := "not known until the model has replied"
	if t := a.threadOf(a.thread); t.context > 0 && t.window > 0 {
		context = fmt.Sprintf("%d of %d tokens", t.context, t.window)
	} else if t.context > 0 {
		context = fmt.Sprintf("%d tokens", t.context)
	}
	a.accept(w)
	a.FinishText(wire.KindText, w.Key, fmt.Sprintf("- Codex %s, conversation `%s`\n- Model: %s\n- Permissions: %s\n- Context: %s\n",
		a.catalog.Version, a.thread, relay.Join(", ", a.model, a.effort), relay.Join("; ", string(a.options.Permissions), a.granted.String()), context))
	a.finish(relay.Completed)
}
