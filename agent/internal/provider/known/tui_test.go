//go:build unix

package known_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

// hookArgument makes the test binary a hook, which appends what it learns to a file.
const hookArgument = "log-hook"

func logHook(name, path string) {
	input, _ := io.ReadAll(os.Stdin)
	p, _ := known.Lookup(name, wire.Program{})
	report := p.Hook(nil, input)
	if report.Activity == "" {
		return
	}
	if file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600); err == nil {
		fmt.Fprintln(file, report.Conversation, report.Activity)
		file.Close()
	}
}

func TestTUIReportsItsActivity(t *testing.T) {
	conform(t, native, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("remember the kumquat")
		r.stop()

		self, err := os.Executable()
		h.must(err)
		log := filepath.Join(h.home, `it's a "log" $HOME é\`)
		args, conversation, err := h.TUI(provider.Spec{
			Cwd: h.cwd, Root: h.root, Conversation: r.conversation, Hook: []string{self, hookArgument, h.name, log},
			Options: wire.Options{Permissions: wire.PermitAsk},
		})
		h.must(err)
		if conversation != r.conversation {
			h.Errorf("the TUI opens %q, want %q", conversation, r.conversation)
		}
		own := filepath.Join(h.home, "own-hook-ran")
		h.addOwnHook("touch " + own)
		term := tmux.Start(h.T, tmux.Options{Argv: append([]string{h.program}, args...), Env: h.env, Dir: h.cwd})
		reaches := func(want wire.Activity) {
			h.Helper()
			term.WaitUntil("the activity "+string(want), func(string) bool {
				calls, _ := os.ReadFile(log)
				return strings.HasSuffix(string(calls), fmt.Sprintln(conversation, want))
			})
		}
		prompt := func(text string, steps ...modelapi.Step) {
			h.api.On(text, steps...)
			term.Paste(text)
			term.Wait(text)
			term.Keys("Enter")
		}
		term.Wait(modelapi.Echo("remember the kumquat"))

		before, after := modelapi.NewGate(), modelapi.NewGate()
		prompt("make a file", before, h.shell("touch x"), after)
		reaches(wire.Working)
		before.Release()
		reaches(wire.NeedsInput)
		term.Wait("1. Yes")
		term.WaitUntil("the dialog to close", func(screen string) bool {
			// Claude ignores keys for a moment after a dialog opens.
			open := strings.Contains(screen, "1. Yes")
			if open {
				term.Keys("Enter")
			}
			return !open
		})
		reaches(wire.Working)
		after.Release()
		reaches(wire.Idle)
		term.WaitUntil("the user's own hook", func(string) bool { _, err := os.Stat(own); return err == nil })

		if h.name == "codex" && providers.Old() {
			// It has no hook for an interrupt.
			return
		}
		held := modelapi.NewGate()
		prompt("take your time", modelapi.Text("a start\n\n"), held)
		held.Wait(h.T)
		reaches(wire.Working)
		term.Keys("Escape")
		reaches(wire.Idle)
	})
}

// addOwnHook makes the user's settings run a command at the end of each turn.
func (h *host) addOwnHook(command string) {
	path := filepath.Join(h.root, pick(h, "settings.json", "config.toml"))
	settings, err := os.ReadFile(path)
	h.must(err)
	h.must(os.WriteFile(path, []byte(pick(h,
		fmt.Sprintf(`{"hooks":{"Stop":[{"hooks":[{"type":"command","command":%q}]}]}}`, command),
		fmt.Sprintf("notify = [\"sh\", \"-c\", %q]\n%s", command, settings))), 0o600))
}
