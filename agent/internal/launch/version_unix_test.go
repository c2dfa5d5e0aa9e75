//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestProviderBelowTheOldestVersionIsRefused(t *testing.T) {
	const refusesOurFlags = "echo unknown option >&2; exit 1"
	for _, c := range []struct {
		name, provider, prints, then string
		version                      string
		code                         wire.Code
	}{
		{"the oldest", "claude", "2.1.150 (Claude Code)", standin.Script, "2.1.150", ""},
		{"just below", "claude", "2.1.149 (Claude Code)", standin.Script, "", wire.CodeProviderTooOld},
		{"compared as numbers", "claude", "2.1.99 (Claude Code)", standin.Script, "", wire.CodeProviderTooOld},
		{"a later major", "claude", "10.0.0 (Claude Code)", standin.Script, "10.0.0", ""},
		{"a wrapper's own version", "claude", "nvm 0.39.7\n2.1.200 (Claude Code)", standin.Script, "2.1.200", ""},
		{"no version", "claude", "wrapper 1.0.0", standin.Script, "", ""},
		{"too old to shake hands", "codex", "codex-cli 0.20.0", refusesOurFlags, "", wire.CodeProviderTooOld},
		{"new enough, and broken", "codex", "codex-cli 0.150.0-alpha.2", refusesOurFlags, "", wire.CodeCapabilityUnknown},
		{"built from source", "codex", "codex-cli 0.0.0", refusesOurFlags, "", wire.CodeCapabilityUnknown},
	} {
		t.Run(c.name, func(t *testing.T) {
			home := t.TempDir()
			script := "#!/bin/sh\nif [ \"$1\" = --version ]; then echo '" + c.prints + "'; exit; fi\n" + c.then
			if err := os.WriteFile(filepath.Join(home, c.provider), []byte(script), 0o700); err != nil {
				t.Fatal(err)
			}
			proof, err := new(Planner).Prove(t.Context(), c.provider, &wire.Launch{Inherit: []string{"HOME=" + home, "PATH=" + home}})
			if err != nil {
				t.Fatal(err)
			}
			var code wire.Code
			if proof.Error != nil {
				code = proof.Error.Code
			}
			if code != c.code || proof.Catalog.Version != c.version {
				t.Errorf("got version %q and %v, want %q and the code %q", proof.Catalog.Version, proof.Error, c.version, c.code)
			}
		})
	}
}

func TestRealProvidersTellTheirVersion(t *testing.T) {
	for name, want := range map[string]struct{ installed, oldest string }{
		"claude": {providers.ClaudeVersion, providers.OldClaude},
		"codex":  {providers.CodexVersion, providers.OldCodex},
	} {
		t.Run(name, func(t *testing.T) {
			_, env := providers.Env(t, modelapi.Start(t).URL)
			at, err := locate(login{env: env}, name, &wire.Launch{Inherit: env})
			if err != nil {
				t.Fatal(err)
			}
			if at.Oldest != want.oldest {
				t.Errorf("the oldest version is %s, but the old one that tests run is %s", at.Oldest, want.oldest)
			}
			if got := askVersion(t.Context(), at); got != want.installed {
				t.Errorf("--version gave %q, want %s", got, want.installed)
			}
			at.Oldest = "999.0.0"
			if _, err := new(proofCache).get(t.Context(), at); wire.CodeOf(err) != wire.CodeProviderTooOld || !strings.Contains(err.Error(), want.installed) {
				t.Errorf("below the oldest version, got %v", err)
			}
		})
	}
}
