package git

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// beginRemoval leaves what a crash does just after a removal has been recorded.
func (h home) beginRemoval(dir string) {
	change := registry.Change{Worktree: h.at(dir), Token: "T", GitDir: workspace.GitDir(h.root + "/" + dir)}
	change.Worktree.State = wire.WorktreeRemoving
	check(h.t, h.state.BeginChange(change))
}

// interruptCreation leaves what a crash does just after the making of the worktree b has been recorded.
func (h home) interruptCreation() {
	head := h.Commit(h.t.Context(), "HEAD")
	change := registry.Change{
		Worktree: workspace.Planned(h.root+"/app.worktrees/b", h.Dir, "b"), Token: h.t.Name(), Branch: "b", Commit: head, Source: h.Dir, Copy: []string{".env"},
		Origin: fmt.Appendf(nil, `{"version":1,"base":%q,"branch":"b"}`, head),
	}
	change.Worktree.State = wire.WorktreeMaking
	check(h.t, h.state.BeginChange(change))
}

const (
	// killedInCheckout runs git's own `worktree add`, and kills it where it is about to write src/code.
	killedInCheckout = `cd app; echo 'src/code filter=kill' >.git/info/attributes
		git -c filter.kill.smudge='kill -9 $(ps -o ppid= -p $PPID) $PPID' worktree add -q -b b ../app.worktrees/b || :
		rm .git/info/attributes; cd ../app.worktrees/b; test -e ~/app/.git/worktrees/b/locked; test ! -e tool; `
	// registered is the state before git has given the worktree a commit.
	registered = `git -C app branch b; own=~/app/.git/worktrees/b; mkdir -p $own app.worktrees/b; echo initializing >$own/locked
		echo ~/app.worktrees/b/.git >$own/gitdir; echo "gitdir: $own" >app.worktrees/b/.git; printf '%040d\n' 0 >$own/HEAD; echo ../.. >$own/commondir; `
	added = `git -C app worktree add -q -b b ../app.worktrees/b; `
)

func TestNextCommandFinishesOrClearsAnyState(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, script string
		// recorded says that the making was this version's.
		recorded bool
		// status is what `git status` shows afterwards.
		status string
	}{
		{"nothing done yet", ":", true, ""},
		{"ref locked", ": >app/.git/refs/heads/b.lock", true, ""},
		{"branch made", "git -C app branch b; mkdir -p app/.git/worktrees/b; echo initializing >app/.git/worktrees/b/locked", true, ""},
		{"registered", registered, true, ""},
		{"registered by hand", registered, false, ""},
		{"killed in the checkout", killedInCheckout, true, ""},
		{"killed in a checkout by hand", killedInCheckout, false, ""},
		{"killed in another language", killedInCheckout + "echo initialisiere >~/app/.git/worktrees/b/locked", false, ""},
		{"killed in a sparse checkout", "(cd app; mkdir far; echo >far/a; git add .; git commit -qm far; git sparse-checkout set src);" + killedInCheckout, false, ""},
		{"files cut short", killedInCheckout + ": >doomed; head -c 10 ~/app/old >old", true, ""},
		{"worked in since", killedInCheckout + "echo mine >old; echo >new", true, "M old\n?? new"},
		{"index lost", added + ": >app/.git/worktrees/b/index", true, ""},
		{"power cut during the flush", added + "cd app.worktrees/b; : >.git; : >tool; : >~/app/.git/worktrees/b/gitdir", true, ""},
		{"files lost in a power cut", added + "cd app.worktrees/b; rm -r src; : >tool", true, ""},
		{"unlocked by hand", killedInCheckout + "git worktree unlock .", false, ""},
		{"added without a checkout", "git -C app worktree add -q --no-checkout -b b ../app.worktrees/b", false, ""},
		{"half deleted", added + "cd app.worktrees/b; rm -r .git src tool", false, ""},
		{"checked out", added, true, ""},
		{"folder deleted", added + "rm -r app.worktrees", false, ""},
		{"folder emptied", added + "rm -r app.worktrees/b; mkdir app.worktrees/b", false, ""},
		{".git deleted", added + "rm app.worktrees/b/.git; echo >app.worktrees/b/new", false, "?? new"},
		{"renamed by hand", added + "echo >app.worktrees/b/new; mv app.worktrees/b app.worktrees/c", false, "?? new"},
		{"repository renamed", "mv app was; git -C was worktree add -q -b b ../app.worktrees/b; mv was app", false, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			h := newHome(t)
			h.sh(`echo KEY >app/.env`)
			if c.recorded {
				h.interruptCreation()
			}
			h.sh(c.script)
			h.sh(`cd app/.git; printf '#!/bin/sh\necho $3 >>~/hooked\n' >hooks/post-checkout; chmod +x hooks/post-checkout`)
			made, err := h.create("app", wire.Worktree{Branch: "b", Reuse: !c.recorded, Copy: []string{".env"}})
			check(t, err)
			path := made.Workspace.Path
			want(t, "the status", h.sh(`cd `+path+`; test -s tool; test ! -e far; git status --porcelain; git add -n .gitignore; git worktree list --porcelain | grep -e ^locked -e ^prunable || :`), c.status)
			want(t, "the state", h.worktrees().State(path), "")
			want(t, "the entries", h.sh(`ls app/.git/worktrees`), "b")
			if c.recorded {
				want(t, "the copy and the hook", h.sh(`cat app.worktrees/b/.env hooked`), "KEY\n1")
			}
			if err := h.remove(strings.TrimPrefix(path, h.root), false); c.status == "" {
				check(t, err)
			} else {
				wantRefusal(t, err, wire.CodeUnsavedWork, "new")
			}
		})
	}
}

func TestForcedRemovalDoesNotFinishTheCheckoutFirst(t *testing.T) {
	h := newHome(t)
	h.interruptCreation()
	h.sh(killedInCheckout + `echo 'tool filter=bad' >~/app/.git/info/attributes; git config filter.bad.required true; git config filter.bad.smudge false`)
	_, err := h.create("app", wire.Worktree{Branch: "b"})
	wantRefusal(t, err, wire.CodeFailed, "interrupted checkout")
	want(t, "the remedy", wire.ErrorOf(err).Remedy.Action, wire.ActionDiscardWorktree)
	check(t, h.remove("app.worktrees/b", true))
	want(t, "what is left", h.sh(`echo $(ls; git -C app branch --format='%(refname:short)')`), "app main")
}

func TestInterruptedRemovalLeavesTheWorktreeWholeOrGone(t *testing.T) {
	t.Parallel()
	const rename = `mv app.worktrees/b app.worktrees/.orca-ctl-removed-T; `
	for script, left := range map[string]string{
		`echo >app.worktrees/b/since`: "b c : b c",
		rename:                        "c : c",
		rename + `rm app/.git/worktrees/b/gitdir`:                        "c : c",
		rename + `rm -r app/.git/worktrees app.worktrees/.orca-ctl*/src`: "c : c",
	} {
		t.Run("", func(t *testing.T) {
			h := newHome(t)
			h.worktree("b")
			h.beginRemoval("app.worktrees/b")
			h.sh(script)
			_, err := h.worktrees().Enter(h.root + "/app.worktrees/b")
			wantRefusal(t, err, wire.CodeFailed, "removing")
			h.worktree("c")
			want(t, script, h.sh(`echo $(ls -A app.worktrees) : $(ls app/.git/worktrees)`), left)
			want(t, "the changes", len(h.state.Changes()), 0)
		})
	}
}

func TestMissingWorktreeKeepsWhatItsGitFolderHolds(t *testing.T) {
	h := newHome(t)
	for _, branch := range []string{"detached", "staged", "unmerged", "clean"} {
		h.worktree(branch)
	}
	h.sh(commit + `cd app.worktrees; (cd detached; git checkout -q --detach; commit lonely); (cd staged; echo >new; git add new); (cd unmerged; commit own); rm -r ./*`)
	want(t, "the leftovers", len(h.worktrees().Leftovers(h.Dir)), 4)
	wantRefusal(t, h.remove("app.worktrees/detached", false), wire.CodeUnsavedWork, "lonely")
	_, err := h.create("app", wire.Worktree{Branch: "staged"})
	wantRefusal(t, err, wire.CodeUnsavedWork, "new")
	h.worktree("unmerged")
	h.sh(`test -e app.worktrees/unmerged/own`)
	check(t, h.remove("app.worktrees/clean", false))
	want(t, "the branches", h.sh(`echo $(git -C app branch --format='%(refname:short)')`), "detached main staged unmerged")
}

func TestRemovalRespectsLocksCopiesAndForgottenFolders(t *testing.T) {
	h := newHome(t)
	h.worktree("fix/b")
	h.sh(`cp -R app.worktrees/fix/b copy; git -C app worktree lock --reason 'on a stick' ../app.worktrees/fix/b; mkdir -p app.worktrees/stray/cache`)
	wantRefusal(t, h.remove("app.worktrees/fix/b", true), wire.CodeForbidden, "on a stick")
	wantRefusal(t, h.remove("copy", true), wire.CodeForbidden, "is a copy")
	for dir, stray := range map[string]bool{"app.worktrees/stray": true, "app.worktrees/fix": false, "app.worktrees/fix/b/src": false, "app.worktrees": false, "copy": false} {
		_, got := Unregistered(h.root + "/" + dir)
		want(t, dir, got, stray)
	}
	wantRefusal(t, h.remove("app.worktrees/stray", false), wire.CodeUnsavedWork, "no longer knows")
	check(t, h.remove("app.worktrees/stray", true))
	want(t, "what is left", h.sh(`ls -A app.worktrees`), "fix")
}

func TestFailingHookLeavesTheWorktreeAndAWarning(t *testing.T) {
	h := newHome(t)
	h.sh(`cd app/.git/hooks; printf '#!/bin/sh\necho no git-lfs here; exit 2\n' >post-checkout; chmod +x post-checkout`)
	made, err := h.create("app", wire.Worktree{Branch: "b"})
	check(t, err)
	if warnings := strings.Join(made.Warnings, "\n"); !strings.Contains(warnings, "post-checkout hook") || !strings.Contains(warnings, "no git-lfs here") {
		t.Fatalf("warnings: %q", warnings)
	}
	want(t, "the status", h.sh(`cd app.worktrees/b; test -s tool; git status --porcelain`), "")
}

func TestCheckoutThatStillRunsIsNotTakenForACrash(t *testing.T) {
	h := newHome(t)
	h.sh(`mkfifo reached go; echo 'tool filter=wait' >app/.git/info/attributes`)
	byHand := exec.Command("git", "-c", "filter.wait.smudge=echo >~/reached; cat ~/go -", "worktree", "add", "-q", "-b", "b", "../app.worktrees/b")
	byHand.Dir, byHand.Env = h.Dir, h.Program.Env
	check(t, byHand.Start())
	h.sh(`cat reached`)
	_, err := h.create("app", wire.Worktree{Branch: "b", Reuse: true})
	removal := h.remove("app.worktrees/b", true)
	h.sh(`: >go`)
	check(t, byHand.Wait())
	wantRefusal(t, err, wire.CodeFailed, "still checking out")
	wantRefusal(t, removal, wire.CodeFailed, "still checking out")
}

func TestRepositoryOfAnotherUserIsRefusedInGitsWords(t *testing.T) {
	h := newHome(t)
	h.worktree("b")
	h.Program.Env = append(h.Program.Env, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
	_, err := h.create("app", wire.Worktree{Branch: "c"})
	wantRefusal(t, err, wire.CodeFailed, "dubious ownership", "safe.directory")
	wantRefusal(t, h.remove("app.worktrees/b", true), wire.CodeFailed, "dubious ownership")
}

func TestStateOfANewerVersionIsLeftAlone(t *testing.T) {
	h := newHome(t)
	h.worktree("b")
	h.beginRemoval("app.worktrees/b")
	h.sh(`cd ` + string(h.state) + `/worktrees; for f in *; do sed 's/"version":1/"version":2/' $f >../new; mv ../new $f; done`)
	wantRefusal(t, h.remove("app.worktrees/b", true), wire.CodeNewerFormat, "upgrade")
}

func TestRemovalRewritesTheConfigOnlyForABranchWithSettings(t *testing.T) {
	h := newHome(t)
	h.worktree("plain")
	h.worktree("tracking")
	h.sh("cd app; git config branch.tracking.remote origin; ln .git/config ../config")
	check(t, h.remove("app.worktrees/plain", false))
	h.sh("test app/.git/config -ef config")
	check(t, h.remove("app.worktrees/tracking", false))
	want(t, "branches and their settings", h.sh("cd app; git branch --format='%(refname:short)'; git config --get-regexp ^branch || true"), "main")
}
