package git

import (
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// commit is a shell function that commits a new file of that name.
const commit = `commit() { echo "$1 $PWD" >"$1"; git add "$1"; git commit -qm "$1"; }; `

func TestDiffShowsFilesThatGitPassesOver(t *testing.T) {
	for _, mode := range []string{"--no-sparse-index", "--sparse-index"} {
		t.Run(mode, func(t *testing.T) {
			h := newHome(t)
			h.sh(commit + `cd app; mkdir docs far; commit docs/a; commit docs/b; commit far/c; git sparse-checkout set --cone ` + mode + ` src`)
			in := h.worktree("b")
			h.sh(`cd app.worktrees/b; mkdir docs other; echo >other/new; echo >docs/new; echo edited >docs/a; git init -q unborn
				git update-index --assume-unchanged tool doomed; git update-index --skip-worktree old; echo >>tool; echo >>old; rm doomed`)
			const flags = `git -C app.worktrees/b ls-files -v`
			before := h.sh(flags)
			want(t, "the files", h.changed(in, Comparison{}), "docs/a docs/new doomed old other/new tool")
			want(t, "the index", h.sh(flags), before)
			diff, warnings, err := in.Diff(t.Context(), Comparison{Summary: true})
			check(t, err)
			if len(warnings) != 1 || !strings.Contains(warnings[0], "unborn") || len(diff.Patch) > 0 {
				t.Fatalf("warnings %q, and the patch %q", warnings, diff.Patch)
			}
		})
	}
}

func TestDiffLeavesOutWhatCameFromUpstream(t *testing.T) {
	const upstream = `(cd ~/other; git pull -q --rebase; commit "theirs"; git push -q); `
	for _, c := range []struct{ name, before, script, own string }{
		{"rebase", "", "commit own;" + upstream + "git pull -q --rebase origin main; commit later", "later own"},
		{"merge", "", "commit own;" + upstream + "git pull -q --no-rebase --no-edit origin main; commit later", "later own"},
		{"fast-forward", "", upstream + "git pull -q --rebase origin main; echo >new", "new"},
		{"reset", "", upstream + "git fetch -q; git reset -q --hard origin/main; commit own", "own"},
		{"by URL", "", "commit own;" + upstream + "git pull -q --rebase ~/origin.git main", "own"},
		{"pushed", "", "commit own;" + upstream + "git pull -q --rebase origin main; git push -q origin HEAD:main; commit later", "later own"},
		{"amended", "", "commit own; echo >later; git add later; git commit -q --amend --no-edit;" + upstream + "git pull -q --rebase origin main", "later own"},
		{"rebase over unpushed", "commit mine", "commit own;" + upstream + "git pull -q --rebase origin main", "own"},
		{"merge over unpushed", "commit mine", "commit own;" + upstream + "git pull -q --no-rebase --no-edit origin main", "own"},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHome(t)
			h.sh(commit + `git clone -q --bare app origin.git; git clone -q origin.git other; cd app; git remote add origin ~/origin.git; git fetch -q;` + c.before)
			made := h.worktree("b")
			// A second clone stands for any checkout that orca-ctl did not make.
			h.sh(`cp -R origin.git origin.before; cp -R other other.before; git clone -q app plain; cd plain; git remote set-url origin ~/origin.git; git fetch -q`)
			started := Comparison{Commit: h.Commit(t.Context(), "HEAD"), Started: time.Now().Add(-time.Minute)}
			for _, in := range []Git{made, h.In(h.root + "/plain")} {
				h.sh(commit + `rm -rf origin.git other; cp -R origin.before origin.git; cp -R other.before other; cd ` + in.Dir + ";" + c.script)
				want(t, in.Dir, h.changed(in, started), c.own)
			}
		})
	}
}

func TestDiffOfABranchFromARemoteHasThatBranchsCommits(t *testing.T) {
	h := newHome(t)
	h.sh(commit + `git clone -q app other; cd other; git checkout -qb feature; commit earlier; cd ../app; git remote add origin ~/other; git fetch -q`)
	made, err := h.create("app", wire.Worktree{Branch: "feature"})
	check(t, err)
	h.sh(commit + `cd app.worktrees/feature; git pull -q --rebase; commit own`)
	want(t, "the files", h.changed(h.In(made.Workspace.Path), Comparison{}), "earlier own")
}
