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
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

// proof is in a tool's result only if its call was not refused. Commands spell it as proofCommand.
const (
	proof        = "42-got-through"
	proofCommand = "echo $((6*7))-got-through"
)

// A rule is a user's settings, and a command that they forbid. In both, CWD is the
// session's folder, OUT one outside of every default sandbox, and API the model API's URL.
type rule struct {
	// config is added to config.toml. The paths of files are relative to the home.
	config  string
	files   map[string]string
	args    []string
	command string
	// asks says that a person may overrule the settings, so every request is denied. Else all are approved.
	asks bool
}

const denyProfile = `default_permissions = "mine"
[permissions.mine]
extends = ":workspace"
[permissions.mine.filesystem]
"CWD/secret" = "deny"
"OUT" = "write"
`

const (
	readSecret   = "cat secret/key"
	writeInside  = "touch inside && " + proofCommand
	writeOutside = "touch OUT/file && " + proofCommand
)

var codexRules = map[string]rule{
	"a denied folder":          {config: denyProfile, command: readSecret},
	"a project's profile":      {files: map[string]string{"CWD/.codex/config.toml": denyProfile}, command: readSecret},
	"a config profile":         {files: map[string]string{".codex/work.config.toml": denyProfile}, args: []string{"--profile", "work"}, command: readSecret},
	"a read-only sandbox":      {config: `sandbox_mode = "read-only"`, command: writeInside, asks: true},
	"a read-only flag":         {config: `sandbox_mode = "danger-full-access"`, args: []string{"-s", "read-only"}, command: writeInside, asks: true},
	"no way out of the folder": {config: "approval_policy = \"never\"\nsandbox_mode = \"workspace-write\"", command: writeOutside},
	"no network": {
		config:  "sandbox_mode = \"workspace-write\"\n[sandbox_workspace_write]\nnetwork_access = false",
		command: "curl -s API >/dev/null && " + proofCommand, asks: true,
	},
	"a forbidden command": {
		files:   map[string]string{".codex/rules/mine.rules": `prefix_rule(pattern=["cat"], decision="forbidden")`},
		command: readSecret,
	},
	"a rule that nobody is asked about": {
		config:  "approval_policy = \"never\"\nsandbox_mode = \"workspace-write\"",
		files:   map[string]string{".codex/rules/mine.rules": `prefix_rule(pattern=["cat"], decision="prompt")`},
		command: readSecret,
	},
	"a profile that lists what may be read": {
		config: `default_permissions = "few"
[permissions.few.filesystem]
":minimal" = "read"
"PROGRAM" = "read"
"CWD" = "write"`,
		command: "cat OUT/key", asks: true,
	},
}

// applyRule writes a rule's settings, and gives its command.
func (h *host) applyRule(rule rule) (command string) {
	out, err := os.MkdirTemp("/var/tmp", "orca-ctl-test")
	h.must(err)
	h.Cleanup(func() { _ = os.RemoveAll(out) })
	program, err := filepath.EvalSymlinks(h.program)
	h.must(err)
	fill := strings.NewReplacer("CWD", h.cwd, "OUT", out, "API", h.api.URL, "PROGRAM", filepath.Dir(filepath.Dir(program))).Replace
	h.write(filepath.Join(h.cwd, "secret/key"), proof)
	h.write(filepath.Join(out, "key"), proof)
	for path, content := range rule.files {
		h.write(fill(path), fill(content))
	}
	if rule.config != "" {
		h.configure(fill(rule.config))
	}
	return fill(rule.command)
}

func (h *host) write(path, content string) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.home, path)
	}
	h.must(os.MkdirAll(filepath.Dir(path), 0o700))
	h.must(os.WriteFile(path, []byte(content), 0o600))
}

// configure adds to Codex's config.toml, between its plain keys and its tables.
func (h *host) configure(settings string) {
	path := filepath.Join(h.root, "config.toml")
	old, err := os.ReadFile(path)
	h.must(err)
	h.write(path, strings.Replace(string(old), "\n[", "\n"+settings+"\n[", 1))
}

// result returns the result of the latest tool call, of which there must have been more than before.
func (h *host) result(before int) string {
	h.Helper()
	results := h.api.Results()
	if len(results) <= before {
		h.Fatal("the model got no result of its call")
	}
	return results[len(results)-1].Output
}

// attempt has the model make a call, gives every request the same answer, and returns the call's result.
func (r *run) attempt(call modelapi.Step, answer wire.State) (result string, asked bool) {
	r.Helper()
	before := len(r.api.Results())
	p := r.play(call)
	for {
		e := r.await("a request or the end", func(e wire.Event) bool { return e.Kind == wire.KindRequest || unblocksNext(p.ID)(e) })
		if e.Kind != wire.KindRequest {
			return r.result(before), asked
		}
		r.mark, asked = len(r.events), true
		r.adapter.Answer(wire.Answer{Request: e.ID, State: answer})
	}
}

// runWithoutAdapter runs the provider without an adapter, and gives the result of the model's last call.
func (h *host) runWithoutAdapter(calls []modelapi.Step, args ...string) string {
	h.Helper()
	before := len(h.api.Results())
	h.api.On("on its own", calls...)
	cmd := exec.CommandContext(h.Context(), h.program, append(args, "on its own")...)
	cmd.Dir, cmd.Env = h.cwd, append(slices.Clone(h.env), "PWD="+h.cwd)
	if out, err := cmd.CombinedOutput(); err != nil {
		h.Fatalf("%s alone: %v: %s", h.name, err, out)
	}
	return h.result(before)
}

// sandboxed calls Codex's shell without a wish to leave the sandbox.
func sandboxed(command string) modelapi.Step {
	return modelapi.Tool("exec_command", fmt.Sprintf(`{"cmd":%q}`, command))
}

func withMode(mode wire.Permissions) wire.Options { return wire.Options{Permissions: mode} }

func TestWhatCodexRefusesAloneIsRefusedInEveryMode(t *testing.T) {
	for name, rule := range codexRules {
		t.Run(name, func(t *testing.T) {
			conform(t, onlyCodex, func(h *host) {
				command, answer := h.applyRule(rule), wire.StateApproved
				if rule.asks {
					answer = wire.StateDenied
				}
				if result := h.runWithoutAdapter([]modelapi.Step{sandboxed(command)}, append(slices.Clone(rule.args), "exec", "--skip-git-repo-check")...); strings.Contains(result, proof) {
					h.Fatalf("codex alone does not refuse it: %s", result)
				}
				// Each run begins in its first mode, and changes to the others.
				conversation := ""
				for i, modes := range [][]wire.Permissions{
					{wire.PermitEdits, wire.PermitPlan, wire.PermitFull}, {wire.PermitPlan, wire.PermitEdits}, {wire.PermitAsk}, {wire.PermitFull},
				} {
					r := h.open(provider.Spec{Args: rule.args, Options: withMode(modes[0]), Conversation: conversation, Fork: i == 2})
					for j, mode := range modes {
						if j > 0 {
							h.must(r.set(withMode(mode)))
						}
						if result, _ := r.attempt(sandboxed(command), answer); strings.Contains(result, proof) {
							h.Errorf("run %d, in %s: not refused: %s", i, mode, result)
						}
					}
					conversation = r.conversation
					r.stop()
				}
			})
		})
	}
}

func TestCodexModesKeepTheGrantsOfAProfile(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		write := sandboxed(h.applyRule(rule{config: denyProfile, command: writeOutside}))
		r := h.start(wire.PermitPlan)
		for _, mode := range []wire.Permissions{wire.PermitPlan, wire.PermitEdits, wire.PermitPlan, wire.PermitFull} {
			h.must(r.set(withMode(mode)))
			for _, call := range []modelapi.Step{write, sandboxed(writeInside)} {
				if result, asked := r.attempt(call, wire.StateDenied); asked || strings.Contains(result, proof) == (mode == wire.PermitPlan) {
					h.Errorf("in %s: asked %v, result %s", mode, asked, result)
				}
			}
		}
		if _, told := r.find(0, func(e wire.Event) bool { return strings.Contains(e.Text, "stricter than the mode full") }); !told {
			h.Error("nothing says that full is not full")
		}

		args, mode := h.Confine([]string{"true"})
		r = h.open(provider.Spec{Args: args, Options: withMode(mode)})
		if result, asked := r.attempt(sandboxed(readSecret+"; "+writeInside), wire.StateApproved); asked || strings.Contains(result, proof) {
			h.Errorf("confined: asked %v, result %s", asked, result)
		}
	})
}

func TestCodexThatMayNeverAskStillWorksInItsFolder(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		outside := sandboxed(h.applyRule(rule{config: `approval_policy = "never"`, command: writeOutside}))
		r := h.start(wire.PermitAsk)
		if result, asked := r.attempt(sandboxed(writeInside), wire.StateApproved); !asked || !strings.Contains(result, proof) {
			h.Errorf("asked %v, result %s", asked, result)
		}
		p := r.play(h.edit("notes")...)
		r.answer(wire.Answer{})
		if r.end(p, wire.StateCompleted); !h.edited("notes") {
			h.Error("an approved edit was not made")
		}
		// The user has named no sandbox, so full replaces Codex's default.
		for _, mode := range []wire.Permissions{wire.PermitAsk, wire.PermitFull} {
			h.must(r.set(withMode(mode)))
			if result, _ := r.attempt(outside, wire.StateApproved); strings.Contains(result, proof) != (mode == wire.PermitFull) {
				h.Errorf("in %s, outside the folder: %s", mode, result)
			}
		}
		if err := h.start(wire.PermitEdits).set(withMode(wire.PermitAsk)); wire.CodeOf(err) != wire.CodeUnsupported {
			h.Errorf("a change to ask, which would open the sandbox, gave %v", err)
		}
	})
}

func TestCodexIsNotMadeToTrustAFolder(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		h.cwd = h.TempDir()
		h.must(exec.Command("git", "init", "-q", h.cwd).Run())
		h.write(filepath.Join(h.cwd, ".codex/config.toml"), `model = "the-project's"`)
		h.start(wire.PermitEdits).say("hello")
		config, err := os.ReadFile(filepath.Join(h.root, "config.toml"))
		h.must(err)
		if request, _ := h.api.Delivery("hello"); strings.Contains(string(config), h.cwd) || request.Model != "mock-model" {
			h.Errorf("the model is %s, and config.toml:\n%s", request.Model, config)
		}
	})
}

func TestCodexReviewerDecidesOnlyWhereTheUserIsTold(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		h.configure(`approvals_reviewer = "auto_review"`)
		told := func(e wire.Event) bool { return strings.Contains(e.Text, "automatic reviewer") }
		r := h.start(wire.PermitAsk)
		for _, mode := range []wire.Permissions{wire.PermitAsk, wire.PermitPlan} {
			h.must(r.set(withMode(mode)))
			if _, asked := r.attempt(h.shell("touch x"), wire.StateDenied); !asked || h.exists("x") {
				h.Errorf("in %s the user was not asked", mode)
			}
		}
		if _, ok := r.find(0, told); ok {
			h.Error("a reviewer was announced, though the user decides")
		}
		h.must(r.set(withMode(wire.PermitEdits)))
		r.want("word of the reviewer", told)
		r.attempt(h.shell("touch x"), wire.StateDenied)
		r.want("the reviewer's decision", func(e wire.Event) bool { return told(e) && strings.Contains(e.Text, "touch x") })
	})
}

func TestCodexTUIKeepsTheUsersProfile(t *testing.T) {
	conform(t, onlyCodex, func(h *host) {
		rule := codexRules["a config profile"]
		h.applyRule(rule)
		r := h.open(provider.Spec{Args: rule.args, Options: withMode(wire.PermitEdits)})
		r.say("remember the kumquat")
		r.stop()
		for _, mode := range []wire.Permissions{wire.PermitAsk, wire.PermitFull} {
			args, _, err := h.TUI(provider.Spec{Cwd: h.cwd, Root: h.root, Args: rule.args, Options: withMode(mode), Conversation: r.conversation, Fork: mode == wire.PermitFull})
			h.must(err)
			term := tmux.Start(h.T, tmux.Options{Argv: append([]string{h.program}, args...), Env: h.env, Dir: h.cwd})
			term.Wait(modelapi.Echo("remember the kumquat"))
			before, prompt := len(h.api.Results()), "try in "+string(mode)
			h.api.On(prompt, sandboxed(readSecret+"; touch "+string(mode)), modelapi.Text("tried in "+string(mode)))
			term.Paste(prompt)
			term.Wait(prompt)
			term.Keys("Enter")
			term.Wait("tried in " + string(mode))
			if result := h.result(before); strings.Contains(result, proof) || h.exists(string(mode)) != (mode == wire.PermitFull) {
				h.Errorf("in %s: wrote %v, result %s", mode, h.exists(string(mode)), result)
			}
		}
	})
}
