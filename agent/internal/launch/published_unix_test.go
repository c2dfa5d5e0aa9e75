//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestHostPublishesItsProvidersAsTheControllerAssumes(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"codex", "own"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	got := new(Planner).Providers(&wire.Launch{
		Inherit:  []string{"HOME=" + t.TempDir(), "PATH=" + bin},
		Programs: map[string]wire.Program{"own": {ACP: true}, "misspelled": {Path: "own"}, "codex": {Args: []string{"-v"}}},
	})
	wanted := providers.BuiltIn()
	for i := range wanted {
		wanted[i].Missing = wanted[i].Name != "codex"
	}
	if wanted = append(wanted, wire.ProviderInfo{Name: "own"}); !slices.Equal(got, wanted) {
		t.Errorf("got %+v, want %+v", got, wanted)
	}
}
