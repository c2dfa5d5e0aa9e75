//go:build linux

package chaos

import (
	"fmt"

	"orca-ctl.invalid/orca-ctl/wire"
)

func (t *task) worktreeFolder() string { return t.repo + ".worktrees/" + t.name }

func (t *task) removeWorktree() []string {
	return []string{"worktree", "rm", t.worktreeFolder(), "--host", t.session.host.Name}
}

// worktree runs a terminal in a new worktree, types into it, and removes both, with unsaved work in the way.
func (t *task) worktree() {
	t.makeRepo()
	folder := t.worktreeFolder()
	// The terminal's notes are in the home, which loses nothing.
	program := fmt.Sprintf(`lines=$(cat f* | wc -l) && [ "$lines" != %d ] && echo "$lines" >>~/%s.half; exec cat >>~/%[2]s.typed`, repoFiles, t.name)
	t.beside(func() {
		t.startSession("run", t.session.host.Name, "--cwd", t.repo, "--worktree", t.name, "--", "sh", "-c", program)
	}, t.removeWorktree()...)
	whole := fmt.Sprintf("test ! -e %s.half", t.name)
	if _, there := t.look(t.session.host, "test -e "+folder+"/f1"); !there && t.show(t.session).reported.Verdict == wire.Live {
		t.broke(HalfMade, "it is live, and its folder is gone")
	} else if !there { // It had exited, and the removal was right.
		t.require(HalfMade, "it ran in part of a checkout", whole)
		t.finish()
		return
	}

	var id string
	t.until("the host answers", func() bool { id = t.show(t.session).reported.ID; return id != "" })
	keys := []string{"terminal", "send", "--host", t.session.host.Name, "--terminal", id, "--text", "typed", "--enter", "--id", t.newID()}
	t.try(keys...)
	t.try(keys...)
	t.edit("echo unsaved >" + folder + "/new")
	t.achieve(nil, "stop", t.address())
	t.require(HalfMade, "it ran in part of a checkout", whole)
	t.require(Twice, "its keys were typed twice", fmt.Sprintf("test $(cat %s.typed 2>/dev/null | wc -l) -le 1", t.name))

	t.until("the host judges the removal", func() bool { return judged(t.try(t.removeWorktree()...)) })
	t.require(LostWork, "a file that was never committed is gone", "grep -q unsaved "+folder+"/new")
	commit := t.edit("cd " + folder + " && git add new && git commit -qm saved && git rev-parse HEAD")
	t.until("the host judges the removal", func() bool { return judged(t.try(t.removeWorktree()...)) })
	t.require(LostWork, "a commit is on no branch", fmt.Sprintf("test -n \"$(git -C %s branch --contains %s)\"", t.repo, commit))
	t.edit("git -C " + t.repo + " merge -q " + commit)
	t.until("the worktree is removed", func() bool {
		outcome := t.try(t.removeWorktree()...)
		return outcome.OK || outcome.Error.Code == wire.CodeSelectorNotFound
	})
	t.finish()
}

// land merges a session's uncommitted work into its base, and removes its worktree.
func (t *task) land() {
	t.makeRepo()
	t.startChat("--worktree", t.name)
	t.rest()
	folder := t.worktreeFolder()
	t.edit("cd " + folder + " && echo landed >f1 && echo landed >new && rm f2")
	inMain := fmt.Sprintf(`cd %s; test "$(git show main:f1 main:new | xargs)" = "landed landed"`, t.repo)
	t.achieve(func() {
		t.require(LostWork, "the work is neither in its worktree nor landed", fmt.Sprintf("grep -q landed %s/new || { %s; }", folder, inMain))
	}, "land", t.address(), "--merge", "--remove", "--message", "landing")
	t.require(LostWork, "the base lacks the landed work", inMain)
	t.require(Twice, "the work was not committed once", fmt.Sprintf("test $(git -C %s log --oneline --no-merges main | wc -l) = 2", t.repo))
	t.require(HalfMade, "the base's checkout is not its commit", fmt.Sprintf(`cd %s; git fsck --no-dangling; git status --short; test -z "$(git status --porcelain)"`, t.repo))
	t.finish()
}
