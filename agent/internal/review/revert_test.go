//go:build unix

package review

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/checkpoint"
	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

// fixture is a repository in which one turn has changed files.
type fixture struct {
	Reverter
	t   *testing.T
	git git.Git
	// read gives the turn's changes, from the repository or from the store.
	read func() (Change, error)
	// start describes the files before the turn.
	start string
}

// eachDiff runs a test on the repository's diff, and on the store's.
func eachDiff(t *testing.T, setup, turn string, test func(*fixture)) {
	t.Parallel()
	for _, source := range []string{"repository", "store"} {
		t.Run(source, func(t *testing.T) {
			home, err := filepath.EvalSymlinks(t.TempDir())
			check(t, err)
			program, err := exec.LookPath("git")
			check(t, err)
			check(t, os.Mkdir(home+"/app", 0o755))
			write(t, home+"/.gitconfig", "[user]\nname=Dev\nemail=dev@example.com\n[apply]\nwhitespace=error\nignoreWhitespace=change\n[diff]\nnoprefix=true\nsuppressBlankEmpty=true\n")
			env := []string{"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
			f := &fixture{t: t, git: git.Git{Program: proc.Program{Path: program, Args: []string{"git"}, Env: env}, Dir: home + "/app"}}
			f.Reverter = Reverter{Path: home + "/reverts.json", Store: checkpoint.Open(home+"/store", f.git), CheckIdle: func() error { return nil }}
			f.sh("git init -q; " + setup + "; git add -A; git commit -qm first")
			f.start = f.files()
			before, err := f.Store.Take(t.Context(), nil)
			check(t, err)
			f.sh(turn)
			after, err := f.Store.Take(t.Context(), nil)
			check(t, err)
			f.read = func() (change Change, err error) {
				if source == "store" {
					change.Diff, _, err = f.Store.Diff(t.Context(), checkpoint.Comparison{From: before.ID, To: after.ID})
				} else {
					change.Repository = &f.git
					change.Diff, _, err = f.git.Diff(t.Context(), git.Comparison{Revision: "HEAD"})
				}
				return change, err
			}
			test(f)
		})
	}
}

func (f *fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "sh", "-ec", "umask 022; "+script)
	cmd.Dir, cmd.Env = f.git.Dir, f.git.Program.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// files describes the names, permissions and contents of all files and links.
func (f *fixture) files() (all string) {
	check(f.t, filepath.Walk(f.git.Dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Name() == ".git" {
			return filepath.SkipDir
		}
		if err == nil && !info.IsDir() {
			content, _ := os.ReadFile(path)
			target, _ := os.Readlink(path)
			all += strconv.Quote(path[len(f.git.Dir):]+" "+(info.Mode()&^0o022).String()+" "+target+" "+string(content)) + "\n"
		}
		return err
	}))
	return all
}

func (f *fixture) shown() []patch.File {
	change, err := f.read()
	check(f.t, err)
	return patch.Parse(*change.Diff)
}

func (f *fixture) revert(id string, file patch.File, hunk int) (bool, error) {
	want := wire.Review{Path: file.Path, Digest: file.Digest(), Hunk: hunk}
	return f.Revert(f.t.Context(), registry.Claim{ID: id, Hash: registry.Hash(wire.Call{Review: &want})}, want, f.read)
}

func (f *fixture) wantFiles(when, want string) {
	f.t.Helper()
	if got := f.files(); got != want {
		f.t.Fatalf("%s the files are\n%swant\n%s", when, got, want)
	}
}

func TestRevertingEachFileAndUndoingThatLosesNoByte(t *testing.T) {
	const setup = `printf 'a\r\nb\r\n' >crlf; printf 'a\r\nb\r\n' >converted.bat; echo '*.bat text eol=crlf' >.gitattributes; printf 'a \n\nb' >'é "q"'
		seq 30 >'old name'; echo key >secret; chmod 600 secret; printf '\0a' >binary; echo x >gone; echo x >link; echo x >tool; echo x >"$(printf 'l\351')"`
	const turn = `printf 'a\r\nc\r\n' | tee crlf >converted.bat; printf 'a\n\nb\n' >'é "q"'; mkdir new; mv 'old name' new/name; echo 31 >>new/name
		echo more >>secret; printf '\0b' >binary; rm gone link; ln -s tool link; chmod +x tool; echo fresh >new/file; echo y >"$(printf 'l\351')"`
	eachDiff(t, setup, turn, func(f *fixture) {
		end, index, shown := f.files(), f.sh("git ls-files --stage"), f.shown()
		for _, file := range shown {
			if _, err := f.revert(strconv.Quote(file.Path), file, 0); err != nil {
				f.t.Fatalf("%s: %v", file.Path, err)
			}
		}
		f.wantFiles("after the reverts", f.start)
		if f.sh("git ls-files --stage") != index {
			f.t.Error("the index has changed")
		}
		for i := range shown {
			_, _, err := f.Undo(f.t.Context(), "undo "+strconv.Itoa(i))
			check(f.t, err)
		}
		f.wantFiles("after the undos", end)
	})
}

func TestAHunkIsRevertedOnceAndInItsOwnPlace(t *testing.T) {
	// The first hunk shifts the lines, so that the second's old position has the same text as its new one.
	const blocks = `block() { for l in 1 2 3 "$1" 5 6 7 8; do echo "$l"; done; }; `
	const setup = blocks + `{ seq 100 140; block new; block old; } >'old é'`
	const turn = blocks + `rm 'old é'; { seq 8; seq 100 140; block new; block new; } >'a b'; chmod +x 'a b'`
	eachDiff(t, setup, turn, func(f *fixture) {
		file := f.shown()[0]
		for attempt := range 2 {
			if replayed, err := f.revert("r", file, 2); err != nil || replayed != (attempt == 1) {
				f.t.Fatalf("attempt %d gives %v, %v", attempt, replayed, err)
			}
		}
		f.sh(blocks + `{ seq 8; seq 100 140; block new; block old; } | cmp - 'a b'; test -x 'a b'; test ! -e 'old é'`)
		if _, err := f.revert("r", file, 1); wire.CodeOf(err) != wire.CodeConflict {
			f.t.Errorf("another hunk under the same id gives %v", err)
		}
	})
}

func TestTheHunksOfATurnAreRevertedOneAfterTheOther(t *testing.T) {
	const blocks = `block() { for l in 1 2 3 "$1" 5 6 7 8; do echo "$l"; done; }; `
	eachDiff(t, blocks+`{ seq 100 140; block old; block new; } >code`, blocks+`{ seq 8; seq 100 140; block new; block new; } >code`, func(f *fixture) {
		for _, id := range []string{"first", "second"} {
			file, hunk := f.shown()[0], 1
			if id == "second" {
				hunk = len(file.Hunks) // The repository's diff has lost the first, and the turn's has not.
			}
			_, err := f.revert(id, file, hunk)
			check(f.t, err)
		}
		f.wantFiles("after both", f.start)
	})
}

func TestNothingIsRevertedOrUndoneOverLaterWork(t *testing.T) {
	eachDiff(t, "seq 40 >code; mkdir sub; echo old >sub/file", "sed -i.bak 's/^2$/two/' code; rm code.bak; echo new >sub/file", func(f *fixture) {
		shown := f.shown()
		refused := func(what string, code wire.Code, try func() error) {
			f.t.Helper()
			before := f.files()
			if err := try(); wire.CodeOf(err) != code {
				f.t.Fatalf("%s gives %v, want %s", what, err, code)
			}
			f.wantFiles("after "+what, before)
		}
		revert := func(file, hunk int) func() error {
			return func() error { _, err := f.revert("r", shown[file], hunk); return err }
		}
		undo := func() error { _, _, err := f.Undo(f.t.Context(), "u"); return err }

		idle := f.CheckIdle
		f.CheckIdle = func() error { return errors.New("a turn runs") }
		refused("a revert during a turn", wire.CodeFailed, revert(0, 0))
		f.CheckIdle = idle
		refused("a hunk that is not there", wire.CodeUsage, revert(0, 2))
		f.sh("echo 41 >>code")
		refused("a revert after an edit elsewhere in the file", wire.CodeFileChanged, revert(0, 1))
		f.sh("mv sub ../outside; ln -s ../outside sub")
		refused("a revert behind a link", wire.CodeFileChanged, revert(1, 0))
		f.sh("grep -q new ../outside/file; rm sub; mv ../outside sub")
		refused("an undo of nothing", wire.CodeUsage, undo)

		check(f.t, revert(1, 0)())
		f.sh("echo by hand >>sub/file")
		refused("an undo after an edit", wire.CodeFileChanged, undo)
	})
}
