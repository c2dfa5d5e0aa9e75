//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/need"
	"orca-ctl.invalid/orca-ctl/wire"
)

var buildEarlier = sync.OnceValues(func() (string, error) {
	source, err := laptop.ReleasedSource()
	if err != nil {
		return "", err
	}
	path := filepath.Join(builds, "earlier-orca-ctl")
	if err := laptop.BuildIn(source, path, "earlier"); err != nil {
		return "", err
	}
	// A controller gives way to a client whose file is newer.
	return path, os.Chtimes(path, time.Time{}, time.Now().Add(-24*time.Hour))
})

func earlierProgram(t *testing.T) string {
	t.Helper()
	path, err := buildEarlier()
	if errors.Is(err, laptop.ErrNoHistory) {
		need.Missing(t, "the project's git history", err)
	}
	return must(path, err)(t)
}

type version struct{ name, program string }

func bothVersions(t *testing.T) []version {
	return []version{{"earlier", earlierProgram(t)}, {"today", must(program())(t)}}
}

// upgrade ends the user's controller, and gives them another version.
func (u *user) upgrade(v version) {
	u.ok("shutdown")
	u.Program = v.program
}

// startWithEach starts a chat and a terminal whose holders are of each version.
func (u *user) startWithEach(host string, versions []version) {
	for _, v := range versions {
		u.upgrade(v)
		u.ok("run", host, "--structured", "--name", "chat-"+v.name)
		u.ok("run", host, "--name", "term-"+v.name, "--", "/bin/sh", "-c", `while read line; do echo "got $line."; done`)
	}
}

// useEach works with the sessions of startWithEach, and says word in each.
func (u *user) useEach(host, word string, versions []version) {
	t := u.t
	for _, holder := range versions {
		chat, term := host+"/chat-"+holder.name, host+"/term-"+holder.name
		u.talk(chat, word, "--id", word)
		want(t, "a repeat", u.ok("send", chat, word, "--id", word).Delivery.Replayed, true)
		events := u.events(chat)
		wantUnbroken(t, events)
		want(t, "prompts that say "+word, len(slices.DeleteFunc(events, func(e wire.Event) bool { return e.Kind != wire.KindPrompt || e.Text != word })), 1)
		seen := u.ps(u.ok("tab", "rename", chat, word).Session)
		want(t, "the chat", fmt.Sprint(seen.Verdict, seen.Route, seen.Tab.Title), fmt.Sprint(wire.Live, wire.Structured, word))

		view := u.terminal("attach", term)
		view.Type(word + "\r")
		view.Wait("got " + word + ".")
		view.Keys("C-]")
		want(t, "the exit code of attach", view.WaitExit(), 0)
	}
}

func TestVersionsMixOverSSH(t *testing.T) {
	w := standInWorld(t)
	versions := bothVersions(t)
	w.startWithEach("gpu1", versions)
	for _, controller := range versions {
		w.upgrade(controller)
		w.useEach("gpu1", controller.name, versions)
	}
	for _, needsHolds := range [][]string{{"send", "chat-earlier", "later", "--hold-on-failure"}, {"queue", "hold", "chat-earlier"}} {
		wantText(t, "the earlier holder's refusal", w.fails(1, wire.CodeUnsupported, needsHolds...).Error.Message, `"queue"`)
	}
	// Today's holder now takes up the earlier one's journal.
	w.ok("stop", "chat-earlier")
	want(t, "the run after the upgrade", w.ok("resume", "chat-earlier").Session.Fence, 2)
	want(t, "its hold", w.ok("queue", "hold", "chat-earlier").Session.Hold.Reason, wire.HoldUser)
	w.ok("queue", "go", "chat-earlier")
	w.useEach("gpu1", "resumed", versions[:1])

	// The earlier version knows no holds, so it must not take up a session that has one.
	held := w.ok("queue", "hold", "chat-today").Session
	w.ok("send", "chat-today", "held")
	w.host.Run(t, fmt.Sprint("kill -9 ", held.PID))
	w.wait("chat-today", "exit")
	eventually(t, "the holder's end", func() (bool, any) { return w.host.Command(fmt.Sprint("kill -0 ", held.HolderPID)).Run() != nil, nil })
	w.upgrade(versions[0])
	w.fails(1, wire.CodeNewerFormat, "resume", "chat-today")
	w.upgrade(versions[1])
	want(t, "the hold after that", w.ok("resume", "chat-today").Session.Hold.Reason, wire.HoldUser)
	want(t, "what the providers heard", strings.Join(strings.Fields(w.host.Run(t, "cat heard")), " "), "earlier earlier today today resumed")
}

// serveHere serves the user's `local` on loopback, until stop is called.
func (u *user) serveHere(listen string, env ...string) (address string, stop func()) {
	t := u.t
	cmd := u.Command("serve", "--json", "--listen", listen)
	cmd.Env = slices.Concat(cmd.Env, env)
	stdout := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	var document struct{ Result struct{ Listen string } }
	check(t, json.NewDecoder(stdout).Decode(&document))
	if document.Result.Listen == "" {
		t.Fatal("serve did not come up")
	}
	return document.Result.Listen, stop
}

func (u *user) joinWithControl(desk *user) {
	u.pair(desk.pair("", "offer", "--scope", "control").Code, "join", "--name", "desk")
}

func TestVersionsMixInAPairing(t *testing.T) {
	desk := localUser(t)
	versions := bothVersions(t)
	desk.startWithEach("local", versions)
	device := newUser(t)
	// No other test takes ports on this address, so the second server gets the first one's.
	address := "127.0.9.1:0"
	for i, gateway := range versions {
		desk.upgrade(gateway)
		var stop func()
		address, stop = desk.serveHere(address)
		for j, controller := range versions {
			if device.upgrade(controller); i+j == 0 {
				device.joinWithControl(desk)
			}
			device.useEach("desk", controller.name+"-to-"+gateway.name, versions)
		}
		stop()
	}
}

func TestANewClientGetsATerminalOnAHostWithoutChats(t *testing.T) {
	desk := localUser(t)
	desk.serveHere("127.0.0.1:0", "ORCA_CTL_WITHOUT=chat,work")
	device := newUser(t)
	device.joinWithControl(desk)
	session := device.ok("run", "desk").Session
	want(t, "the route", session.Route, wire.Terminal)
	wantText(t, "the reason", session.Reason, "unsupported: ", `lacks the capability "chat"`)
	wantText(t, "the refusal", device.fails(1, wire.CodeUnsupported, "run", "desk", "--structured").Error.Message, `"chat"`, "leave out --structured")
	wantText(t, "the refusal", device.fails(1, wire.CodeUnsupported, "diff", session.ID).Error.Message, `"work"`)
	want(t, "what was started on the device", device.startedHere(), "")
}

func TestAClientWithoutChatsReadsOneInATerminal(t *testing.T) {
	desk := localUser(t)
	desk.serveHere("127.0.0.1:0")
	check(t, os.WriteFile(filepath.Join(desk.Home, "play"), []byte(assistantLine("All is well.")), 0o600))
	chat := desk.ok("run", "local", "--structured", "--name", "chat").Session
	device := newUser(t)
	device.Env = append(device.Env, "ORCA_CTL_WITHOUT=chat")
	device.joinWithControl(desk)

	view := device.terminal("attach", "desk/chat")
	view.Wait("this is a chat, which this client can only read")
	desk.talk("chat", "play")
	view.Wait("All is well.")
	view.Type("x")
	view.Wait("read-only")
	wantText(t, "the logs", laptop.Said(device.events("desk/chat")), "❯ play", "All is well.")
	device.fails(1, wire.CodeUnsupported, "stop", "desk/chat")
	want(t, "the chat", desk.ps(chat).Verdict, wire.Live)
	desk.ok("stop", "chat")
	view.Wait("has exited")
}
