//go:build unix

package main

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/testenv/browser"
	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/relay"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	// A phone's poor link: 1.6 Mbit/s, in bytes, and its round trip.
	phoneRate      = 200_000
	phoneRoundTrip = 150 * time.Millisecond
	pageSessions   = 1000
)

// noteTimes runs in each document, and notes when each of the texts that are waited for first shows.
const noteTimes = `window.shown = {};
new MutationObserver(() => {
	for (const [text] of document.getElementById("main")?.textContent.matchAll(/Approve|HERE4711|job\d+|word\d+\./g) ?? []) {
		shown[text.replace(/^job.*/, "job")] ??= performance.now();
	}
}).observe(document, {childList: true, characterData: true, subtree: true})`

// A phone is Chromium, logged in to a user's page over a link of its own.
type phone struct {
	*browser.Browser
	page     *laptop.Page
	link     *relay.Relay
	received byteCounter
}

type countedConn struct {
	net.Conn
	received *byteCounter
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.received.Add(int64(n))
	return n, err
}

func (b *bench) phone(u user) *phone {
	p, listening := new(phone), make(chan struct{})
	p.link = must(relay.New(func() (net.Conn, error) {
		<-listening
		conn, err := new(net.Dialer).DialContext(b.ctx, "tcp", p.page.Listen)
		return countedConn{conn, &p.received}, err
	}))
	b.atEnd(p.link.Close)
	p.page = must(u.ServePage("--url", "http://"+p.link.Addr().String()))
	close(listening)
	b.atEnd(func() { p.page.Close() })
	p.Browser = must(browser.Chromium())
	b.atEnd(func() { p.Close() })
	check(p.Emulate(browser.Phone))
	check(p.DevTools("Page.addScriptToEvaluateOnNewDocument", map[string]any{"source": noteTimes}))
	check(p.Open(must(p.page.Link("--scope", "control"))))
	check(p.See("h1", "Inbox"))
	return p
}

// open times a visit over the slow link, on new connections, until a text shows.
func (p *phone) open(path, text string) time.Duration {
	check(p.Open("about:blank"))
	p.link.Cut()
	p.link.Heal()
	p.link.Delay(phoneRoundTrip)
	p.link.Limit(phoneRate)
	p.received.Store(0)
	check(p.Open(strings.TrimSuffix(p.page.URL, "/") + path))
	_, took := p.shown(text)
	return took
}

// shown returns when the navigation began, and how long after that a text first showed.
func (p *phone) shown(text string) (began time.Time, after time.Duration) {
	var milliseconds [2]float64
	check(p.Await("window.shown?.[arguments[0]]", text))
	check(p.Eval(&milliseconds, "return [performance.timeOrigin, shown[arguments[0]]]", text))
	return time.UnixMicro(int64(milliseconds[0] * 1000)), time.Duration(milliseconds[1] * float64(time.Millisecond))
}

// forget leaves the browser nothing but its login.
func (p *phone) forget() {
	check(p.Open("about:blank"))
	check(p.DevTools("Network.clearBrowserCache", map[string]any{}))
	check(p.DevTools("Storage.clearDataForOrigin", map[string]any{"origin": strings.TrimSuffix(p.page.URL, "/"), "storageTypes": "service_workers,cache_storage"}))
}

func page(b *bench) {
	const link = "1.6 Mbit/s and 150 ms round trip"
	b.startWithoutPage()
	r := b.rig()
	r.api.On("ask", modelapi.Shell("touch asked"))
	r.ok("run", hostName, "--structured", "--name", "asking", "--prompt", "ask")
	r.ok("wait", "asking", "--for", "input")
	r.useChatter(r.user)
	long, _ := r.fill("long", manyEvents)
	short, _ := r.fill("short", 100)
	r.fill("other", 100)
	fed := r.ok("run", hostName, "--structured", "--name", "fed").Session
	p := b.phone(r.user)

	var received int64
	took := b.interleave(b.runs/3, rest, func() time.Duration {
		p.forget()
		took := p.open("/", "Approve")
		// The service worker and the icons count too.
		check(p.Eval(nil, "return navigator.serviceWorker.ready.then(() => true)"))
		b.pause(time.Second)
		received = max(received, p.received.Load())
		return took
	}, func() time.Duration { return p.open("/", "Approve") })
	row("Page: the inbox, cold, "+link, took[0].median(), peer{}, atMost(1500, "ms"))
	row("Page: the inbox, warm, "+link, took[1].median(), peer{}, atMost(600, "ms"))
	row("Page: received for a cold inbox", quantity{float64(received) / 1000, "KB"}, peer{}, atMost(100, "KB"))

	chat := func(id string) func() time.Duration {
		return func() time.Duration { return p.open("/s/"+hostName+"/"+id, marker) }
	}
	took = b.interleave(b.runs/3, rest, chat(long.ID), chat(short.ID))
	row("Page: open a chat of 1,000,000 events", took[0].median(), peer{"one of 100 events", took[1].median()}, atMostTimes(1.2))

	lag := r.textLag(p, fed.ID)
	row("Page: text after `logs --follow` has it, with no delay on the link", lag.median(), peer{}, atMost(50, "ms"))
	check(p.Open("about:blank"))

	hosts := b.startHosts(sshhost.Namespace, 2)
	var sides []func() time.Duration
	for side, count := range []int{pageSessions, 5} {
		u := b.user(hosts[side])
		u.ok("ps", hosts[side].Name)
		b.parallel(count, preparing, func(i int) { u.ok("run", hosts[side].Name, "--name", fmt.Sprint("job", i), "--", "true") })
		own := b.phone(u)
		sides = append(sides, func() time.Duration { return own.open("/", "job") })
	}
	took = b.interleave(b.runs/3, rest, sides...)
	row("Page: the inbox, warm, with 1,000 sessions", took[0].median(), peer{"5 sessions", took[1].median()}, atMostTimes(2))
}

// startWithoutPage compares a command's start with that of the released commit, which has no page.
func (b *bench) startWithoutPage() {
	u := b.user()
	released := filepath.Join(u.Home, "released")
	check(laptop.BuildIn(must(laptop.ReleasedSource()), released, "released"))
	version := func(program string) func() time.Duration {
		return func() time.Duration { return timed(u.tool(program, "version"), "orca-ctl") }
	}
	took := b.interleave(10*b.runs, rest/5, version(b.program), version(released))
	row("Page: the start of another command, `version`", took[0].median(), peer{"the released commit, which has no page", took[1].median()}, atMostTimes(1))
}

// textLag streams words into a chat, one at a time.
func (r *rig) textLag(p *phone, session string) (lag samples) {
	fifo := filepath.Join(r.host.HomeOnDisk, "feed")
	check(unix.Mkfifo(fifo, 0o644))
	r.ok("send", session, "feed")
	feed := must(os.OpenFile(fifo, os.O_WRONLY, 0))
	defer feed.Close()
	follow := r.Command("logs", session, "--follow", "--json")
	output := must(follow.StdoutPipe())
	check(follow.Start())
	defer r.supervise(follow, output.Close)()
	lines := bufio.NewReader(output)

	p.link.Heal()
	check(p.Open(strings.TrimSuffix(p.page.URL, "/") + "/s/" + hostName + "/" + session))
	check(p.See(".bubble", "feed"))
	must(fmt.Fprintln(feed, `{"type":"stream_event","event":{"type":"message_start","message":{"id":"m"}}}`))
	var printed []time.Time
	for i := range 4 * r.runs {
		r.pause(rest)
		word := fmt.Sprintf("word%d.", i)
		must(fmt.Fprintf(feed, `{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"%s "}}}`+"\n", word))
		for !strings.Contains(must(lines.ReadString('\n')), word) {
			continue
		}
		printed = append(printed, time.Now())
	}
	for i, at := range printed {
		began, after := p.shown(fmt.Sprintf("word%d.", i))
		lag = append(lag, began.Add(after).Sub(at))
	}
	return lag
}
