//go:build unix

package checkpoint

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
)

// tester is a testing.T or a rapid.T.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
}

// fixture is a home folder with the workspace app, and its store.
type fixture struct {
	*Store
	t    tester
	test *testing.T
	home string
}

const smallRepo = `git init -qb main; mkdir src; seq 50 >src/code; echo old >old; echo tool >tool; echo .env >.gitignore; git add .; git commit -qm first`

func newFixture(t *testing.T, setup string) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureFor(t, t, setup)
}

func fixtureFor(t tester, test *testing.T, setup string) *fixture {
	t.Helper()
	home, err := filepath.EvalSymlinks(test.TempDir())
	check(t, err)
	program, err := exec.LookPath("git")
	check(t, err)
	check(t, os.Mkdir(home+"/app", 0o755))
	config := "[user]\nname=Dev\nemail=dev@example.com\n[protocol \"file\"]\nallow=always\n[init]\ntemplateDir=\n[gc]\nauto=0\n"
	check(t, os.WriteFile(home+"/.gitconfig", []byte(config), 0o644))
	env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	in := git.Git{Program: proc.Program{Path: program, Args: []string{"git"}, Env: env}, Dir: home + "/app"}
	f := &fixture{Open(home+"/store", in), t, test, home}
	f.sh(setup)
	return f
}

// at is the fixture with another workspace and store in its home.
func (f *fixture) at(name string) *fixture {
	return &fixture{Open(f.home+"/store-"+name, f.user.In(f.home+"/"+name)), f.t, f.test, f.home}
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func (f *fixture) want(what string, got, wanted any) {
	f.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(wanted) {
		f.t.Fatalf("%s: got\n%v\nwant\n%v", what, got, wanted)
	}
}

func (f *fixture) wantMention(lines []string, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if !strings.Contains(strings.Join(lines, "\n"), part) {
			f.t.Fatalf("%q is not in %q", part, lines)
		}
	}
}

func (f *fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = f.root(), f.user.Program.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (f *fixture) take() ID {
	f.t.Helper()
	snapshot, err := f.Take(f.test.Context(), nil)
	check(f.t, err)
	return snapshot.ID
}

// rewind restores a snapshot, and returns the one that undoes this, and the notes.
func (f *fixture) rewind(to ID) (ID, []string) {
	f.t.Helper()
	from := f.take()
	restored, err := f.Restore(f.test.Context(), Restore{From: from, To: to})
	check(f.t, err)
	return from, restored.Notes
}

// files lists the content and mode of everything below dir but git folders.
func (f *fixture) files(dir string) string {
	f.t.Helper()
	var list strings.Builder
	check(f.t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil || path == dir || d.IsDir() && d.Name() != ".git" {
			return err
		}
		if d.IsDir() {
			return filepath.SkipDir
		}
		info, err := d.Info()
		target, notLink := os.Readlink(path)
		if notLink != nil {
			content, _ := os.ReadFile(path)
			target = string(content)
		}
		if d.Name() != ".git" {
			fmt.Fprintf(&list, "%q %v %q\n", path[len(dir):], info.Mode(), target)
		}
		return err
	}))
	return list.String()
}

const showIndex = `git ls-files --stage -v; git diff --cached --name-status --ita-invisible-in-index --no-renames; git rev-parse -q --verify HEAD || true`

// state is all that a snapshot promises to bring back.
func (f *fixture) state() string {
	f.t.Helper()
	return f.files(f.root()) + f.sh(`test -e .git || exit 0; `+showIndex+`; git symbolic-ref -q HEAD || true; git rev-parse -q --verify MERGE_HEAD || true`)
}

// TestMain makes the property test quick and repeatable, unless flags say otherwise.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.checks", "12"), flag.Set("rapid.seed", "1")
	m.Run()
}
