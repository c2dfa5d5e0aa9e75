//go:build unix

package main

import (
	"os"
	"path/filepath"
	"slices"
	"time"
)

const roundTrip = 50 * time.Millisecond

func attach(b *bench) {
	r := b.rig()
	r.startBoth(hostName, "term", waiting)
	r.startChat("claude")
	ours := func(name string, before func()) func() time.Duration {
		return func() time.Duration {
			before()
			return b.firstScreen(r.attach(name), marker)
		}
	}
	tmux := func(options ...string) func() time.Duration {
		return func() time.Duration { return b.firstScreen(r.tmuxAttach("term", options...), marker) }
	}

	dtach := r.startDtach("term", waiting)
	linkUp := func(network string, gap time.Duration, goal target) {
		master := r.master()
		took := b.interleave(b.runs, gap, ours("term", func() {}), ours("claude", func() {}), tmux(master...),
			func() time.Duration { return b.firstScreen(r.remote(dtach, master...), "\f") },
			func() time.Duration { return b.firstScreen(r.remote("echo "+marker, master...), marker) })
		other, work := peer{"`ssh -t tmux attach` over a ControlMaster", took[2].median()}, "Attach to a terminal, link up, "+network
		row(work, took[0].median(), other, goal)
		row(work, took[0].median(), peer{"the same with dtach", took[3].median()}, noTarget)
		row(work, took[0].median(), peer{"plain `ssh -t echo` over it", took[4].median()}, noTarget)
		row("Attach to a chat, link up, "+network, took[1].median(), other, goal)
	}

	r.host.Relay.Delay(roundTrip)
	linkUp("50 ms round trip", 3*roundTrip, atMostTimes(0.55))
	r.host.Relay.Heal()
	r.ok("shutdown")
	r.onLoopback(func() { linkUp("loopback", rest, atMostTimes(1.5)) })

	agent := func() string {
		found := must(filepath.Glob(filepath.Join(r.host.HomeOnDisk, ".local/state/orca-ctl/bin/orca-agent-*")))
		verify(len(found) == 1, "the host has the agents %q, not one", found)
		return found[0]
	}
	disconnect := func() {
		r.ok("shutdown")
		b.pause(rest)
	}
	forget := func() {
		disconnect()
		check(os.Remove(agent()))
	}
	r.onLoopback(func() {
		cold := b.interleave(b.runs, rest, ours("term", disconnect), ours("claude", disconnect), ours("term", forget), tmux())
		other := peer{"cold `ssh -t tmux attach`", cold[3].median()}
		row("Attach to a terminal, cold, loopback", cold[0].median(), other, atMostTimes(0.5))
		row("Attach to a chat, cold, loopback", cold[1].median(), other, atMostTimes(0.5))
		row("First contact with upload, loopback", cold[2].median(), other, atMostTimes(3))

		const traffic = `awk '$1 == "lo:" {print $2}' /proc/net/dev`
		var counts []float64
		for range 5 {
			before := r.number(traffic)
			ours("term", forget)()
			counts = append(counts, r.number(traffic)-before)
		}
		slices.Sort(counts)
		row("Agent as uploaded: all traffic of a first contact", megabytes(counts[len(counts)/2]), peer{}, atMost(3.5, "MB"))
		row("Agent binary", megabytes(float64(must(os.Stat(agent())).Size())), peer{}, atMost(8, "MB"))
	})
}
