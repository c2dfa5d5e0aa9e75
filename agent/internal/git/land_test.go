package git

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	inWork = "cd app.worktrees/work; "
	// everything prints all that a failed landing must leave as it was.
	everything = `for dir in app app.worktrees/work; do (cd $dir; git for-each-ref; git status --porcelain=v2 --branch; git ls-files --stage; git diff
		ls "$(git rev-parse --git-dir)" | grep -e MERGE -e orca-ctl.land- -e lock || :); done`
)

// withWork returns a home whose worktree "work" has a commit, and staged, unstaged and new changes.
func withWork(t *testing.T) home {
	h := newHome(t)
	h.worktree("work")
	h.sh(inWork + `echo one >first; git add first; git commit -qm 'Add first'
		echo staged >staged; git add staged; sed -i.bak 1s/.*/ours/ src/code; rm src/code.bak doomed; echo new >'new file'; echo secret >.env`)
	return h
}

func (h home) landing(dir string, land wire.Land) *Landing {
	if land.Message == "" {
		land.Message = "Do the work\n\n#12 is fixed."
	}
	return &Landing{Git: h.In(h.root + "/" + dir), Land: land, HandOver: wire.Remedy{Action: wire.ActionHandToAgent}}
}

func (h home) land(land wire.Land) (wire.Landed, error) {
	return h.landing("app.worktrees/work", land).Run(h.t.Context())
}

func (h home) mustLand(land wire.Land) wire.Landed {
	h.t.Helper()
	landed, err := h.land(land)
	check(h.t, err)
	return landed
}

// wantNothingLanded checks a refusal, and that it has changed nothing. It returns the prompt for the agent, if there is one.
func (h home) wantNothingLanded(land wire.Land, code wire.Code, parts ...string) string {
	h.t.Helper()
	before := h.sh(everything)
	_, err := h.land(land)
	wantRefusal(h.t, err, code, parts...)
	want(h.t, "the repository after the refusal", h.sh(everything), before)
	if remedy := wire.ErrorOf(err).Remedy; remedy != nil && remedy.Action == wire.ActionHandToAgent {
		return remedy.Args[0]
	}
	return ""
}

func (h home) hook(name, script string) {
	h.sh("cat >app/.git/hooks/" + name + " <<'END'\n#!/bin/sh\n" + script + "\nEND\nchmod +x app/.git/hooks/" + name)
}

const baseMovesOn = `cd app; sed -i.bak 50s/.*/theirs/ src/code; rm src/code.bak; git commit -qam 'Move on'; `

var merge = wire.Land{Way: wire.LandMerge}

func TestMergeReachesTheBaseWhereverThatIs(t *testing.T) {
	for name, c := range map[string]struct{ prepare, parents, status string }{
		"fast-forward":         {":", "1", ""},
		"moved on":             {baseMovesOn, "2", ""},
		"merge.ff is false":    {"git -C app config merge.ff false", "2", ""},
		"dirty in other files": {baseMovesOn + "echo >>tool; git add tool; echo >>old; echo >notes; git config branch.main.mergeOptions --no-ff", "2", "M old\nM  tool\n?? notes"},
		"not checked out":      {baseMovesOn + "git switch -qc other", "2", ""},
		"in another worktree":  {baseMovesOn + "git switch -qc other; git worktree add -q ../elsewhere main", "2", ""},
		"detached HEAD":        {baseMovesOn + "git -C ../app.worktrees/work switch -q --detach", "2", ""},
	} {
		t.Run(name, func(t *testing.T) {
			h := withWork(t)
			h.sh(c.prepare)
			landed := h.mustLand(merge)
			want(t, "the base", h.sh("git -C app rev-parse main"), landed.Commit)
			want(t, "its parents", h.sh("git -C app log -1 --format=%P main | wc -w"), c.parents)
			want(t, "its files", h.sh("git -C app ls-tree -r --name-only main | xargs"), ".gitignore first new file old src/code staged tool")
			want(t, "the message", h.sh(inWork+"git log -1 --format=%B"), "Do the work\n\n#12 is fixed.")
			want(t, "the checkouts", h.sh("git -C app status --porcelain; git -C app.worktrees/work status --porcelain; ! test -d elsewhere || git -C elsewhere status --porcelain"), c.status)
			if again := h.mustLand(merge); again.Commit != landed.Commit || !again.Already || landed.Already {
				t.Fatalf("landed %+v, and then %+v", landed, again)
			}
			check(t, h.remove("app.worktrees/work", false))
		})
	}
}

func TestFailedMergeChangesNothing(t *testing.T) {
	const conflict = `cd app; sed -i.bak 1s/.*/theirs/ src/code; rm src/code.bak; git commit -qam 'Move on'`
	for name, c := range map[string]struct {
		prepare, hook string
		squash        bool
		code          wire.Code
		says          string
		prompts       bool
	}{
		"conflict":                {prepare: conflict, code: wire.CodeMergeConflict, says: "src/code", prompts: true},
		"conflict in a squash":    {prepare: conflict, squash: true, code: wire.CodeMergeConflict, says: "src/code", prompts: true},
		"pre-commit":              {hook: "pre-commit", code: wire.CodeHookFailed, says: "lint objects", prompts: true},
		"commit-msg":              {hook: "commit-msg", code: wire.CodeHookFailed, says: "lint objects", prompts: true},
		"pre-merge-commit":        {prepare: baseMovesOn, hook: "pre-merge-commit", code: wire.CodeHookFailed, says: "lint objects", prompts: true},
		"merge.ff is only":        {prepare: baseMovesOn + "git config merge.ff only", code: wire.CodeMergeConflict, says: "fast-forward", prompts: true},
		"dirty in the same file":  {prepare: "cd app; echo mine >>src/code; git config merge.autoStash true", code: wire.CodeFailed, says: "stash them there: src/code"},
		"ignored file in the way": {prepare: "cd app; echo first >.git/info/exclude; echo mine >first", code: wire.CodeFailed, says: "first"},
		"the base's ref is held":  {prepare: "touch app/.git/refs/heads/main.lock", code: wire.CodeFailed, says: "main.lock"},
		"rebase of the base":      {prepare: baseMovesOn + "git rebase -q --exec false HEAD^ || :", code: wire.CodeFailed, says: "a rebase is in progress on main"},
		"rebase of the work":      {prepare: inWork + "git add -A; git commit -qm more; git rebase -q --exec false HEAD^ || :", code: wire.CodeMergeConflict, says: "a rebase", prompts: true},
		"no identity":             {prepare: "git config --global --unset user.email; git config --global user.useConfigOnly true", code: wire.CodeFailed, says: "user.email"},
		"the base is gone":        {prepare: "git -C app branch -m trunk", code: wire.CodeFailed, says: "main, which this work began on, is gone"},
		"nothing to land":         {prepare: inWork + "git reset -q --hard main; git clean -qf", code: wire.CodeNothingToLand, says: "nothing to land"},
		"dirty submodule": {prepare: "git clone -q app lib; " + inWork + "git submodule -q add ../../lib lib; echo >>lib/tool",
			code: wire.CodeUnsavedWork, says: "lib", prompts: true},
	} {
		t.Run(name, func(t *testing.T) {
			h := withWork(t)
			if h.sh(c.prepare + "\n"); c.hook != "" {
				h.hook(c.hook, "echo lint objects; exit 1")
			}
			prompt := h.wantNothingLanded(wire.Land{Way: wire.LandMerge, Squash: c.squash}, c.code, c.says)
			if c.prompts != strings.Contains(prompt, c.says) {
				t.Fatalf("the prompt is %q", prompt)
			}
		})
	}
}

func TestMergeHooksSeeTheMergedFilesAndTheirTools(t *testing.T) {
	h := withWork(t)
	h.sh(baseMovesOn + `git config core.hooksPath .hooks/_; printf '.hooks/\ntools/\n' >.git/info/exclude; mkdir -p .hooks/_ tools; echo 'git add -A' >tools/fix
		printf '#!/bin/sh -e\ngrep -q ours src/code; grep -q theirs src/code; . tools/fix; cat "$(dirname "$0")/trailer" >>"$1"\n' >.hooks/_/commit-msg
		printf '\nChecked: yes\n' >.hooks/_/trailer; printf '#!/bin/sh\npwd >>"$HOME/merged"\n' >.hooks/_/post-merge; chmod +x .hooks/_/*`)
	h.mustLand(merge)
	want(t, "the merge commit", h.sh("git -C app log -1 --format=%B"), "Merge branch 'work' into main\nChecked: yes")
	want(t, "where post-merge ran", h.sh("cat merged"), h.Dir)
	want(t, "the tools", h.sh("cd app; git ls-files tools .hooks; ls tools"), "fix")
}

func TestSessionOnTheBaseOnlyCommits(t *testing.T) {
	h := newHome(t)
	h.sh(`echo >app/new; git init -q app/nested; git -C app/nested commit -q --allow-empty -m own; git init -qb trunk fresh; echo >fresh/new`)
	_, err := h.landing("app", wire.Land{Way: wire.LandMerge, Remove: true}).Run(t.Context())
	wantRefusal(t, err, wire.CodeForbidden, "never removed")
	for dir, left := range map[string]string{"app": "?? nested/", "fresh": ""} {
		landing := h.landing(dir, wire.Land{Way: wire.LandMerge, Squash: true})
		landed, err := landing.Run(t.Context())
		check(t, err)
		want(t, "the commit in "+dir, h.sh("cd "+dir+"; git show --format=%H --name-only | xargs"), landed.Commit+" new")
		want(t, "what is left", h.sh("git -C "+dir+" status --porcelain"), left)
		want(t, "a warning of it", len(landing.Warnings) > 0, left != "")
	}
}

func TestLandingRepairsACheckoutThatACrashLeftHalfUpdated(t *testing.T) {
	// The file "first" is whole, "staged" is cut short, "new file" is empty, and "tool" was edited afterwards.
	const halfWritten = `printf sta >staged; : >'new file'; echo one >first; echo mine >>tool; `
	for name, crash := range map[string]string{
		"before the branch moved": halfWritten + "rm doomed; touch .git/index.lock",
		"after it":                "git merge -q work; " + halfWritten + "git show HEAD~2:src/code >src/code",
	} {
		t.Run(name, func(t *testing.T) {
			h := withWork(t)
			h.sh(inWork + "git add -A; git commit -qm rest")
			cut := &forward{Checkout: h.Dir, Branch: "main", From: h.Commit(t.Context(), "main"), To: h.Commit(t.Context(), "work")}
			check(t, (&landings{Forward: cut}).write(h.Dir+"/.git/worktrees/work"))
			h.sh("cd app; " + crash)
			want(t, "the commit", h.mustLand(merge).Commit, cut.To)
			want(t, "the base's checkout", h.sh("cd app; git status --porcelain; cat tool"), "M tool\n2\nmine")
		})
	}
}

func TestLandingRemovesOnlyTheLocksOfItsOwnCommit(t *testing.T) {
	h := withWork(t)
	h.sh("touch app/.git/worktrees/work/HEAD.lock app/.git/refs/heads/work.lock")
	h.wantNothingLanded(merge, wire.CodeHookFailed, "HEAD.lock")
	h.sh("mkdir app/.git/worktrees/work/orca-ctl.land-index-1")
	want(t, "the commit", h.mustLand(merge).Commit, h.Commit(t.Context(), "work"))
}

func TestGivenMessageGoesToTheMergeIfNothingElseIsCommitted(t *testing.T) {
	h := withWork(t)
	h.sh(inWork + "git add -A; git commit -qm rest; cd ../..; " + baseMovesOn)
	h.mustLand(wire.Land{Way: wire.LandMerge, Message: "Take it in"})
	want(t, "the merge", h.sh("git -C app log -1 --format=%s"), "Take it in")
}

func TestMergeIntoABareRepository(t *testing.T) {
	h := newHome(t)
	h.sh(`git clone -q --bare app store.git`)
	_, err := h.create("store.git", wire.Worktree{Branch: "work"})
	check(t, err)
	h.sh(baseMovesOn + `git push -q ../store.git main; echo >../store.worktrees/work/new`)
	landed, err := h.landing("store.worktrees/work", merge).Run(t.Context())
	check(t, err)
	want(t, "the base", h.sh("git -C store.git log -1 --format='%H %s' main"), landed.Commit+" Merge branch 'work' into main")
}

func TestSquashedWorkIsSavedButLaterWorkIsNot(t *testing.T) {
	h := withWork(t)
	h.sh(baseMovesOn + "git config merge.ff false")
	squash := wire.Land{Way: wire.LandMerge, Squash: true}
	first := h.mustLand(squash)
	want(t, "a repeat", h.mustLand(squash).Commit, first.Commit)
	h.sh(inWork + `sed -i.bak 1s/.*/again/ src/code; rm src/code.bak; git commit -qam 'Think again'`)
	wantRefusal(t, h.remove("app.worktrees/work", false), wire.CodeUnsavedWork, "Think again")
	second := h.mustLand(squash)
	want(t, "the base", h.sh("cd app; git log --format=%s | xargs; sed -n '1p;$p' src/code"), "Do the work Do the work Move on first\nagain\ntheirs")
	h.sh("git -C app reset -q --hard HEAD^")
	wantRefusal(t, h.remove("app.worktrees/work", false), wire.CodeUnsavedWork, "Think again")
	h.sh("git -C app reset -q --hard " + second.Commit)
	check(t, h.remove("app.worktrees/work", false))
	want(t, "the branches", h.sh("git -C app branch --format='%(refname:short)'"), "main")
}

func TestWorkThatWasSquashedByHandIsSaved(t *testing.T) {
	h := withWork(t)
	h.sh(inWork + "git add -A; git commit -qm rest; cd ../..; " + baseMovesOn + "git merge -q --squash work; git commit -qm squashed; echo later >first; git commit -qam later")
	h.sh(inWork + "git rm -q staged; git commit -qm 'Drop staged'")
	wantRefusal(t, h.remove("app.worktrees/work", false), wire.CodeUnsavedWork, "Drop staged")
	h.sh(inWork + "git reset -q --hard HEAD^")
	check(t, h.remove("app.worktrees/work", false))
}

func TestFetchedWorkIsSavedButLaterWorkIsNot(t *testing.T) {
	h := withWork(t)
	h.wantNothingLanded(wire.Land{Way: wire.LandHere, Have: strings.Repeat("1", 40)}, wire.CodeMergeConflict, "your clone has commits")
	in := h.In(h.root + "/app.worktrees/work")
	landed := h.mustLand(wire.Land{Way: wire.LandHere, Squash: true})
	wantRefusal(t, h.remove("app.worktrees/work", false), wire.CodeUnsavedWork, "Add first")
	check(t, in.NoteFetched(t.Context(), landed.Commit))
	h.sh(inWork + "echo >>tool; git commit -qam Afterwards")
	err := h.remove("app.worktrees/work", false)
	if wantRefusal(t, err, wire.CodeUnsavedWork, "Afterwards"); strings.Contains(err.Error(), "Add first") {
		t.Fatal(err)
	}
	check(t, in.NoteFetched(t.Context(), in.Commit(t.Context(), "HEAD")))
	check(t, h.remove("app.worktrees/work", false))
}

func TestPushSendsOneBranchAndNeverForces(t *testing.T) {
	h := withWork(t)
	push := wire.Land{Way: wire.LandOrigin}
	h.wantNothingLanded(push, wire.CodeFailed, "no remote named origin")
	h.sh(`git clone -q --bare --single-branch app origin.git; cd app; git remote add origin ../nowhere`)
	h.wantNothingLanded(push, wire.CodeFailed, "the push to origin failed")
	h.sh(`cd app; git remote set-url origin "$HOME/origin.git"; git fetch -q; git branch -qu origin/main work; git tag -am tag v1 work; git branch private
		git config push.default upstream; git config push.followTags true; git config remote.origin.mirror true; git config remote.origin.push '+refs/heads/*:refs/heads/wrong/*'`)
	h.hook("pre-push", "echo tests fail; exit 1")
	want(t, "the prompt quotes the hook", strings.Contains(h.wantNothingLanded(push, wire.CodeHookFailed), "tests fail"), true)
	h.sh("rm app/.git/hooks/pre-push")
	const refs = "git -C origin.git for-each-ref --format='%(refname) %(objectname)'"
	before := h.sh(refs)
	landed := h.mustLand(push)
	want(t, "origin", h.sh(refs), before+"\nrefs/heads/work "+landed.Commit)

	h.sh(`git clone -qb work origin.git other; cd other; git commit -q --allow-empty -m theirs; git push -q; cd ..; ` + inWork + "echo >more")
	before = h.sh(refs)
	h.wantNothingLanded(push, wire.CodeMergeConflict, "has commits that the session lacks")
	want(t, "origin after the refusal", h.sh(refs), before)
}

func TestSquashedPushesFollowEachOther(t *testing.T) {
	for _, tracked := range []string{"*", "main"} {
		t.Run(tracked, func(t *testing.T) {
			h := withWork(t)
			h.sh(`git clone -q --bare --single-branch app origin.git; git -C app remote add -t '` + tracked + `' origin "$HOME/origin.git"`)
			push := wire.Land{Way: wire.LandOrigin, Squash: true}
			want(t, "a repeat", h.mustLand(push).Commit, h.mustLand(push).Commit)
			h.sh(inWork + "echo two >first")
			h.mustLand(push)
			want(t, "origin", h.sh("cd origin.git; git rev-list --count main..work; git rev-parse work^{tree}"), "2\n"+h.sh(inWork+"git rev-parse HEAD^{tree}"))
			check(t, h.remove("app.worktrees/work", false))
		})
	}
}

func TestPlanSaysWhatWouldBeLanded(t *testing.T) {
	h := withWork(t)
	before := h.sh(everything)
	plan, err := h.landing("app.worktrees/work", wire.Land{}).Plan(t.Context())
	check(t, err)
	want(t, "the repository", h.sh(everything), before)
	want(t, "the plan", strings.Join(append(append([]string{plan.Branch, plan.Base}, plan.Files...), plan.Messages...), ","), "work,main,doomed,src/code,staged,new file,Add first")
	want(t, "the open ways", [3]bool{plan.Obstacles[wire.LandMerge] == nil, plan.Obstacles[wire.LandOrigin] == nil, plan.Obstacles[wire.LandHere] == nil}, [3]bool{true, false, true})
}
