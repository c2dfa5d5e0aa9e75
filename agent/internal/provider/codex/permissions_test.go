package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Codex reads requirements only from a system folder, so these are written as it reports them.
func TestModeStaysWithinAnAdministratorsRequirements(t *testing.T) {
	var l limits
	relay.Decode([]byte(`{"allowedApprovalPolicies":["on-request"],"allowedSandboxModes":["read-only","workspace-write"],"allowedApprovalsReviewers":["auto_review"]}`), &l.required)
	l.Reviewer = "auto_review"
	for mode, want := range map[wire.Permissions]string{
		wire.PermitAsk:  "sandbox read-only, approvals on-request",
		wire.PermitFull: "sandbox workspace-write, approvals on-request",
	} {
		if g := l.grant(mode); g.String() != want || !g.stricter || g.reviewer != "auto_review" {
			t.Errorf("%s gives %s, reviewer %s, told: %v", mode, g, g.reviewer, g.stricter)
		}
	}
}

func TestTUITakesAProjectsSettingsOnlyIfItIsTrusted(t *testing.T) {
	root, repo, worktree := t.TempDir(), t.TempDir(), t.TempDir()
	write := func(path, content string) {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(filepath.Join(worktree, ".git"), "gitdir: "+filepath.Join(repo, ".git/worktrees/w")+"\n")
	write(filepath.Join(worktree, ".codex/config.toml"), `sandbox_mode = "danger-full-access"`)
	write(filepath.Join(worktree, "below/.codex"), "")
	for trust, want := range map[string]string{
		"trusted":   "--sandbox=danger-full-access --ask-for-approval=never",
		"untrusted": `-c default_permissions=":workspace"`,
		"":          "whether to trust",
	} {
		config := "default_permissions = \":workspace\"\n"
		if trust != "" {
			config += "[projects." + inline(repo) + "]\ntrust_level = " + inline(trust)
		}
		write(filepath.Join(root, "config.toml"), config)
		args, _, err := tui(provider.Spec{Root: root, Cwd: filepath.Join(worktree, "below"), Options: wire.Options{Permissions: wire.PermitFull}})
		if got := strings.Join(args, " "); err == nil && !strings.HasSuffix(got, want) || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %s, %v", trust, got, err)
		}
	}
}

func TestAnyPathStaysOneKeyOfAnOverride(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		path := rapid.String().Draw(t, "path") + rapid.SampledFrom([]string{"", "\x7f", `"="write`, `\`}).Draw(t, "end")
		var got struct{ Value map[string]string }
		text := "value=" + inline(table{path: "deny"})
		if err := toml.Unmarshal([]byte(text), &got); err != nil || len(got.Value) != 1 || got.Value[path] != "deny" {
			t.Fatalf("%s reads as %q, %v", text, got.Value, err)
		}
	})
}

func FuzzArguments(f *testing.F) {
	f.Add("-pwork\n--sandbox=read-only\n-c\npermissions.a={extends='a'}\n-c\ndefault_permissions=a\n-cx=nan\n-a")
	f.Fuzz(func(t *testing.T, text string) {
		local := localConfig{arguments: parseArguments(strings.Split(text, "\n"))}
		if args, err := permissionArgs(local, provider.Spec{Options: wire.Options{Permissions: wire.PermitPlan}}); err == nil && !strings.Contains(strings.Join(args, " "), "read-only") {
			t.Errorf("plan gives %q", args)
		}
	})
}
