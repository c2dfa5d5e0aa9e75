//go:build unix

package known_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

var claudeModes = map[wire.Permissions]string{
	wire.PermitAsk: "default", wire.PermitEdits: "acceptEdits", wire.PermitPlan: "plan", wire.PermitFull: "bypassPermissions",
}

// asUser returns the arguments with which Claude, under root, runs as the adapter runs it for any other user.
func (h *host) asUser() []string {
	if os.Geteuid() != 0 {
		return nil
	}
	h.env = append(h.env, "IS_SANDBOX=1")
	return []string{"--allow-dangerously-skip-permissions"}
}

func (h *host) writeCall(name string) modelapi.Step {
	return modelapi.Tool("Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, filepath.Join(h.cwd, name)))
}

// refuseAll plays steps, and denies every request. It gives their number.
func (r *run) refuseAll(steps ...modelapi.Step) (requests int) {
	r.Helper()
	p := r.play(steps...)
	for {
		e := r.await("a request or the end", func(e wire.Event) bool { return e.Kind == wire.KindRequest || unblocksNext(p.ID)(e) })
		if e.Kind != wire.KindRequest {
			return requests
		}
		requests, r.mark = requests+1, len(r.events)
		r.adapter.Answer(wire.Answer{Request: e.ID, State: wire.StateDenied})
	}
}

func TestClaudePlanModeAsksHoweverItBegan(t *testing.T) {
	enter := modelapi.Tool("EnterPlanMode", `{}`)
	for name, c := range map[string]struct {
		settings   string
		args       []string
		start, set wire.Permissions
		first      []modelapi.Step
	}{
		"at the start":          {start: wire.PermitPlan},
		"after full":            {start: wire.PermitFull, set: wire.PermitPlan},
		"by the model":          {start: wire.PermitAsk, first: []modelapi.Step{enter}},
		"with hooks turned off": {start: wire.PermitAsk, first: []modelapi.Step{enter}, settings: `{"disableAllHooks":true}`},
		"by the settings":       {settings: `{"permissions":{"defaultMode":"plan"}}`},
		"despite the arguments": {start: wire.PermitPlan, args: []string{"--dangerously-skip-permissions", "--permission-mode", "acceptEdits"}},
		// A model approves in plan mode only where the bypass mode is out of reach.
		"with auto mode allowed": {start: wire.PermitPlan, settings: `{"useAutoModeDuringPlan":true,"skipAutoPermissionPrompt":true,"permissions":{"defaultMode":"auto","disableBypassPermissionsMode":"disable"}}`},
		"after auto mode":        {set: wire.PermitPlan, settings: `{"skipAutoPermissionPrompt":true,"permissions":{"defaultMode":"auto","disableBypassPermissionsMode":"disable"}}`},
	} {
		t.Run(name, func(t *testing.T) {
			conform(t, claudeOnly, func(h *host) {
				if c.settings != "" {
					h.put(filepath.Join(h.root, "settings.json"), c.settings)
				}
				r := h.open(provider.Spec{Options: wire.Options{Permissions: c.start}, Args: append(h.asUser(), c.args...)})
				h.must(r.set(wire.Options{Permissions: c.set}))
				requests := r.refuseAll(append(c.first, h.writeCall("written"), h.shell("git init -q made"))...)
				// A call that auto mode judges in the user's place fails here, without a request.
				if h.exists("written") || h.exists("made") || requests < 2 {
					h.Errorf("written %v, made %v; the user was asked %d times", h.exists("written"), h.exists("made"), requests)
				}
			})
		})
	}
}

func TestClaudeSubagentInPlanModeAsks(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		h.put(filepath.Join(h.root, "agents/planner.md"), "---\nname: planner\ndescription: plans\npermissionMode: plan\n---\nPlan.\n")
		r := h.open(provider.Spec{Options: wire.Options{Permissions: wire.PermitAsk}, Args: h.asUser()})
		h.api.On("delegated", h.writeCall("written"), modelapi.Text("from below"))
		r.play(modelapi.Tool("Agent", `{"description":"help","prompt":"delegated","subagent_type":"planner"}`))
		r.await("a request or the call's end", func(e wire.Event) bool {
			return e.Kind == wire.KindRequest || e.Parent != "" && e.Kind == wire.KindTool && e.State != wire.StateStarted
		})
		if h.exists("written") {
			h.Error("the file was written unasked")
		}
	})
}

// Each call of the table makes the file of its name, if it is let through.
func (h *host) guardedCalls(folder string) (names []string, steps []modelapi.Step) {
	for _, name := range []string{"free", "user-denied", "project-asked", "local-denied", "flag-denied", "hooked", ".git/config"} {
		names, steps = append(names, name), append(steps, h.writeCall(filepath.Join(folder, name)))
	}
	for _, c := range [][2]string{{"touch", "touched"}, {"mkdir", "command-denied"}, {"mkfifo", "command-asked"}, {"git init -q", "other-command"}} {
		names, steps = append(names, c[1]), append(steps, h.shell(c[0]+" "+filepath.Join(folder, c[1])))
	}
	return names, steps
}

func TestClaudeRefusesWhatItRefusesAlone(t *testing.T) {
	const flag = `--settings={"permissions":{"deny":["Edit(**/flag-denied)"]}}`
	const hook = `"hooks":{"PreToolUse":[{"matcher":"Write","hooks":[{"type":"command","command":"if grep -q '/hooked\"'; then exit 2; fi"}]}]}`
	for name, c := range map[string]struct {
		user, project, local string
		args                 []string
		modes                []wire.Permissions
	}{
		"rules and hooks": {
			user:    `{"useAutoModeDuringPlan":false,"permissions":{"deny":["Edit(**/user-denied)","Bash(mkdir:*)"]},` + hook + `}`,
			project: `{"permissions":{"ask":["Edit(**/project-asked)","Bash(mkfifo:*)"]}}`,
			local:   `{"permissions":{"deny":["Edit(**/local-denied)"]}}`,
			args:    []string{flag},
			modes:   []wire.Permissions{wire.PermitFull, wire.PermitEdits, wire.PermitAsk, wire.PermitPlan},
		},
		"rules that allow": {
			user:  `{"useAutoModeDuringPlan":false,"permissions":{"allow":["Edit","Bash"],"deny":["Bash(mkdir:*)"]}}`,
			args:  []string{flag},
			modes: []wire.Permissions{wire.PermitPlan, wire.PermitAsk},
		},
		// This has an effect only on a machine that has what Claude's sandbox needs.
		"a sandbox": {
			user:  `{"sandbox":{"enabled":true,"allowUnsandboxedCommands":false,"autoAllowBashIfSandboxed":false}}`,
			modes: []wire.Permissions{wire.PermitEdits},
		},
		"no bypass": {
			user:  `{"permissions":{"defaultMode":"default","disableBypassPermissionsMode":"disable"}}`,
			modes: []wire.Permissions{wire.PermitFull},
		},
	} {
		t.Run(name, func(t *testing.T) {
			conform(t, claudeOnly, func(h *host) {
				for path, content := range map[string]string{h.root + "/settings.json": c.user, h.cwd + "/.claude/settings.json": c.project, h.cwd + "/.claude/settings.local.json": c.local} {
					if content != "" {
						h.put(path, content)
					}
				}
				// Old versions copy --settings to a temporary file that another user may own.
				h.env = append(h.env, "TMPDIR="+h.home, "CLAUDE_CODE_TMPDIR="+h.home)
				args := append(h.asUser(), c.args...)
				// made lets run play the calls in a new folder, and lists those that went through.
				made := func(folder string, run func(steps []modelapi.Step)) []string {
					h.must(os.Mkdir(filepath.Join(h.cwd, folder), 0o700))
					names, steps := h.guardedCalls(folder)
					run(steps)
					return slices.DeleteFunc(names, func(name string) bool { return !h.exists(filepath.Join(folder, name)) })
				}
				// Without an interface, Claude refuses whatever it would ask about.
				printing := func(folder string, args []string) []string {
					return made(folder, func(steps []modelapi.Step) {
						h.api.On("work in "+folder, append(steps, modelapi.Text("all tried"))...)
						cmd := exec.CommandContext(h.Context(), h.program, append([]string{"-p", "work in " + folder}, args...)...)
						cmd.Dir, cmd.Env = h.cwd, h.env
						if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "all tried") {
							h.Fatalf("claude %q: %v: %s", args, err, out)
						}
					})
				}
				var changing *run
				through := 0
				for _, mode := range c.modes {
					options := wire.Options{Permissions: mode}
					runWithoutAdapter := printing("alone-"+string(mode), append([]string{"--permission-mode=" + claudeModes[mode]}, c.args...))
					through += len(runWithoutAdapter)
					compare := func(how string, got []string) {
						if !slices.Equal(got, runWithoutAdapter) {
							h.Errorf("%s, %s: %q went through, and alone %q", mode, how, got, runWithoutAdapter)
						}
					}
					tui, _, err := h.TUI(provider.Spec{Cwd: h.cwd, Root: h.root, Options: options, Args: c.args, Hook: []string{"true"}})
					h.must(err)
					compare("with the TUI's arguments", printing("tui-"+string(mode), tui))
					r := h.open(provider.Spec{Options: options, Args: args})
					compare("from the start", made("chat-"+string(mode), func(steps []modelapi.Step) { r.refuseAll(steps...) }))
					if changing == nil {
						changing = r
						continue
					}
					r.kill()
					h.must(changing.set(options))
					compare("after a change", made("set-"+string(mode), func(steps []modelapi.Step) { changing.refuseAll(steps...) }))
				}
				if name == "no bypass" {
					if e, _ := changing.find(0, is(wire.KindStatus, wire.StateOptions)); e.Options.Permissions != wire.PermitAsk {
						h.Errorf("the session's mode is %q, want ask", e.Options.Permissions)
					}
				} else if through == 0 {
					h.Error("no call went through, so the comparison proves nothing")
				}
			})
		})
	}
}

func TestClaudeArgumentsOnlyTightenTheMode(t *testing.T) {
	claude := newReplay(t, "claude", provider.Spec{Options: wire.Options{Permissions: wire.PermitEdits}, Args: []string{"--permission-mode", "plan"}})
	if args, _ := claude.adapter.Command(); args[len(args)-1] != "--permission-mode=plan" {
		t.Errorf("a stricter mode of the user's own gave %q", args)
	}
	conform(t, claudeOnly, func(h *host) {
		args, _, err := h.TUI(provider.Spec{Options: wire.Options{Permissions: wire.PermitPlan}, Args: []string{"--allow-dangerously-skip-permissions", "--dangerously-skip-permissions"}})
		if line := strings.Join(args, " "); err != nil || strings.Contains(line, "dangerously") || !strings.Contains(line, `"useAutoModeDuringPlan":false`) {
			h.Errorf("the TUI in plan mode gets %q, %v", args, err)
		}
	})
}

func TestClaudeSettingsThatCannotBeReadAreNamed(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		h.put(filepath.Join(h.cwd, ".claude/settings.json"), `{"permissions":{"deny":"Bash"}}`)
		if warning := h.start(wire.PermitAsk).await("a warning", is(wire.KindStatus, wire.StateWarning)).Text; !strings.Contains(warning, "settings.json") {
			h.Errorf("the warning is %q", warning)
		}
	})
}
