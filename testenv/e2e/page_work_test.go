//go:build unix

package e2e

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A session's work, from its review to its landing, on a phone.
func TestPageReviewsRewindsLandsAndMoves(t *testing.T) {
	w := newWorld(t)
	second := w.withSecondHost(sshhost.Options{})
	w.host.Run(t, `git config --global user.name Dev && git config --global user.email dev@example.com && git init -q -b main shop && cd shop &&
		printf 'package auth\n\nfunc expired(t Token) bool {\n\treturn t.Day != time.Now().Day()\n}\n' >auth.go && seq 20 >list &&
		printf '[worktree]\nsetup = "touch ~/ready"\n' >.orca-ctl.toml && git add . && git commit -qm first`)
	session := w.start("claude", "--cwd", "shop", "--worktree", "fix-login", "--permissions", "full")
	w.api.On("Fix the login", modelapi.Shell(`sed -i 's/Now()/Now().UTC()/' auth.go && printf '<b>UTC</b> only\r\n' >'ré<i>d me.txt'`), modelapi.Text("fixed"))
	w.talk("claude", "Fix the login test")
	w.api.On("Count to", modelapi.Shell("seq 2000 >numbers && sed -i '1s/.*/first/; 20s/.*/last/' list"), modelapi.Text("counted"))
	w.talk("claude", "Count to 2000")
	p := w.servePage().chromium(browser.Phone, "--scope", "control")

	pageReviews(t, w, p, session)
	pageReverts(t, w, p, session)
	pageRewinds(t, w, p, session)
	pageLands(t, w, p, session)

	p.choose(session, "Move")
	p.write("#move select", "gpu2")
	p.write("[name=folder]", "moved")
	p.tap("#move label", "touch ~/ready")
	p.inspectBothWays("move")
	p.tap("#move button", "Move")
	p.see("#session-head", "gpu2")
	p.see("#log .prose", "resolved")
	wantText(t, "the work on gpu2", second.Run(t, "cat ready moved/auth.go"), "Now().UTC()")
}

func (p *tab) choose(session wire.Session, action string) {
	p.t.Helper()
	p.open(pathOf(session))
	p.tap("[data-open=session-menu]", "")
	p.tap(".menu a", action)
}

func pageReviews(t *testing.T, w *world, p *tab, session wire.Session) {
	p.choose(session, "Review")
	p.tap(".file a", "Show its changes")
	p.tap("#rest", "")
	p.see(".code-line code", "2000")
	p.tap("#scopes a", "Turn 1")
	p.see("#turn", "Fix the login test")
	p.see(".added mark", "UTC")
	want(t, "the files of turn 1", strings.Join(p.texts(".file h2"), ", "), "auth.go, ré<i>d me.txt")

	comment := func(line, text string) {
		p.tap(".code-line", line)
		p.write("#comment-form textarea", text)
		p.tap("button", "Add the comment")
		p.see(".code-line + .remark", text)
	}
	comment("<b>UTC</b> only", "Use plain line ends")
	comment("Now().Day()", "Why was this wrong?")
	comment("package auth", "Never mind")
	p.tap(".remark summary", "")
	p.tap(".remark [open] button", "Delete")
	p.gone(".remark", "Never mind")
	p.inspectBothWays("review")
	p.tap(".code-line", "UTC()")
	p.inspect("comment")
	p.press(browser.Escape)

	p.tap("#scopes a", "New")
	p.tap("button", "Mark as reviewed")
	p.see(".empty", "since your last review")
	p.see("#elsewhere", "auth.go:4")
	p.tap("button", "Send 2 comments")
	p.see("#log .prose", "Use plain line ends")
	w.wait("claude", "idle")
	var prompt string
	for _, event := range w.events("claude") {
		if event.Kind == wire.KindPrompt {
			prompt = event.Text
		}
	}
	wantText(t, "the comments' prompt", prompt, "ré<i>d me.txt:1", "+<b>UTC</b> only", "-\treturn t.Day != time.Now().Day()", "Why was this wrong?")
}

func pageReverts(t *testing.T, w *world, p *tab, session wire.Session) {
	ends := func() string {
		return strings.Join(strings.Fields(w.host.Run(t, "sed -n '1p; $p' "+session.Cwd+"/list")), " ")
	}
	p.open(pathOf(session) + "/review")
	p.tap("[data-path=list] .code-line + .hunk button", "Revert hunk")
	p.tap("#confirm button", "Revert hunk")
	p.see("#reverted", "list")
	want(t, "the file without its second hunk", ends(), "first 20")
	p.gone(".code-line", "last")
	p.tap("#reverted button", "Undo")
	p.see(".code-line", "last")
	want(t, "the file after the undo", ends(), "first last")
}

func pageRewinds(t *testing.T, w *world, p *tab, session wire.Session) {
	hasNumbers := func() bool { return w.host.Command("test -e "+session.Cwd+"/numbers").Run() == nil }
	p.open(pathOf(session) + "/review?turn=2")
	p.tap("#turn a", "Rewind to before")
	p.see(".choice:has(:checked)", "Fix the login test")
	p.inspectBothWays("rewind")
	p.tap("#rewind button", "Rewind")
	p.tap("#confirm button", "Rewind")
	p.see("#rewound", "the files and the conversation to the end of turn 1")
	want(t, "turn 2's file after the rewind", hasNumbers(), false)
	p.inspect("rewound")
	p.tap("#rewound button", "Undo")
	p.see("#rewound", "just before the last rewind")
	want(t, "turn 2's file after the undo", hasNumbers(), true)
	w.wait(session.ID, "idle")
}

func pageLands(t *testing.T, w *world, p *tab, session wire.Session) {
	w.host.Run(t, "cd shop && sed -i 's/Now()/Now().Local()/' auth.go && git commit -qam other")
	p.choose(session, "Land")
	p.see("label", "Merge fix-login into main")
	p.inspectBothWays("land")
	p.tap("#land button", "Land")
	p.see("#failure", "auth.go")
	p.inspect("land-conflict")

	w.api.On("auth.go", modelapi.Shell("git add -A; git commit -qm mine; git merge -X ours -m merged main"), modelapi.Text("resolved"))
	p.tap("button", "Hand it to the agent")
	p.see("#log .prose", "resolved")
	w.wait(session.ID, "idle")
	p.choose(session, "Land")
	p.write("#land textarea", "Compare days in UTC")
	p.tap("label", "Squash")
	p.tap("#land button", "Land")
	p.see("#landed", "Merged fix-login into main")
	p.inspect("landed")
	wantText(t, "the base", w.host.Run(t, "cd shop && git log -1 --format=%s && cat auth.go"), "Compare days in UTC", "Now().UTC()")
}
