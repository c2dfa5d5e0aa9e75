//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

var endedJob = regexp.MustCompile(`/job +exited`)

// thousands measures ten times the fleet. To fit on one machine, its SSH servers run in this process, and
// each host's one session has exited. The gateways are real.
func thousands(b *bench) {
	few, many := b.hosts, 10*b.hosts
	hosts := b.startHosts(sshhost.Embedded, many)
	var names []string
	for _, host := range hosts {
		check(host.JoinCrowd())
		names = append(names, host.Name)
	}
	large, small := b.user(hosts...), b.user(hosts[:few]...)
	run := func(i int) { large.ok("run", names[i], "--name", "job", "--wait", "--", "echo", marker) }
	run(0)
	b.parallel(many-1, preparing, func(i int) {
		shareAgent(hosts[0], hosts[i+1])
		run(i + 1)
	})
	b.listed(small, endedJob, few, slices.Concat(names[:few], longTimeoutArgs)...)

	ps := func(u user, count int) func() time.Duration {
		return func() time.Duration {
			return b.listed(u, endedJob, count, longTimeoutArgs...)
		}
	}
	first := func(u user) func() time.Duration {
		return func() time.Duration { return b.firstScreen(u.Command(), "job") }
	}
	cold := func(u user, count int) samples {
		return b.interleave(b.runs/5, rest, func() time.Duration {
			b.disconnect(u, count)
			return ps(u, count)()
		})[0]
	}
	compare := func(work string, ours, tenth quantity) {
		row(fmt.Sprintf("%d hosts: %s", many, work), ours, peer{fmt.Sprintf("%d hosts", few), tenth}, tenfold)
	}
	b.disconnect(large, many)
	coldFew, coldMany := cold(small, few), cold(large, many)
	compare("`ps`, cold", coldMany.median(), coldFew.median())
	took := b.interleave(b.runs/3, 4*rest, ps(large, many), ps(small, few), first(large), first(small))
	compare("`ps`, links up", took[0].median(), took[1].median())
	compare("the panel's first frame with sessions", took[2].median(), took[3].median())
	compare("controller memory", megabytes(large.controllerMemory()), megabytes(small.controllerMemory()))
}

// shareAgent links one host's agent into another's state folder, which spares the disk a copy.
func shareAgent(from, to *sshhost.Host) {
	const bin = ".local/state/orca-ctl/bin"
	check(os.MkdirAll(filepath.Join(to.HomeOnDisk, bin), 0o700))
	for _, agent := range must(filepath.Glob(filepath.Join(from.HomeOnDisk, bin, "orca-agent-*"))) {
		check(os.Link(agent, filepath.Join(to.HomeOnDisk, bin, filepath.Base(agent))))
	}
}
