//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	sessionsEach = 5
	// frameGap is longer than a frame, so that no key waits for the one before.
	frameGap = 30 * time.Millisecond
	// clockTicks is the kernel's USER_HZ.
	clockTicks = 100
)

// panel goes on from a fleet whose hosts have one session each, and a user who knows them all.
func (b *bench) panel(hosts []*sshhost.Host, many user) {
	b.parallel(len(hosts), preparing, func(i int) {
		for n := 1; n < sessionsEach; n++ {
			many.ok("run", hosts[i].Name, "--name", fmt.Sprint("job", n), "--", "sh", "-c", waiting)
		}
	})
	few := b.user(hosts[0])
	b.ps(few, sessionsEach, append([]string{hosts[0].Name}, longTimeoutArgs...)...)
	size := fmt.Sprintf("%d hosts and %d sessions", b.hosts, b.hosts*sessionsEach)
	small := fmt.Sprintf("1 host and %d sessions", sessionsEach)

	first := func(u user) func() time.Duration {
		return func() time.Duration { return b.firstScreen(u.Command(), "job4") }
	}
	took := b.interleave(b.runs, 10*rest, first(many), first(few))
	row("Panel: first frame with sessions, "+size, took[0].median(), peer{small, took[1].median()}, atMostTimes(2))

	large, little := b.open(many.Command()), b.open(few.Command())
	large.shows(marker)
	little.shows(marker)
	b.pause(idleWarmup)
	took = b.interleave(4*b.runs, frameGap, large.alternate("j", "k"), little.alternate("j", "k"))
	row("Panel: key to frame, "+size, took[0].median(), peer{small, took[1].median()}, atMostTimes(2))

	b.pause(idleWarmup)
	before := cpuSeconds(large.cmd.Process.Pid)
	b.pause(2 * idleWindow)
	used := (cpuSeconds(large.cmd.Process.Pid) - before) / (2 * idleWindow).Seconds()
	row("Panel: idle, "+size, quantity{100 * used, "% of a core"}, peer{}, atMost(1, "% of a core"))
}

func scroll(b *bench) {
	r := b.rig()
	pager := func(events int) func() time.Duration {
		u := b.user(r.host)
		r.useChatter(u)
		name := fmt.Sprint("n", events)
		u.ok("run", hostName, "--structured", "--name", name, "--prompt", strconv.Itoa(events))
		u.ok("wait", name, "--for", "idle", "--timeout", hangTimeout.String())
		t := b.open(u.Command())
		t.shows(name)
		must(t.pty.WriteString("/" + name + "\r\r"))
		t.shows("to "+hostName+"/"+name, marker)
		b.pause(idleWarmup)
		// Far enough up for the long chat to have read several pages.
		for range events / 500 {
			must(t.pty.WriteString("\x1b[5~"))
			b.pause(frameGap)
			t.drain()
		}
		return t.alternate("\x1b[6~", "\x1b[5~")
	}
	took := b.interleave(4*b.runs, frameGap, pager(100_000), pager(500))
	row("Panel: scroll a chat of 100,000 events", took[0].median(), peer{"one of 500 events", took[1].median()}, atMostTimes(1.2))
}

func (t *terminal) text() string { return strings.Join(t.screen.Text(), "\n") }

// shows reads until the screen has each of texts.
func (t *terminal) shows(texts ...string) {
	for _, text := range texts {
		t.until(func([]byte) bool { return strings.Contains(t.text(), text) })
	}
}

// frame is the time from a key until the screen is another.
func (t *terminal) frame(key string) (took time.Duration) {
	before, start := t.text(), time.Now()
	must(t.pty.WriteString(key))
	t.until(func([]byte) bool {
		took = time.Since(start)
		return t.text() != before
	})
	return took
}

// alternate times two keys that undo each other, from a screen that has caught up.
func (t *terminal) alternate(keys ...string) func() time.Duration {
	turn := 0
	return func() time.Duration {
		t.drain()
		turn++
		return t.frame(keys[(turn-1)%len(keys)])
	}
}

// drain takes the output that is waiting.
func (t *terminal) drain() {
	t.until(func([]byte) bool {
		for {
			if ready, err := unix.Poll([]unix.PollFd{{Fd: int32(t.pty.Fd()), Events: unix.POLLIN}}, 0); !errors.Is(err, unix.EINTR) {
				return must(ready, err) == 0
			}
		}
	})
}

func cpuSeconds(pid int) float64 {
	_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(stat)
	return (must(strconv.ParseFloat(fields[11], 64)) + must(strconv.ParseFloat(fields[12], 64))) / clockTicks
}
