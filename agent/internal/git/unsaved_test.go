package git

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

// addComplications gives app a submodule with one of its own, a file in LFS, a hook, and settings that hide changes.
func (h home) addComplications() {
	need.Program(h.t, "git-lfs")
	h.sh(commit + `git init -qb main deep; (cd deep; commit a)
		git init -qb main lib; (cd lib; commit a; git submodule -q add ../deep deep; git commit -qm deep
			git checkout -q --detach; commit released; git tag v1; git checkout -q main)
		cd app; git submodule -q add ../lib lib; git config -f .gitmodules submodule.lib.ignore all
		mkdir docs; echo a >docs/a; echo build/ >>.gitignore; git lfs install --local >/dev/null; git lfs track '*.bin' >/dev/null; echo large >model.bin
		git add .; git commit -qm untidy
		printf '#!/bin/sh\nexit 0\n' >.git/hooks/post-checkout; rm .git/hooks/post-commit .git/hooks/post-merge
		git config --global status.showUntrackedFiles no; git config --global diff.ignoreSubmodules all; git config --global advice.detachedHead false`)
}

// An action is something that a person or an agent does in a worktree. $n is a name that no other deed uses.
type action struct {
	name, script string
	// named is part of the refusal if the deed leaves work that only the worktree has, and else empty.
	named string
}

const (
	inLib     = `git submodule -q update --init lib; cd lib; `
	inIgnored = `mkdir -p build; git clone -q ~/lib build/$n; cd build/$n; `
)

var userActions = []action{
	{"ignored files", `mkdir -p build/$n; echo >build/$n/out; : >build/$n/.git; chmod 555 build/$n`, ""},
	{"submodules with tags off their branches", `git submodule -q update --init --recursive`, ""},
	{"clean clone in an ignored folder", inIgnored, ""},
	{"mirror in an ignored folder", `mkdir -p build; git clone -q --mirror ~/lib build/$n`, ""},
	{"pushed branch of a submodule", inLib + `git checkout -qb $n; commit $n; git push -q origin $n; cd ..; git submodule -q update lib`, ""},
	{"branch of a submodule that the main checkout has", inLib + `git checkout -qb $n; commit $n; git -C ~/app/lib fetch -q "$PWD" $n:$n; cd ..; git submodule -q update lib`, ""},
	{"merged commit", `commit $n; git branch keep-$n`, ""},
	{"amended commit", `commit $n; git commit -q --amend -m other; git branch keep-$n`, ""},
	{"merged file in LFS", `commit $n.bin; git branch keep-$n`, ""},
	{"stash", `echo $n >>doomed; git stash -q -- doomed`, ""},
	{"sparse checkout", `git sparse-checkout set --cone src`, ""},
	{"clean nested worktree", `git worktree add -q -b $n build/$n; cd build/$n; commit $n; git branch keep-$n`, ""},

	{"untracked file", `echo >$n`, "?? "},
	{"commit", `commit $n`, "on no other branch"},
	{"edited file in LFS", `echo $n >>model.bin`, "model.bin"},
	{"assume-unchanged", `git update-index --assume-unchanged tool; echo $n >>tool`, "M tool"},
	{"skip-worktree", `git update-index --skip-worktree old; echo $n >>old`, "M old"},
	{"edit outside the sparse checkout", `git sparse-checkout set --cone src; git config --worktree sparse.expectFilesOutsideOfPatterns true; mkdir -p docs; echo $n >docs/a`, "docs/a"},
	{"commit on a detached HEAD", `git checkout -q --detach; commit $n`, "on no other branch"},
	{"commit left behind", `git checkout -q --detach; commit $n; git checkout -q -`, "on no other branch"},
	{"ref of the worktree", `git update-ref refs/worktree/$n $(git commit-tree -m $n HEAD^{tree})`, "on no other branch"},
	{"rebase with an autostash", `echo $n >>doomed; GIT_SEQUENCE_EDITOR='echo break >' git rebase -qi --autostash HEAD`, "a rebase"},
	{"merge", `git merge -q --no-commit --no-ff -s ours $(git commit-tree -p HEAD -m $n HEAD^{tree})`, "a merge"},
	{"merged pointer to a submodule's commit", inLib + `commit $n; cd ..; git add -f lib; git commit -qm pointer --allow-empty; git branch keep-$n`, "lib: on no remote"},
	{"submodule's commit left behind", inLib + `git checkout -q --detach; commit $n; cd ..; git submodule -q update lib`, "lib: on no remote"},
	{"submodule's branch", inLib + `git branch $n $(git commit-tree -m $n HEAD^{tree})`, "lib: on no remote"},
	{"submodule's tag", inLib + `git tag $n $(git commit-tree -m $n HEAD^{tree})`, "lib: on no remote"},
	{"submodule's stash", inLib + `echo $n >>a; git stash -q`, "lib: on no remote"},
	{"submodule's untracked file", inLib + `echo >$n`, "lib: uncommitted"},
	{"commit in a submodule's submodule", inLib + `git submodule -q update --init; cd deep; commit $n`, "lib/deep: on no remote"},
	{"commit in a submodule that was taken out", inLib + `git checkout -qb $n; commit $n; cd ..; rm -rf lib; mkdir lib`, "modules/lib: on no remote"},
	{"file where a submodule is not checked out", `echo >lib/$n`, "lib"},
	{"repository in an ignored folder", `git init -q build/$n; cd build/$n; commit $n`, "on no remote"},
	{"bare repository in an ignored folder", `git init -q --bare build/$n; git -C build/$n fetch -q ~/deep main:main`, "on no remote"},
	{"edit in a clone in an ignored folder", inIgnored + `echo $n >>a`, "M a"},
	{"damaged repository in an ignored folder", inIgnored + `commit $n; rm .git/HEAD`, "cannot be checked"},
	{"file in a nested worktree", `git worktree add -q -b $n build/$n; echo >build/$n/$n`, "?? "},
	{"repository of a worktree elsewhere", inIgnored + `git worktree add -q --detach ~/$n`, "the repository of these worktrees"},
}

func (h home) do(d action, branch, name string) {
	h.t.Helper()
	h.sh(fmt.Sprintf("%s n=%s; cd app.worktrees/%s; %s", commit, name, branch, d.script))
}

func TestRemovalFindsWorkThatGitStatusDoesNot(t *testing.T) {
	h := newHome(t)
	h.addComplications()
	for i, d := range userActions {
		branch := fmt.Sprint("b", i)
		h.worktree(branch)
		h.do(d, branch, "n"+branch)
		err := h.remove("app.worktrees/"+branch, false)
		if d.named != "" {
			if wire.CodeOf(err) != wire.CodeUnsavedWork || !strings.Contains(err.Error(), d.named) {
				t.Errorf("%s: want a refusal with %q, got %v", d.name, d.named, err)
				continue
			}
			err = h.remove("app.worktrees/"+branch, true)
		}
		if left := h.sh(`ls -A app.worktrees 2>/dev/null | grep -e '^\.' -e '^` + branch + `$' || :`); err != nil || left != "" {
			t.Errorf("%s: %v; left: %q", d.name, err, left)
		}
	}
}

// TestNoWorkIsLostWithoutForce mixes deeds with the mishaps of a life cycle. A refusal leaves each commit
// and file where it was, and after a removal each is in a repository elsewhere.
func TestNoWorkIsLostWithoutForce(t *testing.T) {
	h := newHome(t)
	h.addComplications()
	// These end with a HEAD or an index on which not every other deed can be done.
	last := []string{"rebase with an autostash", "merge", "file where a submodule is not checked out", "edit outside the sparse checkout"}
	round := 0
	rapid.Check(t, func(r *rapid.T) {
		round++
		branch := fmt.Sprint("r", round)
		dir := "app.worktrees/" + branch
		h.worktree(branch)
		var done []action
		for i, d := range rapid.SliceOfNDistinct(rapid.SampledFrom(userActions), 1, 3, func(d action) string { return d.name }).Draw(r, "deeds") {
			h.do(action{script: "(" + d.script + ") || :"}, branch, fmt.Sprintf("n%s-%d", branch, i))
			if done = append(done, d); slices.Contains(last, d.name) {
				break
			}
		}
		before := h.reachableObjects(dir)
		switch rapid.SampledFrom([]string{"none", "interrupted removal", "stale lock", "lost .git"}).Draw(r, "mishap") {
		case "interrupted removal":
			h.beginRemoval(dir)
		case "stale lock":
			h.sh(`echo initializing >app/.git/worktrees/` + branch + `/locked`)
		case "lost .git":
			h.sh(`rm ` + dir + `/.git`)
		}
		err := h.remove(dir, false)
		var lost []string
		switch wire.CodeOf(err) {
		case wire.CodeUnsavedWork:
			after := h.reachableObjects(dir)
			lost = slices.DeleteFunc(before, func(item string) bool { return slices.Contains(after, item) })
			check(t, h.remove(dir, true))
		case "":
			kept := h.sh(`for repo in app app/lib lib deep; do git -C $repo rev-list --objects --all; done`)
			lost = slices.DeleteFunc(before, func(id string) bool { return strings.Contains(kept, id) })
		default:
			r.Fatalf("after %+v: %v", done, err)
		}
		if len(lost) > 0 {
			r.Fatalf("after %+v, the removal (%v) lost %q", done, err, lost)
		}
	})
}

func TestMain(m *testing.M) {
	// A round takes about a hundred runs of git. RAPID_CHECKS and -rapid.checks ask for more rounds.
	if os.Getenv("RAPID_CHECKS") == "" {
		_ = flag.Set("rapid.checks", "20")
	}
	m.Run()
}

// reachableObjects lists the ids of the commits of every ref in every repository below dir, and of every file's content
// there that is not ignored. It uses plumbing, so no setting or flag hides one.
func (h home) reachableObjects(dir string) []string {
	return strings.Fields(h.sh(`cd ` + dir + `; own=$(git rev-parse --absolute-git-dir)
		{ find . -name .git; find . "$own" -name objects ! -path '*/lfs/*'; } | while read -r found; do
			(case $found in
			*/objects) git --git-dir="${found%/*}" --work-tree=. rev-list --all || :;;
			*) cd "${found%/*}"; git rev-parse --resolve-git-dir .git >/dev/null || exit 0
				git rev-list HEAD --glob='refs/worktree/*' || :
				{ git ls-files -co --exclude-standard; git ls-files -s | awk '$1 == 160000 { print $4 }' | while read -r sub; do test -e "$sub/.git" || find "$sub" -type f; done; } |
					while read -r file; do test ! -f "$file" || echo "$file"; done | git hash-object --stdin-paths;;
			esac) 2>/dev/null
		done | sort -u`))
}
