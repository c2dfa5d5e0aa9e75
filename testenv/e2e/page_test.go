//go:build unix

package e2e

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

const pageReply = "The day is set in **UTC**, but `expired` uses local time:\n\n```go\nfunc expired(t Token) bool {\n\treturn t.Day != time.Now().UTC().Day() // fixed\n}\n```\n\n" +
	"| Test | Result |\n|---|---|\n| login | passes |\n\n- One change in `auth.go`\n- No new [dependency](https://go.example/x)\n\n" +
	"<img src=x onerror=alert(1)> ![pixel](https://tracker.example/p.png) [run](javascript:alert(1))\n"

// A day's work from a phone, from an empty inbox to a resumed session.
func TestPageOnAPhone(t *testing.T) {
	w := newWorld(t)
	w.host.Run(t, `git init -q shop && cd shop && printf '[worktree]\nsetup = "touch .ready"\n' >.orca-ctl.toml && echo 'local time' >auth.go &&
		git add . && git -c user.name=Dev -c user.email=dev@example.com commit -qm first`)
	w.ok("ps", "gpu1")
	p := w.servePage().chromium(browser.Phone, "--scope", "control")
	p.see(".empty", "No sessions yet")
	p.inspect("empty")

	w.api.On("Fix the login", modelapi.Think("Tokens expire by the day."), modelapi.Text("I will write it down first."),
		modelapi.Shell("echo '<b>UTC</b>' | tee NOTES.md"), modelapi.Text(strings.SplitAfter(pageReply, " ")...))
	p.tap(".empty a", "Start a session")
	p.write("#prompt", "Fix the login test")
	p.write("[name=folder]", "sho")
	p.tap("label", "In a new worktree")
	p.see("#start-note", "claude runs in the home folder")
	p.tap("button", "Start")
	p.see("#toasts .bad", "no folder sho")
	p.write("[name=folder]", "p")
	p.tap("button", "Start")
	p.see("#start-progress", "touch .ready")
	want(t, "errors after a second try", len(p.texts("#toasts .bad")), 0)
	p.inspect("start")
	p.tap("button", "Trust and start")

	p.see(".card .command", "echo '<b>UTC</b>' | tee NOTES.md")
	session := w.wait(w.ok("ps", "gpu1").Sessions[0].ID, "input")
	w.host.Run(t, "test -e "+session.Cwd+"/.ready")
	wantText(t, "the branch", session.Workspace.Branch, "fix-the-login-test-")
	p.inspect("request")
	p.tap(".bar a", "")
	p.see("#needs .card .command", "tee NOTES.md")
	p.inspect("inbox")
	p.tap("button", "Approve")
	p.see("#needs .tag", "finished")

	p.tap(".row", "Fix the login test")
	p.see("#log pre .keyword", "func")
	p.see("#log .prose", "<img src=x onerror=alert(1)>")
	want(t, "what the reply may link to or load", fmt.Sprint(p.texts("#log :is(a, img)")), "[dependency image: pixel]")
	p.see(".receipt", "Delivered")
	p.tap(".tool summary", "Approved")
	p.see(".tool .output", "<b>UTC</b>")
	p.inspect("chat")
	p.emulate(browser.Phone.InDark())
	p.inspect("chat-dark")
	eventually(t, "the news to be marked as seen", func() (bool, any) { s := w.ps(session); return s.News == nil && s.Viewed != nil, s })

	pageAnswersAndSendsAPhoto(t, w, p)
	pageEditsTheQueue(t, w, p)
	pageSteersAndRetries(t, w, p)

	p.tap(".bar button", "")
	p.inspect("menu")
	p.tap(".menu button", "Stop")
	p.tap("#confirm button", "Stop")
	p.see(".dock", "Exited")
	p.inspect("exited")
	p.tap(".dock button", "Resume")
	p.write("#prompt", "still there")
	p.tap("#send", "")
	p.see("#log .prose", modelapi.Echo("still there"))

	p.open("/search?q=still+there")
	p.see("#matches b", "Fix the login test")
}

func pageAnswersAndSendsAPhoto(t *testing.T, w *world, p *tab) {
	var photo bytes.Buffer
	check(t, png.Encode(&photo, image.NewGray(image.Rect(0, 0, 64, 48))))
	file := filepath.Join(t.TempDir(), "screen shot.png")
	check(t, os.WriteFile(file, photo.Bytes(), 0o600))
	w.api.On("Which colour", modelapi.Tool("AskUserQuestion",
		`{"questions":[{"question":"Which colour?","header":"Colour","multiSelect":false,"options":[{"label":"Red","description":"Warm"},{"label":"Blue","description":"Cool"}]}]}`))
	p.write("#attach input", file)
	p.see(".photo", "")
	p.write("#prompt", "Which colour is this")
	check(t, p.Reload())
	p.holds("#prompt", "Which colour is this")
	p.see(".photo", "")
	p.inspect("draft")
	p.tap("#send", "")
	p.see(".bubble", "screen shot.png")
	p.gone(".photo", "")
	p.tap("label", "Blue")
	p.inspect("question")
	request, _ := w.api.Delivery("Which colour")
	want(t, "images that reached the model", len(request.Images), 1)
	p.tap("button", "Answer")
	p.see("#log .notice", "Blue")
	p.gone("#interrupt", "")
}

func pageEditsTheQueue(t *testing.T, w *world, p *tab) {
	gate := modelapi.NewGate()
	w.api.On("long job", modelapi.Text("Working on it."), gate)
	for _, text := range []string{"long job", "first in line", "second in line", "third in line"} {
		p.write("#prompt", text)
		p.tap("#send", "")
		p.see(".bubble, .queued", text)
		p.holds("#prompt", "")
		p.see("#steer", "")
	}
	gate.Wait(t)
	p.tap(".queued:nth-of-type(3) [aria-label=Withdraw]", "")
	p.gone(".queued", "third in line")
	p.tap(".queued [aria-label='Move up']", "")
	p.see(".queued:nth-of-type(1)", "second in line")
	p.tap(".queued summary", "Edit")
	p.write(".queued textarea", ", edited")
	p.inspect("queue")
	p.tap(".queued button", "Save")
	p.see(".queued > p", "second in line, edited")

	// What waited for the turn is held when that is interrupted.
	p.tap("#interrupt", "")
	p.see("#hold", "held behind a turn")
	p.inspect("hold")
	p.tap("#hold button", "Skip it")
	p.see("#log .prose", modelapi.Echo("first in line"))
	prompts := p.texts(".prompt:not(.undelivered) .bubble")
	want(t, "the last prompts", strings.Join(prompts[len(prompts)-3:], "|"), "long job|second in line, edited|first in line")
	want(t, "deliveries of the withdrawn prompt", w.api.Deliveries("third in line"), 0)
}

func pageSteersAndRetries(t *testing.T, w *world, p *tab) {
	gate := modelapi.NewGate()
	w.api.On("wander", modelapi.Text("Wandering."), gate, modelapi.Shell("true"))
	p.write("#prompt", "wander")
	p.tap("#send", "")
	gate.Wait(t)
	p.holds("#prompt", "")
	p.write("#prompt", "turn left")
	p.tap("#steer", "")
	p.see(".receipt", "Steered")
	gate.Release()
	p.see(".prompt:has(~ .turn-end) .receipt", "Steered")
	p.gone("#interrupt", "")

	w.api.On("doomed", modelapi.Fail(400))
	p.write("#prompt", "doomed")
	p.tap("#send", "")
	p.see("#hold", "The last turn failed")
	w.api.On("doomed", modelapi.Text("Saved."))
	p.tap("#hold button", "Retry")
	p.see("div:has(> .notice .bad) ~ .turn-end", "")
	p.gone("#hold", "")
}

// The browser's link and the host's link each break in the middle of a reply.
func TestPageResumesWithNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	for _, engine := range []string{"chromium", "webkit"} {
		t.Run(engine, func(t *testing.T) {
			w := newWorld(t)
			session := w.start("codex", "--permissions", "ask")
			site := w.servePage()
			var p *tab
			if engine == "webkit" {
				p = site.webKit("--scope", "control")
			} else {
				p = site.chromium(browser.Phone, "--scope", "control")
			}
			gates := []*modelapi.Gate{modelapi.NewGate(), modelapi.NewGate(), modelapi.NewGate()}
			w.api.On("count", modelapi.Text("one\n\ntw"), gates[0], modelapi.Text("o\n\nthr"), gates[1], modelapi.Text("ee\n\nfo"), gates[2], modelapi.Text("ur"),
				modelapi.Shell("touch counted"), modelapi.Text("five"))
			follower := w.follow("codex")
			p.tap(".row", "codex")
			p.write("#prompt", "count")
			p.tap("#send", "")
			p.see("#log .prose", "tw")

			if engine == "chromium" {
				site.link.Silence() // Only the missing heartbeat tells of this.
				p.see("#stale", "This is how things stood")
			}
			site.link.Cut()
			p.see("#stale", "This is how things stood")
			gates[0].Release()
			follower.untilSaid("thr")
			site.link.Heal()
			p.see("#log .prose", "thr")
			p.gone("#stale", "stood")

			w.host.Relay.Cut()
			p.see(".bar .state", "unverifiable")
			p.inspect("unverifiable-" + engine)
			gates[1].Release()
			gates[2].Wait(t)
			w.host.Relay.Heal()
			p.see("#log .prose", "fo")
			gates[2].Release()
			p.see(".card .command", "touch counted")
			p.tap("button", "Approve")
			p.see("#log .turn-end", "")
			want(t, "the reply", strings.Join(p.texts("#log .prose p"), " "), "one two three four five")
			want(t, "tool calls", len(p.texts("#log .tool")), 1)

			pageSendsOnce(t, w, p, follower)
			want(t, "prompts", count(w.events(session.ID), wire.KindPrompt, ""), 3)
		})
	}
}

func pageSendsOnce(t *testing.T, w *world, p *tab, follower *follower) {
	link := p.site.link
	// A prompt that never left is sent by a second tap after a reload, under its first id.
	p.write("#prompt", "lost on the way")
	link.Cut()
	p.tap("#send", "")
	p.see(".unconfirmed", "")
	var id string
	check(t, p.Eval(&id, `return JSON.parse(localStorage["orca-draft:" + document.querySelector("#composer").dataset.draft]).attempt.id`))
	link.Heal()
	check(t, p.Reload())
	p.holds("#prompt", "lost on the way")
	p.tap("#send", "")
	p.see("[data-prompt='"+id+"']", "Delivered")
	p.see("#log .prose", modelapi.Echo("lost on the way"))
	p.holds("#prompt", "")

	// One that arrived unconfirmed leaves the composer once the chat shows it.
	p.write("#prompt", "only once")
	link.SilenceReplies()
	p.tap("#send", "")
	follower.untilSaid(modelapi.Echo("only once"))
	link.Cut()
	p.see(".unconfirmed", "")
	link.Heal()
	check(t, p.Reload())
	p.see("#log .prose", modelapi.Echo("only once"))
	p.holds("#prompt", "")
	want(t, "deliveries", w.api.Deliveries("only once"), 1)
}

func TestPageOnADesktop(t *testing.T) {
	w := newWorld(t)
	w.api.On("tidy", modelapi.Text("I found a needle."), modelapi.Shell("touch first"), modelapi.Shell("touch second"))
	claude := w.start("claude", "--prompt", "tidy up")
	shell := w.ok("run", "gpu1", "--name", "shell", "--", "sh").Session
	w.wait("claude", "input")
	site := w.servePage()
	p := site.chromium(browser.Desktop, "--scope", "control")

	// A press that began on one request does not decide the next, which has taken its place.
	p.see(".card .command", "touch first")
	at := must(p.Locate("button", "Approve"))(t)
	p.inspect("inbox")
	check(t, p.Eval(nil, `new MutationObserver(() => {
		const button = document.querySelector("[value=approve]");
		if (button?.form.textContent.includes("touch second") && !window.tapped) window.tapped = (button.click(), true);
	}).observe(document.body, {childList: true, subtree: true})`))
	check(t, p.Down(at))
	w.ok("approve", "claude")
	p.see(".card .command", "touch second")
	want(t, "the next button's place", must(p.Locate("button", "Approve"))(t), at)
	check(t, p.Up())
	p.press("yjn") // No key decides a request that is not selected.
	p.see("#needs .tag", "finished")
	want(t, "approvals", count(w.events("claude"), wire.KindResolution, wire.StateApproved), 1)

	p.press("w")
	p.see(".card", "1 turn done")
	p.inspect("recap")
	p.press("M")
	p.see(".empty", "You are up to date")
	p.press("$")
	p.see(".days", "gpu1 · claude")
	p.inspect("usage")
	p.press("F")
	p.write("[name=q]", "NEEDLE"+browser.Enter)
	p.see("mark", "needle")
	p.gone(".hint", "Searching")
	p.inspect("search")
	p.tap(".row", "I found a needle")
	p.see("[data-match]", "I found a needle.")
	p.emulate(browser.Desktop.InDark())
	p.inspect("match")

	// Older history comes when the reader scrolls up, and moves nothing that is in view.
	w.api.On("at length", modelapi.Text(strings.Repeat(strings.Repeat("word ", 40)+"\n\n", 80), "The end."))
	w.talk("claude", "at length")
	p.open(pathOf(claude))
	p.see("#log .turn-end", "")
	want(t, "prompts at first", fmt.Sprint(p.texts(".bubble")), "[at length]")
	var top float64
	check(t, p.Eval(&top, `document.querySelector("#chat").scrollTop = 0; return (window.first = document.querySelector("#log .prose")).getBoundingClientRect().top`))
	p.see(".bubble", "tidy up")
	check(t, p.Await("Math.abs(first.getBoundingClientRect().top - arguments[0]) < 2", top))

	// The page neither resizes the terminal nor minds that its user does.
	attached := w.terminal("attach", "shell")
	attached.Resize(101, 31)
	p.tap(".side a", "shell")
	p.write("#keys", `while [ "$(stty size)" != "31 101" ]; do sleep 0.1; done; printf '\033[31m<i>%s\033[0m\n' red; sleep 999`+browser.Enter)
	p.see("#screen .f1", "<i>red")
	p.emulate(browser.Phone)
	p.tap(".key-row button", "^C")
	// The shell's prompt can come after the echo of these keys, so the output begins a line of its own.
	p.write("#keys", `printf '\n%0101d%s\n' 0 "wrapped at $(stty size)"`+browser.Enter)
	check(t, p.Await(`[...document.querySelectorAll("#screen div")].some((row) => row.textContent === "wrapped at 31 101")`))
	p.inspect("terminal")
	p.tap("summary", "Earlier output")
	p.see("#earlier-output", "<i>red")

	// The document that the service worker kept from before an upgrade is replaced.
	check(t, p.Eval(nil, `return navigator.serviceWorker.ready.then(() => Promise.all([caches.open("orca-shell"), fetch("/").then((r) => r.text())]))
		.then(([cache, html]) => cache.put("/", new Response(html.replaceAll(/assets\/\w+/g, "assets/old"), {headers: {"Content-Type": "text/html"}})))`))
	p.open("/")
	check(t, p.Await(`performance.getEntriesByType("navigation")[0].type === "reload" && !document.head.innerHTML.includes("/old/")`))
	p.see("h1", "Inbox")

	// More tabs than a browser has connections.
	for range 6 {
		check(t, p.NewTab())
		p.open("/open/" + claude.ID)
		p.see("#log", "The end.")
	}

	// A browser that may only watch one session is offered nothing else.
	check(t, p.Open(must(site.Link("--scope", "watch", "--session", "shell"))(t)))
	p.see(".row", "shell")
	want(t, "sessions", len(p.texts(".row")), 1)
	p.open(pathOf(shell))
	p.see("#screen", "wrapped at")
	want(t, "controls", len(p.texts("form[action^='/api'], [href='/new']")), 0)
	p.open(pathOf(claude))
	p.see(".empty", "not shared with this browser")
	p.inspect("refused")
}
