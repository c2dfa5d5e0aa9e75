//go:build unix

package main

import (
	"bufio"
	"fmt"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

func outage(b *bench) {
	// Each user has a host and a controller, so that each is at another point of its retries when the network returns.
	hosts := b.startHosts(sshhost.Namespace, 2*b.runs)
	users, followers := make([]user, len(hosts)), make([]*piped, len(hosts))
	for i, host := range hosts {
		users[i] = b.user(host)
		users[i].ok("run", host.Name, "--name", "job", "--", "sh", "-c", "mkfifo news; echo started; cat news; exec cat")
		// The follower runs for longer than hangTimeout, and keeps the controller from going idle.
		cmd := users[i].Command("logs", "job", "--follow", "--json")
		followers[i] = &piped{cmd: cmd, out: bufio.NewReader(must(cmd.StdoutPipe()))}
		check(cmd.Start())
		b.atEnd(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
		followers[i].await("started")
	}
	for _, host := range hosts {
		host.Relay.Silence()
		output(host.Command("echo " + marker + " >news"))
	}
	began := time.Now()
	b.meanwhile()
	b.pause(b.outage - time.Since(began))
	work := fmt.Sprintf("Back to `live` after %.0f minutes without a network, ", time.Since(began).Minutes())

	var prompted samples
	for i, host := range hosts[:b.runs] {
		b.pause(10 * rest)
		host.Relay.Heal()
		prompted = append(prompted, b.ps(users[i], 1, longTimeoutArgs...))
	}
	row(work+"from a command", prompted.median(), peer{}, slowest(prompted, time.Second))

	unprompted := make(samples, b.runs)
	b.parallel(b.runs, b.runs, func(i int) {
		follower := followers[b.runs+i]
		defer time.AfterFunc(hangTimeout, func() { _ = follower.cmd.Process.Kill() }).Stop()
		b.pause(time.Duration(i) * time.Second)
		start := time.Now()
		hosts[b.runs+i].Relay.Heal()
		follower.await(marker)
		unprompted[i] = time.Since(start)
	})
	row(work+"unprompted", unprompted.median(), peer{}, slowest(unprompted, 15*time.Second))
}

// slowest is a limit that every sample must keep.
func slowest(s samples, limit time.Duration) target {
	return target{fmt.Sprintf("each ≤ %g s", limit.Seconds()), func(_, _ float64) bool { return s.percentile(100).value <= limit.Seconds()*1000 }}
}
