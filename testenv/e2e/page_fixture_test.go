//go:build unix

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/testenv/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// site is a user's `orca-ctl web`, which browsers reach over a link that can be cut.
type site struct {
	*laptop.Page
	t    *testing.T
	link *relay.Relay
}

func (u *user) servePage() *site {
	u.t.Helper()
	listening := make(chan struct{})
	s := &site{t: u.t}
	s.link = must(relay.New(func() (net.Conn, error) {
		<-listening
		return new(net.Dialer).DialContext(u.t.Context(), "tcp", s.Listen)
	}))(u.t)
	u.t.Cleanup(s.link.Close)
	s.Page = must(u.ServePage("--url", "http://"+s.link.Addr().String()))(u.t)
	close(listening)
	u.t.Cleanup(func() { check(u.t, s.Close()) })
	return s
}

// tab is a browser that is logged in. Its methods end the test if they fail.
type tab struct {
	*browser.Browser
	t    *testing.T
	site *site
}

// chromium logs a new Chromium in, with a link that has these arguments. An error of the script, or anything that the
// content security policy had to refuse, fails the test.
func (s *site) chromium(device browser.Device, linkArgs ...string) *tab {
	s.t.Helper()
	need.Program(s.t, "chromedriver")
	p := s.newTab(must(browser.Chromium())(s.t))
	s.t.Cleanup(func() {
		for _, entry := range must(p.Errors())(s.t) {
			if entry.Source != "network" {
				s.t.Errorf("the browser logged: %+v", entry)
			}
		}
	})
	p.emulate(device)
	return p.logIn(linkArgs)
}

func (s *site) webKit(linkArgs ...string) *tab {
	s.t.Helper()
	need.Program(s.t, "WebKitWebDriver")
	need.Program(s.t, "Xvfb")
	return s.newTab(must(browser.WebKit())(s.t)).logIn(linkArgs)
}

func (s *site) newTab(b *browser.Browser) *tab {
	s.t.Cleanup(func() { check(s.t, b.Close()) })
	return &tab{b, s.t, s}
}

func (p *tab) logIn(linkArgs []string) *tab {
	p.t.Helper()
	check(p.t, p.Open(must(p.site.Link(linkArgs...))(p.t)))
	p.see("h1", "Inbox")
	return p
}

func (p *tab) emulate(device browser.Device) { p.t.Helper(); check(p.t, p.Emulate(device)) }
func (p *tab) open(path string) {
	p.t.Helper()
	check(p.t, p.Open(strings.TrimSuffix(p.site.URL, "/")+path))
}
func (p *tab) see(selector, text string)   { p.t.Helper(); check(p.t, p.See(selector, text)) }
func (p *tab) gone(selector, text string)  { p.t.Helper(); check(p.t, p.Gone(selector, text)) }
func (p *tab) tap(selector, text string)   { p.t.Helper(); check(p.t, p.Tap(selector, text)) }
func (p *tab) write(selector, text string) { p.t.Helper(); check(p.t, p.Type(selector, text)) }
func (p *tab) press(keys string)           { p.t.Helper(); check(p.t, p.Press(keys)) }

func pathOf(s wire.Session) string { return "/s/" + s.Host + "/" + s.ID }

// texts returns the text of each element that a selector matches now.
func (p *tab) texts(selector string) (texts []string) {
	p.t.Helper()
	check(p.t, p.Eval(&texts, "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent.trim())", selector))
	return texts
}

// holds waits until a field has exactly this value.
func (p *tab) holds(selector, value string) {
	p.t.Helper()
	check(p.t, p.Await("document.querySelector(arguments[0])?.value === arguments[1]", selector, value))
}

// undimButtons keeps axe-core from measuring the contrast of a button that holds taps back, as one may start to at any time.
const undimButtons = `const sheet = new CSSStyleSheet();
	sheet.replaceSync("[data-guard] button { opacity: 1 !important; transition: none !important }");
	document.adoptedStyleSheets = [sheet]`

// inspect checks the screen as it is: it passes axe-core, fits the window, and no template has failed.
// With ORCA_TEST_PICTURES set to a folder, it saves a picture there.
func (p *tab) inspect(name string) {
	p.t.Helper()
	p.gone("[aria-busy]", "")
	check(p.t, p.Eval(nil, undimButtons))
	if dir := os.Getenv("ORCA_TEST_PICTURES"); dir != "" {
		var width int
		check(p.t, p.Eval(&width, "return innerWidth"))
		check(p.t, os.WriteFile(filepath.Join(dir, name+"-"+strconv.Itoa(width)+".png"), must(p.Picture())(p.t), 0o644))
	}
	axe, err := browser.FetchAxe(p.t.Context())
	if err != nil {
		need.Missing(p.t, "axe-core", err)
	}
	var tooWide []string
	check(p.t, p.Eval(&tooWide, `return [...document.querySelectorAll("body, .scroll:not(.terminal)")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => "too wide: " + e.outerHTML.slice(0, 80))`))
	for _, problem := range append(append(must(p.Violations(axe))(p.t), tooWide...), p.texts(".render-error")...) {
		p.t.Errorf("%s: %s", name, problem)
	}
}
