//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/laptop"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

// awaitVerdict asks until the session has this verdict, which must never be `exited` on the way.
func (u *user) awaitVerdict(session wire.Session, verdict wire.Verdict) {
	u.t.Helper()
	eventually(u.t, "the verdict "+string(verdict), func() (bool, any) {
		all := u.ok("ps", "--timeout", "2s", "desk")
		at := slices.IndexFunc(all.Sessions, func(s wire.Session) bool { return s.ID == session.ID })
		if at < 0 {
			return false, all
		}
		want(u.t, "the session has exited", all.Sessions[at].Verdict == wire.Exited, false)
		return all.Sessions[at].Verdict == verdict && (verdict != wire.Live || all.Sessions[at].PID == session.PID), all
	})
}

// forwarded returns the first bytes from the desk's own server, through `forward`.
func (u *user) forwarded() string {
	t := u.t
	cmd := u.Command("forward", "--json", "desk", "0:7422")
	stdout := must(cmd.StdoutPipe())(t)
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var listening struct{ Result struct{ Address string } }
	check(t, json.NewDecoder(stdout).Decode(&listening))
	conn := must(net.Dial("tcp", listening.Result.Address))(t)
	defer conn.Close()
	said, _ := io.ReadAll(io.LimitReader(conn, int64(len("SSH-"))))
	return string(said)
}

func TestPairingCodeLetsOneDeviceIn(t *testing.T) {
	d := directDesk(t)
	u := d.guest()
	join := func(code string) []string { return []string{"pair", "join", code, "--name", "desk"} }

	withdrawn := d.offer()
	d.pair("", "revoke", withdrawn.ID)
	u.fails(1, wire.CodeAuthFailed, join(withdrawn.Code)...)
	u.fails(1, wire.CodeAuthFailed, join(d.offer("--expires", "1ns").Code)...)

	// What is refused on the device spends no code.
	offer := d.offer("--scope", "answer")
	u.ok("host", "add", "taken", "--command", "false")
	u.fails(1, wire.CodeNameInUse, "pair", "join", offer.Code, "--name", "taken")
	u.fails(2, wire.CodeUsage, "pair", "join", offer.Code, "--name", "a/b")
	u.fails(2, wire.CodeUsage, join(offer.Code[:60])...)
	u.ok("host", "rm", "taken")
	wantText(t, "the host key as OpenSSH prints it", d.host.Run(t, "ssh-keygen -lf "+deskStore+"/host_key"), offer.Fingerprint)

	users := []*user{u, d.guest(), d.guest()}
	for _, u := range users {
		u.Env = append(u.Env, "ORCA_PAIRING_CODE="+offer.Code)
	}
	var winners, losers []*user
	for i, outcome := range allAtOnce(users, "pair", "join", "--name", "desk") {
		if outcome.OK {
			winners = append(winners, users[i])
			continue
		}
		want(t, "a loser's error", outcome.Error.Code, wire.CodeAuthFailed)
		want(t, "a loser's hosts", len(users[i].ok("host", "ls").Hosts), 0)
		losers = append(losers, users[i])
	}
	listed := d.pair("", "ls")
	want(t, "winners, devices and open codes", [3]int{len(winners), len(listed.Devices), len(listed.Offers)}, [3]int{1, 1, 0})
	want(t, "the new device's scope", listed.Devices[0].Scope, "answer")
	losers[0].fails(1, wire.CodeAuthFailed, join(offer.Code)...)

	// The pairing outlasts the controller's own file.
	u = winners[0]
	want(t, "the known host", u.ok("host", "ls").Hosts[0].Name, "desk")
	u.ok("shutdown")
	check(t, os.Remove(filepath.Join(u.State, "controller", "state.db")))
	eventually(t, "the device to be listed as gone", func() (bool, any) {
		now := d.pair("", "ls").Devices[0]
		return !now.Connected, now
	})
	u.ok("doctor", "desk")
	eventually(t, "the device's use to be listed", func() (bool, any) {
		now := d.pair("", "ls").Devices[0]
		return now.Connected && now.LastUsed != "", now
	})
	u.ok("host", "rm", "desk")
	u.fails(1, wire.CodeBadConfig, "run", "paired:desk")
}

func TestPairedHostThatRestartsRevokesOrChangesItsKey(t *testing.T) {
	d := directDesk(t)
	u, id := d.device("--scope", "control")
	other, _ := d.device("--scope", "control")
	session := u.ok("run", "desk", "--structured").Session
	d.fails(1, wire.CodeConflict, "serve", "--listen", "0")

	for _, signal := range []string{"TERM", "KILL"} {
		want(t, "a clean end after "+signal, d.signalServer(signal) == nil, signal == "TERM")
		u.awaitVerdict(session, wire.Unverifiable)
		u.fails(3, wire.CodeHostUnreachable, "run", "desk")
		d.serve()
		u.awaitVerdict(session, wire.Live)
	}

	other.awaitVerdict(session, wire.Live)
	d.pair("", "revoke", id)
	u.awaitVerdict(session, wire.Unverifiable)
	wantText(t, "the refusal", u.fails(1, wire.CodeAuthFailed, "run", "desk").Error.Message, "desk does not know this device", "`orca-ctl host rm desk`")
	u.fails(1, wire.CodeAuthFailed, "send", "desk/"+session.Name, "revoked")
	other.talk(session.ID, "still in")
	want(t, "the prompts that arrived", d.host.Run(t, "cat heard"), "still in")

	early := d.offer()
	check(t, d.signalServer("TERM"))
	d.host.Run(t, "rm "+deskStore+"/host_key")
	d.serve()
	other.awaitVerdict(session, wire.Unverifiable)
	other.fails(1, wire.CodeHostKeyChanged, "run", "desk")
	other.fails(1, wire.CodeHostKeyChanged, "doctor", "desk")
	other.fails(1, wire.CodeHostKeyChanged, "pair", "join", early.Code, "--name", "again")
	want(t, "codes still open", len(d.pair("", "ls").Offers), 1)
}

func TestPairedDeviceKeepsToItsScope(t *testing.T) {
	d := directDesk(t)
	d.host.Run(t, "mkfifo play; echo private >diary")
	chat := d.ok("run", "local", "--structured", "--name", "chat").Session
	const sizes = `echo ready; while read -r line; do echo "got $line, in $(stty size)."; done`
	term := d.ok("run", "local", "--name", "term", "--", "sh", "-c", sizes).Session
	hidden := d.ok("run", "local", "--name", "hidden", "--", "cat").Session
	watcher, _ := d.device("--session", "chat", "--session", "local/term")
	wholeWatcher, _ := d.device()
	answerer, answererID := d.device("--scope", "answer", "--name", "phone")
	driver, driverID := d.device("--scope", "control", "--session", "chat", "--name", "laptop")

	wantText(t, "the hosts that a device has joined", strings.Join(strings.Fields(string(must(watcher.Command("pair", "ls").Output())(t))), " "), "desk watch chat term 127.0.0.1:")
	watcher.ok("ps", "desk")
	reader := watcher.follow("desk/chat")
	driver.ok("send", "desk/chat", "play")
	voice := must(os.OpenFile(filepath.Join(d.host.HomeOnDisk, "play"), os.O_WRONLY, 0))(t)
	defer voice.Close()
	must(voice.WriteString(assistantLine("may I?") + `{"type":"control_request","request_id":"r1","request":{"subtype":"can_use_tool","tool_name":"Bash","input":{"command":"make"}}}` + "\n"))(t)
	reader.untilSaid("may I?")
	watcher.wait("desk/chat", "input")

	steering := [][]string{
		{"send", "desk/chat", "intruder"}, {"interrupt", "desk/chat"}, {"stop", "desk/term"}, {"tab", "close", "desk/chat"},
		{"terminal", "send", "--host", "desk", "--terminal", "term", "--text", "intruder", "--enter"}, {"diff", "desk/chat"},
	}
	beyond := [][]string{{"run", "desk", "--", "true"}, {"cp", "desk/chat:diary", "."}, {"cp", "ssh_config", "desk/chat:"}, {"host", "clean", "desk"}, {"forward", "desk", "0:7422"}}
	answering := [][]string{{"approve", "desk/chat"}, {"deny", "desk/chat"}}
	for u, refused := range map[*user][][]string{wholeWatcher: slices.Concat(steering, beyond, answering), watcher: answering, answerer: steering[:1], driver: beyond} {
		for _, args := range refused {
			u.fails(1, wire.CodeForbidden, args...)
		}
	}
	whole, _ := d.device("--scope", "control")
	want(t, "the session that a new device finds by its name alone", whole.ok("attach", "term").Sessions[0].ID, term.ID)
	want(t, "what a forward gives a device with control", whole.forwarded(), "SSH-")

	var seen []string
	for _, session := range watcher.ok("ps", "--all", "desk").Sessions {
		seen = append(seen, session.Name)
	}
	want(t, "the sessions that a limited device sees", fmt.Sprint(slices.Sorted(slices.Values(seen))), "[chat term]")
	watcher.fails(1, wire.CodeSessionNotFound, "wait", "desk/"+hidden.ID, "--for", "exit")
	driver.fails(1, wire.CodeSessionNotFound, "stop", "desk/hidden")

	// The terminal is as it was after a watcher has attached at another size, resized and typed.
	size := func(word string) string {
		d.ok("terminal", "send", "--terminal", term.ID, "--text", word, "--enter")
		var after string
		eventually(t, "the terminal's answer", func() (found bool, _ any) {
			_, after, found = strings.Cut(laptop.Said(d.events(term.ID)), "got "+word+", in ")
			return found && strings.Contains(after, "."), after
		})
		return strings.Split(after, ".")[0]
	}
	before := size("first")
	view := watcher.terminal("attach", "desk/term")
	view.Wait("got first")
	view.Resize(61, 17)
	view.Type("intruder\r\x1d")
	view.WaitExit()
	want(t, "the terminal's size", size("second"), before)
	want(t, "a watcher has typed", strings.Contains(laptop.Said(d.events(term.ID)), "intruder"), false)

	view = watcher.terminal("attach", "desk")
	view.Wait("paired to watch only")
	view.Keys("s")
	view.Wait("that needs the scope control")
	view.Keys("Enter")
	view.Wait("This device cannot answer")
	view.Keys("y")
	view.Wait("that needs the scope answer")

	watcher.configure(`detach_key = "ctrl-b"`)
	view = watcher.terminal("attach", "-r", "desk/chat")
	wantText(t, "a chat that is only printed", view.Wait("make"), "Ctrl-B or Ctrl-C leaves]\n", "\nmay I?")
	view.Keys("C-b")
	want(t, "the exit code after the detach key", view.WaitExit(), 0)

	answerer.ok("approve", "desk/chat")
	var commands []string
	for _, event := range d.events(chat.ID) {
		if event.Kind == wire.KindCommand {
			commands = append(commands, fmt.Sprint(event.Op, " by ", event.Device))
		}
	}
	want(t, "the journal's commands", strings.Join(commands, ", "), fmt.Sprintf("prompt by laptop (%s), answer by phone (%s)", driverID, answererID))
	want(t, "the prompts that arrived", d.host.Run(t, "cat heard"), "play")
}

func TestEachOfACrowdGetsEveryEventWhileOneIsStalled(t *testing.T) {
	d := directDesk(t)
	const pieces = 2000
	var reply, text strings.Builder
	for i := range pieces {
		piece := fmt.Sprintf("%d%s.", i, strings.Repeat(" ", 1000))
		reply.WriteString(assistantLine(piece))
		text.WriteString(piece)
	}
	d.plant("play", reply.String())
	d.ok("run", "local", "--structured", "--name", "chat")
	watcher, _ := d.device()
	watcher.ok("ps", "desk")
	var crowd []*follower
	for range 4 {
		crowd = append(crowd, watcher.follow("desk/chat"))
		crowd[len(crowd)-1].untilEvent(wire.KindStatus, wire.StateReady)
	}
	// A follower that is not read fills its pipe, and then its window.
	d.talk("chat", "play")
	for _, reader := range crowd {
		events := reader.untilEvent(wire.KindTurn, wire.StateCompleted)
		wantUnbroken(t, events)
		want(t, "whether a watcher has the whole text", laptop.Said(events) == text.String(), true)
	}
}

func TestRelayThatHoldsAStaleListener(t *testing.T) {
	d := relayedDesk(t)
	d.serve()
	want(t, "the desk's network", d.host.Run(t, `awk -F: '/:/ {print $1}' /proc/net/dev`), "lo")
	u, _ := d.device("--scope", "control")
	session := u.ok("run", "desk", "--", "cat").Session
	reader := u.follow(session.ID)
	listeners := func() int {
		return strings.Count(d.vps.Run(t, `awk '$4 == "0A" && $8 == 1000 {print $2}' /proc/net/tcp`), "0100007F:")
	}
	want(t, "listeners on the relay's loopback", listeners(), 1)
	wantText(t, "the log of serve", d.host.Run(t, "grep connected serve.log"), "from=relay:vps")

	// The desk's link dies without a word, and the relay never learns of it.
	d.link.Silence()
	u.awaitVerdict(session, wire.Unverifiable)
	d.ok("terminal", "send", "--terminal", session.ID, "--text", "meanwhile", "--enter")
	d.link.Heal()
	reader.untilSaid("meanwhile")
	u.awaitVerdict(session, wire.Live)
	want(t, "listeners, the stale one included", listeners(), 2)
	want(t, "the files on the relay", d.vps.Run(t, "find . /tmp -type f"), "./.ssh/authorized_keys")

	check(t, d.signalServer("TERM"))
	d.vps.Relay.Cut()
	u.awaitVerdict(session, wire.Unverifiable)
	u.fails(3, wire.CodeHostUnreachable, "run", "desk")
}

func TestRelayThatForbidsForwardingIsNamed(t *testing.T) {
	d := relayedDesk(t, "AllowTcpForwarding no")
	wantText(t, "the error", d.fails(1, wire.CodeBadConfig, "serve", "--relay", "vps").Error.Message, "relay vps", "AllowTcpForwarding")
}

func TestPairedHostThatCannotChatStartsNothingHere(t *testing.T) {
	d := directDesk(t)
	u, _ := d.device("--scope", "control")
	u.fails(1, wire.CodeProviderNotFound, "run", "desk", "--provider", "codex", "--structured")
	session := u.ok("run", "desk", "--provider", "codex").Session
	want(t, "the stand-in for a missing provider", fmt.Sprint(session.Route, " in ", session.Cwd), "terminal in /home/dev")

	// The paired host's own refusal crosses two links. No other error is given its advice.
	const advice = "leave out --structured"
	want(t, "advice for a missing folder", strings.Contains(must(u.JSON("", "run", "desk", "--structured", "--cwd", "missing"))(t).Error.Message, advice), false)
	d.plant(".config/orca-ctl/config.toml", "structured = false\n"+standInConfig)
	wantText(t, "the refusal", u.fails(1, wire.CodeUnsupported, "run", "desk", "--structured").Error.Message, "the paired host", advice)
	d.plant(".config/orca-ctl/config.toml", standInConfig)

	check(t, d.signalServer("TERM"))
	u.awaitVerdict(session, wire.Unverifiable)
	d.serve("ORCA_CTL_WITHOUT=" + string(wire.CapChat))
	u.awaitVerdict(session, wire.Live)
	u.fails(1, wire.CodeUnsupported, "run", "desk", "--structured")
	session = u.ok("run", "desk").Session
	want(t, "the stand-in for a chat on an older host", fmt.Sprint(session.Route, " in ", session.Cwd), "terminal in /home/dev")
	want(t, "what was started on the device", u.startedHere(), "")

	// The traps do work.
	u.fails(1, wire.CodeCapabilityUnknown, "run", "local", "--provider", "codex", "--structured")
	wantText(t, "what was started on the device", u.startedHere(), "traps/codex", "orca-agent")
	u.ok("host", "clean", "local")
	check(t, os.Remove(filepath.Join(u.Home, "trapped")))
}

func TestServiceRestartsWithoutTouchingSessions(t *testing.T) {
	d := deskOfKind(t, sshhost.Systemd).openLink()
	d.host.RunRoot(t, "systemctl start systemd-logind; loginctl enable-linger dev; systemctl start user@1000")
	const systemctl = "XDG_RUNTIME_DIR=/run/user/1000 systemctl --user "
	d.ok("serve", "--install")
	want(t, "the service", d.host.Run(t, systemctl+"is-enabled orca-ctl-serve"), "enabled")
	u, _ := d.device("--scope", "control")
	session := u.ok("run", "desk", "--structured").Session
	d.host.Run(t, systemctl+"restart orca-ctl-serve")
	u.awaitVerdict(session, wire.Live)

	// The page has a service of its own beside it.
	d.ok("web", "--install", "--listen", "17423", "--url", "https://desk.example.test")
	want(t, "the page's service", d.host.Run(t, systemctl+"is-active orca-ctl-web orca-ctl-serve"), "active\nactive")
	d.ok("web", "--uninstall")

	d.ok("serve", "--uninstall")
	u.awaitVerdict(session, wire.Unverifiable)
	want(t, "serving", d.pair("", "ls").Serving, false)
	want(t, "what is left of the service", d.host.Run(t, "find .config/systemd ! -type d"), "")
	session.Host = "local"
	d.wantLive(session)
}
