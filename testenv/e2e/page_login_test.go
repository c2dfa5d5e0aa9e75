//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/wire"
)

// standInPushManager keeps Chromium from its maker's push service. The keys are those of RFC 8291's example.
const standInPushManager = `let own = null;
	const endpoint = "https://push.example.test/1", keys = {
		p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4", auth: "BTBZMqHH6r4Tts7J_aSIgg" };
	PushManager.prototype.getSubscription = async () => own;
	PushManager.prototype.subscribe = async () => (own = { endpoint, toJSON: () => ({ endpoint, keys }), unsubscribe: async () => (own = null) });`

// reportNotifications has the service worker say when it has shown one. Polling for it would not do: each
// getNotifications makes Chromium forget a notification that it has stored and not yet shown.
const reportNotifications = `const channel = new BroadcastChannel("worker"), show = registration.showNotification.bind(registration);
	registration.showNotification = (...args) => show(...args).then(() => channel.postMessage("shown"));
	channel.postMessage("ready")`

// inspectBothWays is inspect on a dark desktop and then on a light phone.
func (p *tab) inspectBothWays(name string) {
	p.t.Helper()
	for _, device := range []browser.Device{browser.Desktop.InDark(), browser.Phone} {
		p.emulate(device)
		p.inspect(name + map[bool]string{true: "-dark"}[device.Dark])
	}
}

type listedBrowser struct {
	ID, Name, Scope    string
	Browser, Connected bool
}

func (u *user) browsers() []listedBrowser {
	u.t.Helper()
	var printed struct {
		Result struct{ Devices []listedBrowser }
	}
	check(u.t, json.Unmarshal([]byte(must(u.JSON("", "pair", "ls"))(u.t).Stdout), &printed))
	return slices.DeleteFunc(printed.Result.Devices, func(d listedBrowser) bool { return !d.Browser })
}

// The user has no host, so nothing is ever sent to the subscription.
func TestPageLogsInSubscribesAndLogsOut(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	site := u.servePage()
	p := site.chromium(browser.Phone, "--scope", "control")
	check(t, p.DevTools("Browser.grantPermissions", map[string]any{"permissions": []string{"notifications"}}))
	check(t, p.Eval(nil, standInPushManager))

	p.tap("[aria-label=Settings]", "")
	p.see("#push-choices:enabled", "")
	p.tap("label", "Names")
	p.see("#push-test", "")
	var detail string
	check(t, p.Eval(&detail, `return fetch("/api/push", {headers: {"Orca-Key": localStorage["orca-key"]}}).then((r) => r.json()).then((s) => s.detail)`))
	want(t, "the stored detail", detail, "names")
	p.inspectBothWays("settings")
	p.tap("label", "Off")
	p.gone("#push-test", "")

	check(t, p.Await("navigator.serviceWorker.controller"))
	check(t, p.DevTools("ServiceWorker.enable", map[string]any{}))
	check(t, p.DevTools("ServiceWorker.startWorker", map[string]any{"scopeURL": site.URL + "/"}))
	check(t, p.Eval(nil, `(window.channel = new BroadcastChannel("worker")).onmessage = ({data}) => (window.worker = data)`))
	check(t, p.InServiceWorker(reportNotifications))
	check(t, p.Await(`window.worker === "ready"`))
	check(t, p.DevTools("ServiceWorker.deliverPushMessage", map[string]any{"origin": site.URL, "registrationId": "0", "data": `{"title":"An agent needs you","path":"/open/abc"}`}))
	check(t, p.Await(`window.worker === "shown"`))
	var shown []string
	check(t, p.Eval(&shown, `return navigator.serviceWorker.ready.then((r) => r.getNotifications()).then((all) => all.map((n) => n.title + " " + n.data))`))
	want(t, "the notifications", fmt.Sprint(shown), "[An agent needs you /open/abc]")

	p.tap("button", "Log out")
	p.see("h1", "Log in")
	want(t, "the browsers after logging out", len(u.browsers()), 0)
	p.open("/usage")
	p.write("#code", "WRONG"+browser.Enter)
	p.see("#refusal", "wrong, used or expired")
	p.inspectBothWays("login")
	_, code, _ := strings.Cut(must(site.Link())(t), "#")
	check(t, p.Eval(nil, `document.getElementById("code").value = ""`))
	p.write("#code", code+browser.Enter)
	p.see("h1", "Usage")
}

func TestBrowserIsHeldToItsLinkUntilItIsRevoked(t *testing.T) {
	w := newWorld(t)
	shared := w.start("claude")
	hidden := w.ok("run", "gpu1", "--name", "hidden", "--", "sh", "-c", "echo needle of another; exec cat").Session
	w.api.On("needle", modelapi.Shell("touch made"), modelapi.Text("done"))
	w.ok("send", "claude", "needle of its own")
	site := w.servePage()
	p := site.chromium(browser.Phone, "--scope", "answer", "--session", "gpu1/claude", "--name", "phone")

	p.tap("button", "Approve")
	w.wait("claude", "idle")
	listed := w.browsers()[0]
	events := w.events("claude")
	if !slices.ContainsFunc(events, func(e wire.Event) bool { return e.Kind == wire.KindCommand && e.Device == "phone ("+listed.ID+")" }) {
		t.Errorf("no event names %+v: %+v", listed, events)
	}
	for path, text := range map[string]string{"/": "claude", "/search?q=needle": "of its own", "/recap?hours=24": "Recap", pathOf(hidden): "not shared"} {
		p.open(path)
		p.see("main", text)
		p.gone(".hint", "Searching")
		if seen := fmt.Sprint(p.texts("body")); strings.Contains(seen, "hidden") || strings.Contains(seen, "of another") {
			t.Errorf("%s shows the other session: %s", path, seen)
		}
	}

	// An agent's own server, on another port, is sent the cookie. Neither it nor its script gets anything with that.
	cookies := make(chan string, 10)
	neighbour := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookies <- r.Header.Get("Cookie")
		fmt.Fprint(w, "<!doctype html><link rel=icon href=data:,>")
	}))
	defer neighbour.Close()
	check(t, p.Open(neighbour.URL+"/api/"))
	request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, site.URL+"/api/screen"+pathOf(shared), nil))(t)
	request.Header.Set("Cookie", <-cookies)
	wantText(t, "the cookie that it got", request.Header.Get("Cookie"), "orca-")
	response := must(http.DefaultClient.Do(request))(t)
	response.Body.Close()
	want(t, "the status with the cookie alone", response.StatusCode, http.StatusUnauthorized)
	check(t, p.Eval(nil, `return fetch(arguments[0] + "/api/logout", {method: "POST", mode: "no-cors", credentials: "include"}).catch(() => {})`, site.URL))

	p.open(pathOf(shared))
	p.see("#log", "done")
	want(t, "connected", w.browsers()[0].Connected, true)
	w.ok("pair", "revoke", "phone")
	p.see("h1", "Log in")
}
