//go:build unix

package e2e

import (
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestAReviewFromAChatCommentsRevertsAndShowsWhatIsNew(t *testing.T) {
	w := newWorld(t)
	w.makeApp()
	w.api.On("first task", modelapi.Shell("echo ten >>src/code; echo scratch >junk"), modelapi.Text("first done"))
	w.api.On("use digits", modelapi.Shell("echo later >notes"), modelapi.Text("second done"))
	session := w.start("claude", "--cwd", "app", "--permissions", "full")
	w.talk(session.ID, "first task")

	w.refused(2, wire.CodeUsage, []string{"comment", session.ID, "src/code:11", "too far"}, "has 10 lines")
	for range 2 {
		w.ok("comment", session.ID, "src/code:1-2", "from the shell", "--id", "c1")
	}
	term := w.terminal("attach", session.ID)
	term.Wait("first done")
	term.Type("/review\r")
	panelShows(term, `All changes · 2 files \+2 · 1 comment.*A junk.*\+ scratch.*M src/code.*from the shell.*\+ ten`)
	term.Keys("X")
	term.Wait("Delete the new file junk?")
	term.Keys("y")
	panelShows(term, `1 file \+1 .*Reverted`)
	want(t, "the files", w.host.Run(t, "ls app"), "src")
	term.Type("}cuse digits\r")
	panelShows(term, `2 comments.*● line 10`)
	term.Keys("S")
	term.Wait("Sent 2 comments")
	panelShows(term, `2 files \+2 · gpu1.*A notes`)
	want(t, "prompts with both comments", w.api.Deliveries("src/code:1-2\n```\n1\n2\n```\nfrom the shell\n\nsrc/code:10\n```diff\n+ten\n```\nuse digits"), 1)
	w.fails(1, wire.CodeCommentNotFound, "comment", session.ID, "--send")

	term.Type("tnew\r")
	panelShows(term, `New since the last review · 1 file \+1 .*\+ later`)
	term.Keys("t")
	term.Wait("first task")
	term.Type("first\r")
	panelShows(term, `Turn 1 · 2 files.*\+ scratch`)
	term.Keys("u")
	term.Wait("Brought back the change to junk")
	want(t, "the file that was reverted", w.host.Run(t, "cat app/junk"), "scratch")
	term.Keys("R")
	term.Wait("Rewind")
	term.Keys("Escape")
	panelLoses(term, "Rewind")
	term.Keys("q")
	term.Wait("second done")
}

func TestAPlainFolderIsReviewedFromItsFirstTurnOn(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, "mkdir notes; seq 30 >notes/list")
	w.api.On("edit it", modelapi.Shell("echo 0 | cat - list >new; echo 31 >>new; mv new list"), modelapi.Text("edited"))
	session := w.start("codex", "--cwd", "notes", "--permissions", "full")
	w.talk(session.ID, "edit it")
	wantText(t, "the diff", w.printed("diff", session.ID), "+31")
	w.refused(1, wire.CodeSelectorNotFound, []string{"land", session.ID, "--merge"}, "git init")
	w.ok("queue", "hold", session.ID)
	w.ok("send", session.ID, "a held prompt, which is not in a revert's way")

	term := w.terminal("review", session.ID)
	panelShows(term, `1 file \+2 .*24 unchanged lines`)
	panelClick(term, "24 unchanged lines")
	term.Wait("10 11   10")
	term.Type("Gxy")
	panelShows(term, `1 file \+1 .*Reverted`)
	want(t, "the ends of the file", w.host.Run(t, "sed -n '1p;$p' notes/list"), "0\n30")
	term.Keys("m")
	term.Wait("Marked as reviewed")
	want(t, "what is new", w.printed("diff", session.ID, "--new"), "Nothing has changed.\n")
}
