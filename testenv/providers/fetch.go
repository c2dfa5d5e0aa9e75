// Package providers fetches the real provider programs and prepares a fresh
// home that points them at a scripted model API. Nothing of the caller's own
// environment, logins or installed providers reaches them.
//
// ORCA_TEST_PROVIDERS=old|pinned|latest chooses the versions, and
// ORCA_TEST_LOGIN=key|subscription how they are logged in.
//
// It is test support, with no compatibility promise.
package providers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// Names lists the programs that Fetch knows.
var Names = []string{"claude", "codex"}

// A source says where npm keeps a program's native build.
type source struct {
	spec  string
	entry string // A glob for the executable inside the package.
}

var platform = runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)

var sources = map[string]source{
	"claude": {"@anthropic-ai/claude-code-" + platform + "@" + ClaudeVersion, "claude"},
	"codex":  {"@openai/codex@" + CodexVersion + "-" + platform, "vendor/*/bin/codex"},
}

var binName = "providers-" + ClaudeVersion + "-" + CodexVersion

// Fetch returns a folder for PATH that holds at least the named programs, or
// all of them if none is named. It refers to nothing outside itself, so it can
// be mounted anywhere.
func Fetch(ctx context.Context, names ...string) (bin string, err error) {
	if errVersions != nil {
		return "", errVersions
	}
	if len(names) == 0 {
		names = Names
	}
	for _, name := range names {
		if bin, err = fetch(ctx, name); err != nil {
			return "", fmt.Errorf("fetch %s: %w", name, err)
		}
	}
	return bin, nil
}

// Bin is Fetch of all programs for a test, which is left out if that fails.
func Bin(t testing.TB) string {
	t.Helper()
	need.Integration(t)
	bin, err := Fetch(t.Context())
	if err != nil {
		need.Missing(t, "the provider programs", err)
	}
	return bin
}

func fetch(ctx context.Context, name string) (bin string, err error) {
	src, ok := sources[name]
	if !ok {
		return "", fmt.Errorf("not one of %v", Names)
	}
	pkg, err := need.Cached(binName+"/packages/"+name, func(dir string) error { return src.unpack(ctx, dir) })
	if err != nil {
		return "", err
	}
	entries, _ := fs.Glob(os.DirFS(pkg), src.entry)
	if len(entries) != 1 {
		return "", fmt.Errorf("%s does not hold one %s", pkg, src.entry)
	}
	bin = filepath.Dir(filepath.Dir(pkg))
	err = os.Symlink(filepath.Join("packages", name, entries[0]), filepath.Join(bin, name))
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return bin, nil
}

func (s source) unpack(ctx context.Context, dir string) error {
	var stderr strings.Builder
	pack := exec.CommandContext(ctx, "npm", "pack", "--loglevel=error", "--ignore-scripts", "--fetch-retries=0", s.spec)
	pack.Dir, pack.Stderr = dir, &stderr
	out, err := pack.Output()
	if err != nil {
		return fmt.Errorf("npm pack %s: %w: %s", s.spec, err, strings.TrimSpace(stderr.String()))
	}
	archive := filepath.Join(dir, strings.TrimSpace(string(out)))
	if out, err := exec.CommandContext(ctx, "tar", "-xzf", archive, "-C", dir, "--strip-components=1").CombinedOutput(); err != nil {
		return fmt.Errorf("unpack %s: %w: %s", archive, err, out)
	}
	return os.Remove(archive)
}

// Tools returns a folder for PATH with links to the system's programs but to
// no provider, so that one installed on this machine is never found.
func Tools() (string, error) {
	return need.Cached("tools", func(dir string) error {
		for _, system := range []string{"/usr/bin", "/bin"} {
			entries, err := os.ReadDir(system)
			if err != nil {
				return err
			}
			for _, entry := range entries {
				switch entry.Name() {
				case "claude", "codex", "gemini", "opencode":
					continue
				}
				err := os.Symlink(filepath.Join(system, entry.Name()), filepath.Join(dir, entry.Name()))
				if err != nil && !errors.Is(err, fs.ErrExist) {
					return err
				}
			}
		}
		return nil
	})
}
