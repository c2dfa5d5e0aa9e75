//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"time"
)

const (
	// The pause and the status leave no file as new as the index, whose content git would read at every diff.
	makeChanges = `set -e; cd app.worktrees/work; for f in d1/*; do echo more >>$f; done; git commit -qam work
		sleep 1; git status -s; for f in d2/*; do echo more >>$f; done; echo ` + marker + ` >new`
	makeTickets = `cd app/.tickets; for i in $(seq 1000); do printf '%s\n' --- 'status: draft' --- "# Ticket $i" >T-$i.md; done`
)

func workspaces(b *bench) {
	r := b.rig()
	output(r.host.Command(makeRepository))
	inApp := func(args ...string) *exec.Cmd { return r.Command(append(args, "--host", hostName, "--cwd", "app")...) }
	r.ok("run", hostName, "--cwd", "app", "--worktree", "work", "--name", "work", "--", "cat")
	output(r.host.Command(makeChanges))
	output(inApp("ticket", "init"))
	output(r.host.Command(makeTickets))

	r.host.Relay.Delay(roundTrip)
	master := r.master()
	remote := func(script string) *exec.Cmd { return r.ssh(append(master, hostName, script)...) }
	create := func(cmd func() *exec.Cmd) func() time.Duration {
		return func() time.Duration {
			took := timed(cmd(), "")
			output(r.host.Command("cd app; test -f ../app.worktrees/new/d499/f49999 && git worktree remove ../app.worktrees/new && git branch -D new"))
			return took
		}
	}
	took := b.interleave(b.runs/3, rest,
		create(func() *exec.Cmd { return inApp("worktree", "create", "new") }),
		create(func() *exec.Cmd { return remote("git -C app worktree add -q -b new ../app.worktrees/new") }))
	row("`worktree create`, 50,000 files, 50 ms round trip", took[0].median(), peer{"`git worktree add` over a ControlMaster", took[1].median()}, atMostTimes(1.2))

	// The peer, too, has to leave the worktree's own index alone.
	const diff = `cd app.worktrees/work && cp -p "$(git rev-parse --git-path index)" ~/index && export GIT_INDEX_FILE=~/index && git add -N . && git diff --stat -p --merge-base main`
	took = b.interleave(b.runs, rest,
		func() time.Duration { return timed(r.Command("diff", "work"), marker) },
		func() time.Duration { return timed(remote(diff), marker) })
	row("`diff`, 201 of 50,000 files, 50 ms round trip", took[0].median(), peer{"`git add -N` and `git diff` over a ControlMaster", took[1].median()}, atMostTimes(1.2))

	// What a slower link adds is its round trips, apart from the work at both ends.
	const slow = 10 * roundTrip
	list := func(delay time.Duration) func() time.Duration {
		return func() time.Duration {
			r.host.Relay.Delay(delay)
			return timed(inApp("ticket", "ls"), "Ticket 1000")
		}
	}
	took = b.interleave(b.runs/3, slow, list(slow), list(0))
	trips := (took[0].median().value - took[1].median().value) / float64(slow.Milliseconds())
	row(fmt.Sprintf("`ticket ls`, 1,000 tickets (%s with no delay)", took[1].median()), quantity{trips, "round trips"}, peer{}, target{"1", func(ours, _ float64) bool { return ours < 1.5 }})
}
