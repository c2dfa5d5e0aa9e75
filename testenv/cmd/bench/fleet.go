//go:build unix

package main

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	// fanOut is how many ssh run at once, as parallel-ssh does by default.
	fanOut = 32
	// preparing is how many hosts are set up at once.
	preparing = 4
)

func (b *bench) parallel(count, limit int, f func(i int)) {
	var jobs errgroup.Group
	jobs.SetLimit(limit)
	for i := range count {
		jobs.Go(func() error {
			return attempt(func() {
				b.pause(0)
				f(i)
			})
		})
	}
	check(jobs.Wait())
}

func fleet(b *bench) {
	hosts := b.startHosts(sshhost.Namespace, b.hosts)
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	u := b.user(hosts...)
	b.parallel(b.hosts, preparing, func(i int) { u.startBoth(names[i], "job", waiting) })

	few, many := b.hosts/10, b.hosts
	small := b.user(hosts[:few]...)
	b.ps(small, few, slices.Concat(names[:few], longTimeoutArgs)...)
	warm, cold := b.listings(u, many)
	warmFew, coldFew := b.listings(small, few)
	ssh := func() time.Duration {
		start := time.Now()
		b.parallel(b.hosts, fanOut, func(i int) { timed(u.ssh(names[i], "tmux ls"), "job: 1 windows") })
		return time.Since(start)
	}
	took := b.interleave(b.runs/5, 4*rest, warm, cold, ssh, warmFew, coldFew)
	other := peer{"parallel `ssh tmux ls`", took[2].median()}
	row(fmt.Sprintf("`ps` of %d hosts, links up", b.hosts), took[0].median(), other, atMostTimes(0.1))
	row(fmt.Sprintf("`ps` of %d hosts, cold", b.hosts), took[1].median(), other, atMostTimes(0.5))
	tenth := fmt.Sprintf("%d hosts", few)
	row("Ten times the hosts: `ps`, links up", took[0].median(), peer{tenth, took[3].median()}, tenfold)
	row("Ten times the hosts: `ps`, cold", took[1].median(), peer{tenth, took[4].median()}, tenfold)
	small.ok("shutdown")

	silent := hosts[b.hosts-b.hosts/10:]
	partial := b.interleave(b.runs/5, 4*rest, func() time.Duration {
		for _, host := range silent {
			host.Relay.Silence()
		}
		took := b.ps(u, b.hosts-len(silent))
		for _, host := range silent {
			host.Relay.Cut()
			host.Relay.Heal()
		}
		u.ok(append([]string{"ps"}, longTimeoutArgs...)...) // The controller learns of the cut,
		warm()                                              // and has all its links again.
		return took
	})
	row(fmt.Sprintf("`ps` with %d of them silent, until the other %d are shown", len(silent), b.hosts-len(silent)),
		partial[0].median(), peer{"none silent", took[0].median()}, atMostTimesPlus(2, 100))
	u.ok("shutdown")

	some := (few + many) / 2
	memory := map[int]float64{}
	for _, count := range []int{few, some, many} {
		u := b.user(hosts[:count]...)
		b.ps(u, count, append(names[:count:count], longTimeoutArgs...)...)
		memory[count] = u.controllerMemory()
		u.ok("shutdown")
	}
	each := func(from, to int) quantity { return megabytes((memory[to] - memory[from]) / float64(to-from)) }
	row("Ten times the hosts: controller memory", megabytes(memory[many]), peer{tenth, megabytes(memory[few])}, tenfold)
	row(fmt.Sprintf("Controller memory for each of %d hosts", many), each(0, many), peer{}, atMost(1, "MB"))
	row(fmt.Sprintf("Controller memory for each host added from %d to %d", some, many), each(some, many),
		peer{fmt.Sprintf("from %d to %d", few, some), each(few, some)}, atMostTimes(1.5))

	warm()
	b.panel(hosts, u)
	b.reports(hosts, u)
}

var (
	liveJob         = regexp.MustCompile(`/job\d* +live`)
	longTimeoutArgs = []string{"--timeout", hangTimeout.String()}
	// tenfold is what ten times the work may cost.
	tenfold = atMostTimes(11)
)

// listings time `ps` with the links up, and with no controller running.
func (b *bench) listings(u user, live int) (warm, cold func() time.Duration) {
	warm = func() time.Duration { return b.ps(u, live, longTimeoutArgs...) }
	return warm, func() time.Duration {
		b.disconnect(u, live)
		return warm()
	}
}

// disconnect ends a controller, and lets its hosts end their side of the links.
func (b *bench) disconnect(u user, hosts int) {
	u.ok("shutdown")
	b.pause(rest + time.Duration(hosts)*5*time.Millisecond)
}

// ps is the time until a terminal shows that many live sessions.
func (b *bench) ps(u user, live int, args ...string) time.Duration {
	return b.listed(u, liveJob, live, args...)
}

// listed is the time until `ps` has shown that many sessions which fit a pattern.
func (b *bench) listed(u user, pattern *regexp.Regexp, count int, args ...string) time.Duration {
	t := b.open(u.Command(append([]string{"ps"}, args...)...))
	defer t.close()
	var took time.Duration
	t.until(func(output []byte) bool {
		took = time.Since(t.started)
		return bytes.Count(output, []byte("/job")) >= count && len(pattern.FindAllString(ansi.Strip(string(output)), -1)) >= count
	})
	return took
}
