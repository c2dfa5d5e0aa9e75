//go:build unix

package main

import (
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	manyEvents = 1_000_000
	// slowLink is 10 Mbit/s, in bytes.
	slowLink = 1_250_000
	// rampUp is how long a transfer gets to fill that link.
	rampUp = time.Second
)

//go:embed chatter.sh
var chatter []byte

// useChatter makes the script a user's Claude Code.
func (r *rig) useChatter(u user) {
	check(os.WriteFile(filepath.Join(r.host.HomeOnDisk, "chatter"), chatter, 0o755))
	config := fmt.Sprintf("[providers.claude]\npath = %q\n", r.host.Home+"/chatter")
	check(os.WriteFile(filepath.Join(u.State, "config.toml"), []byte(config), 0o600))
}

// fill starts a chat with that many events, and says how long they took to record.
func (r *rig) fill(name string, events uint64) (wire.Session, time.Duration) {
	session := r.ok("run", hostName, "--structured", "--name", name).Session
	start := time.Now()
	r.ok("send", session.ID, strconv.FormatUint(events, 10))
	r.ok("wait", session.ID, "--for", "idle", "--timeout", hangTimeout.String())
	took := time.Since(start)
	last := must(r.Events(session.ID, "--tail", "1"))
	verify(len(last) == 1 && last[0].Seq >= events, "the journal of %d events ends with %+v", events, last)
	return session, took
}

// A byteCounter counts what is written to it.
type byteCounter struct{ atomic.Int64 }

func (t *byteCounter) Write(p []byte) (int, error) {
	t.Add(int64(len(p)))
	return len(p), nil
}

// replayer returns the function that times a whole replay of a chat, and what that prints.
func (u user) replayer(name string, events int) (replay func() time.Duration, lines []byte) {
	lines = must(u.Command("logs", name, "--json").Output())
	verify(bytes.Count(lines, []byte("\n")) >= events, "the replay of %s has fewer than %d events", name, events)
	size := len(lines)
	return func() time.Duration { return timeOutput(u.Command("logs", name, "--json"), size) }, lines
}

// timeOutput times a command that must print that many bytes into a pipe.
func timeOutput(cmd *exec.Cmd, size int) time.Duration {
	var got byteCounter
	cmd.Stdout = &got
	start := time.Now()
	check(cmd.Run())
	verify(got.Load() == int64(size), "%s printed %d bytes, not %d", cmd, got.Load(), size)
	return time.Since(start)
}

func journal(b *bench) {
	r := b.rig()
	r.useChatter(r.user)
	open := func(name string) func() time.Duration {
		return func() time.Duration { return b.firstScreen(r.attach(name), marker) }
	}
	r.onLoopback(func() {
		record := func(events uint64) func() time.Duration {
			return func() time.Duration {
				session, took := r.fill("passing", events)
				r.ok("stop", session.ID)
				r.ok("rm", session.ID)
				return took
			}
		}
		took := b.interleave(b.runs/5, rest, record(manyEvents/10), record(manyEvents/100))
		row("Ten times the events: recording 100,000", took[0].median(), peer{"10,000", took[1].median()}, tenfold)
		few, _ := r.fill("medium", manyEvents/10)
		less := r.memory(few.HolderPID)
		many, once := r.fill("long", manyEvents)
		row("Ten times the events: recording 1,000,000, once", samples{once}.percentile(50), peer{"100,000", took[0].median()}, tenfold)
		row("Holder memory after 100,000 events", less, peer{}, atMost(20, "MB"))
		row("Ten times the events: holder memory after 1,000,000", r.memory(many.HolderPID), peer{"100,000", less}, tenfold)

		r.fill("short", 100)
		took = b.interleave(b.runs, rest, open("long"), open("short"))
		row("Open a chat of 1,000,000 events", took[0].median(), peer{"one of 100 events", took[1].median()}, atMostTimes(1.2))

		long, lines := r.replayer("long", manyEvents)
		medium, _ := r.replayer("medium", manyEvents/10)
		check(os.WriteFile(filepath.Join(r.host.HomeOnDisk, "lines"), lines, 0o644))
		master, size := r.master(), len(lines)
		took = b.interleave(b.runs/3, rest, long, medium, func() time.Duration { return timeOutput(r.ssh(append(master, hostName, "cat lines")...), size) })
		row(fmt.Sprintf("Replay of 1,000,000 events, %s", megabytes(float64(size))), took[0].median(), peer{"`ssh cat` over a ControlMaster", took[2].median()}, atMostTimes(2))
		row("Ten times the events: replaying 1,000,000", took[0].median(), peer{"100,000", took[1].median()}, tenfold)

		for _, other := range []string{"medium", "short"} {
			r.ok("stop", other)
			r.ok("rm", other)
		}
		r.search(many, master)
	})
	r.echoUnderLoad()
}

// echoUnderLoad types over a slow link that a replay of the long chat is filling.
func (r *rig) echoUnderLoad() {
	r.startBoth(hostName, "term", waiting)
	master := r.master()
	ours, tmux := r.open(r.attach("term")).await(marker).echoTimer(), r.open(r.tmuxAttach("term", master...)).await(marker).echoTimer()
	r.host.Relay.Delay(roundTrip)
	r.host.Relay.Limit(slowLink)

	// beside types some keys while a command's output comes, and says how much of the link that had.
	beside := func(cmd *exec.Cmd, key func() time.Duration, keys int) (took samples, share string) {
		var got byteCounter
		printed := must(cmd.StdoutPipe())
		check(cmd.Start())
		defer r.supervise(cmd, printed.Close)()
		go func() { _, _ = io.Copy(&got, printed) }()
		r.pause(rampUp)
		before, start := got.Load(), time.Now()
		took = r.interleave(keys, keyGap, key)[0]
		verify(got.Load() > before, "%s printed nothing meanwhile", cmd)
		return took, fmt.Sprintf("%.0f%% of the link", 100*float64(got.Load()-before)/time.Since(start).Seconds()/slowLink)
	}
	const keysEach = 25
	var idle, busy samples
	var share string
	for range max(r.runs/3, 1) {
		r.pause(rampUp)
		idle = append(idle, r.interleave(keysEach, keyGap, ours)[0]...)
		var took samples
		took, share = beside(r.Command("logs", "long", "--json"), ours, keysEach)
		busy = append(busy, took...)
	}
	work := "Key echo during a replay that has " + share + ", 10 Mbit/s and 50 ms round trip"
	row(work, busy.median(), peer{"the idle link", idle.median()}, atMostTimes(2))
	took, share := beside(r.ssh(append(master, hostName, "cat lines")...), tmux, 3)
	row(work, busy.median(), peer{"ssh with tmux, and `cat` over the same ControlMaster (" + share + ")", took.median()}, noTarget)
}
