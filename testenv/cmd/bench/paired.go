//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
)

const (
	watchers = 50
	// replayed is the length of the chat that is replayed.
	replayed = 200_000
	// A model's reply comes in this many pieces, this far apart.
	replyPieces, pieceGap = 100, 5 * time.Millisecond
)

// serve runs `orca-ctl serve` on the host, as its user after a login.
func (r *rig) serve() {
	check(os.WriteFile(filepath.Join(r.host.HomeOnDisk, "orca-ctl"), must(os.ReadFile(r.program)), 0o755))
	cmd := r.host.Command(". ./.profile; exec ./orca-ctl serve")
	server := &piped{cmd: cmd, out: bufio.NewReader(must(cmd.StdoutPipe()))}
	check(cmd.Start())
	go func() { _ = cmd.Wait() }() // It ends with the host.
	server.await("Serving")
}

// device joins the host under the name that it has over SSH.
func (r *rig) device(scope string) user {
	var offer struct{ Result struct{ Code string } }
	check(json.Unmarshal(must(r.host.Command("./orca-ctl pair offer --json --scope "+scope).Output()), &offer))
	u := r.bench.user()
	u.ok("pair", "join", offer.Result.Code, "--name", hostName)
	return u
}

func paired(b *bench) {
	r := b.rig()
	r.serve()
	scripted := *r
	scripted.user = b.user(r.host)
	r.useChatter(scripted.user)
	r.onLoopback(func() {
		defer scripted.ok("shutdown")
		r.ok("run", hostName, "--name", "term", "--", "sh", "-c", waiting)
		scripted.fill("long", replayed)
		r.besideSSH(r.device("control"))

		var devices []user
		for range watchers {
			devices = append(devices, r.device("watch"))
		}
		r.watchedTurns(devices)
	})
}

// besideSSH compares a device with a user who reaches the same sessions through sshd.
func (r *rig) besideSSH(device user) {
	compare := func(work string, rounds int, gap time.Duration, side func(u user) func() time.Duration) {
		took := r.interleave(rounds, gap, side(device), side(r.user))
		row(work+", direct pairing", took[0].median(), peer{"the same over sshd", took[1].median()}, atMostTimes(1.2))
	}
	attach := func(u user) *exec.Cmd { return u.Command("attach", hostName+"/term") }
	compare("Attach to a terminal, cold", r.runs, rest, func(u user) func() time.Duration {
		return func() time.Duration {
			u.ok("shutdown")
			r.pause(rest)
			return r.firstScreen(attach(u), marker)
		}
	})
	compare("Attach to a terminal, link up", r.runs, rest, func(u user) func() time.Duration {
		return func() time.Duration { return r.firstScreen(attach(u), marker) }
	})
	compare("Replay of 200,000 events", r.runs/3, rest, func(u user) func() time.Duration {
		replay, _ := u.replayer(hostName+"/long", replayed)
		return replay
	})
	terminals := 0
	compare("Key echo", r.runs*keysPerRun, keyGap, func(u user) func() time.Duration {
		terminals++
		name := fmt.Sprint("echo", terminals)
		r.ok("run", hostName, "--name", name, "--", "sh", "-c", waiting)
		return r.open(u.Command("attach", hostName+"/"+name)).await(marker).echoTimer()
	})
}

// watchedTurns compares the turns of two like chats, one of which every device follows.
func (r *rig) watchedTurns(devices []user) {
	r.api.Otherwise(func(string) (steps []modelapi.Step) {
		for range replyPieces {
			steps = append(steps, modelapi.Text("some words "), modelapi.Pause(pieceGap))
		}
		return append(steps, modelapi.Text(marker))
	})
	for _, name := range []string{"watched", "alone"} {
		r.ok("run", hostName, "--structured", "--name", name, "--prompt", "hello", "--wait")
	}
	var followers []*piped
	for _, device := range devices {
		// Watchers have machines of their own, so here they and their controllers get only the time that is spare.
		device.ok("shutdown")
		cmd := device.tool("nice", "-n", "19", device.Program, "logs", hostName+"/watched", "--follow", "--json")
		follower := &piped{cmd: cmd, out: bufio.NewReader(must(cmd.StdoutPipe()))}
		check(cmd.Start())
		r.atEnd(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		follower.await(marker)
		followers = append(followers, follower)
		// A controller is a session of its own, and between sessions Linux goes by this value, where it has one.
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/autogroup", device.controllerPID()), []byte("19"), 0)
	}
	check(followers[0].cmd.Process.Signal(syscall.SIGSTOP))
	turns := 0
	turn := func(name string, readers []*piped) func() time.Duration {
		return func() time.Duration {
			turns++
			start := time.Now()
			said := r.ok("send", name, fmt.Sprintf("prompt %d.", turns), "--wait").Text
			took := time.Since(start)
			verify(strings.HasSuffix(said, marker), "the turn said %q", said)
			for _, reader := range readers {
				reader.await(marker)
			}
			return took
		}
	}
	took := r.interleave(r.runs, rest, turn("watched", followers[1:]), turn("alone", nil))
	row(fmt.Sprintf("A turn of claude with %d paired watchers, one of them stalled", watchers), took[0].median(), peer{"with none", took[1].median()}, atMostTimes(1.1))
}
