//go:build unix

package carry

import (
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestMoveBackReplacesWhatWasLeftAndNothingElse(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	third := newMachine(t)
	host.sh(".", "mkdir -p .config/git; echo kept >.config/git/ignore")
	laptop.sh("app", "echo x >one; git add one; echo new >new; echo kept >kept")
	laptop.must(host, moving)
	host.sh("app", "git commit -q --amend -m amended; rm new; echo later >later")
	host.must(third, moving)
	third.sh("app", "echo third >two")

	laptop.sh("app", "echo meanwhile >new")
	third.refused(laptop, moving, wire.CodeUnsavedWork, "new")
	laptop.sh("app", "echo new >new")
	want(t, "the folder", third.mirror(laptop, moving).dir, "app")
	third.sh("app", "git commit -qam last")
	third.mirror(laptop, moving)
	want(t, "the file that a host on the way ignores", laptop.sh("app", "cat kept"), "kept")
}

func TestMoveLeavesAnotherBranchAlone(t *testing.T) {
	t.Parallel()
	for name, checkout := range map[string]string{"branch": "-b fix", "detached": "--detach"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			laptop, host := newPair(t)
			host.sh(".", "git clone -q "+laptop.Home+"/app; echo mine >app/one")
			host.live = "app"
			before := host.state("app")
			laptop.sh("app", "git checkout -q "+checkout+"; git commit -qm fix --allow-empty; echo x >one")
			request := trip{Carry: wire.Carry{Move: true, Setup: true}}
			bulk := laptop.mirror(host, request)
			if bulk.dir == "app" || bulk.Made.Setup.ID == "" {
				t.Fatalf("the bulk pass made %+v", bulk.Made)
			}
			laptop.sh("app", "git commit -qam more; git checkout -qb renamed; echo y >new")
			request.to = bulk.dir
			want(t, "the folder of the final pass", laptop.mirror(host, request).dir, bulk.dir)
			want(t, "the main checkout", host.state("app"), before)
		})
	}
}

func TestWorktreeArrivesAsOneWithItsBase(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]string{
		"no repository":           "true",
		"a move that was cut":     "",
		"no base branch":          "git clone -q --single-branch -b main $0 app",
		"a base branch that lags": "git clone -q --single-branch -b main $0 app; git -C app branch develop",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			laptop, source := newPair(t)
			target := newMachine(t)
			laptop.sh("app", "git checkout -qb develop; echo theirs >one; git commit -qam theirs")
			dir := laptop.must(source, trip{Carry: wire.Carry{Worktree: "fix"}}).dir
			source.sh("app", "echo later >later; git add .; git commit -qm later")
			source.sh(dir, "git rebase -q develop; echo ours >two; git commit -qam ours; echo new >new")
			if prepare != "" {
				target.sh(".", strings.ReplaceAll(prepare, "$0", laptop.Home+"/app"))
			} else if _, err := source.carry(target, trip{Carry: moving.Carry, from: dir, cutAfter: 3}); err == nil || !exists(target.Home+"/app/.git") {
				t.Fatalf("the cut did not leave an empty repository: %v", err)
			}

			want(t, "the folder", source.mirror(target, moving.fromDir(dir)).dir, "app.worktrees/fix")
			want(t, "the main checkout's changes", target.sh("app", "git status --short"), "")
			program, _ := target.Git()
			g := program.In(filepath.Join(target.Home, dir))
			base := g.Base(t.Context())
			want(t, "the base", base.Branch+" "+base.Commit, "develop "+source.sh("app", "git rev-parse HEAD"))
			target.sh("app", "git merge-base --is-ancestor refs/heads/develop fix")
			diff, _, err := g.Diff(t.Context(), git.Comparison{Summary: true})
			check(t, err)
			var changed []string
			for _, file := range diff.Files {
				changed = append(changed, file.Path)
			}
			want(t, "the diff", strings.Join(changed, " "), "new two")
		})
	}
}

func TestMoveGivesANewRepositoryTheDefaultBranch(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh("app", "git checkout -qb fix; git commit -qm fix --allow-empty")
	want(t, "the folder", laptop.mirror(host, moving).dir, "app")
	want(t, "the branches", host.sh("app", "git show-ref"), laptop.sh("app", "git show-ref"))
}

func TestMoveSharesAFolderOnlyWithItsOwnWork(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	host.sh(".", "git clone -q "+laptop.Home+"/app; echo mine >app/two")
	laptop.sh("app", "echo x >one")
	laptop.refused(host, moving, wire.CodeUnsavedWork, "two")
	host.sh("app", "git checkout -q two")
	host.live = "app"
	laptop.refused(host, moving, wire.CodeSessionLive)
	host.live = ""
	laptop.mirror(host, moving)

	// The first session has arrived and works on, and a second one follows from the same folder.
	host.live = "app"
	host.sh("app", "echo first >one")
	laptop.sh("app", "echo second >two")
	laptop.must(host, moving)
	host.sh("app", "git commit -qam both")
	laptop.must(host, moving)
	want(t, "the files", host.sh("app", "cat one two"), "first\nsecond")
}

func TestMoveWithoutRoomWritesNothing(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	before := host.files(".", true)
	_, err := laptop.carry(host, trip{Carry: wire.Carry{Move: true, Measure: true}, tamper: func(offer *wire.Offer) { offer.CheckoutBytes <<= 50 }})
	wantRefusal(t, err, wire.CodeDiskFull, "MB free")
	want(t, "the host", host.files(".", true), before)
}

func TestPlainFolders(t *testing.T) {
	t.Parallel()
	laptop, host := newPair(t)
	laptop.sh(".", "mkdir -p notes/deep; echo a >notes/deep/a; echo b >notes/b; ln -s b notes/link; echo login >.credentials")
	host.sh(".", "mkdir notes; echo other >notes/b")
	there := laptop.must(host, moving.fromDir("notes"))
	want(t, "the folder", there.dir, "notes-2")
	host.sh(there.dir, "rm -r deep; echo changed >b")
	want(t, "the folder back", host.must(laptop, moving.fromDir(there.dir)).dir, "notes")
	want(t, "the files", laptop.files("notes", false), host.files(there.dir, false))

	_, err := laptop.carry(host, trip{from: "notes"})
	wantRefusal(t, err, wire.CodeUsage, "not in the clone")
	laptop.sh(".", "git init -q notes/repo")
	_, err = laptop.carry(host, moving.fromDir("notes"))
	wantRefusal(t, err, wire.CodeUnsupported, "holds the repository repo")

	laptop.sh(".", "git init -q")
	before := host.files(".", true)
	want(t, "the folder for a home", laptop.must(host, moving.fromDir(".")).Made.Folder, host.Home)
	want(t, "the host", host.files(".", true), before)
}
