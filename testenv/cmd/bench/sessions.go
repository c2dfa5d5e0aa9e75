//go:build unix

package main

import (
	"fmt"
	"strconv"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const manySessions = 200

func sessions(b *bench) {
	counts := []int{manySessions, manySessions / 10}
	var started [2]samples
	var sides []func() time.Duration
	hosts := b.startHosts(sshhost.Namespace, len(counts))
	users := []user{b.user(hosts[0]), b.user(hosts[1])}
	for side, u := range users {
		u.ok("ps", hosts[side].Name)
		warm, cold := b.listings(u, counts[side])
		sides = append(sides, warm, cold)
	}
	for i := range manySessions {
		for side, u := range users {
			if every := manySessions / counts[side]; i%every == 0 {
				started[side] = append(started[side], timed(u.Command("run", hosts[side].Name, "--name", fmt.Sprint("job", i), "--", "cat"), "job"))
			}
		}
	}
	total := func(side int) (sum quantity) {
		for _, took := range started[side] {
			sum = quantity{sum.value + took.Seconds()*1000, "ms"}
		}
		return sum
	}
	// memory is that of the controller, the gateway and all holders.
	memory := func(side int) quantity {
		const agents = `for pid in $(pgrep -f '[b]in/orca-agent-'); do cat /proc/$pid/status; done | awk '/^RssAnon/ {n += $2} END {print n}'`
		return megabytes(users[side].controllerMemory() + 1024*must(strconv.ParseFloat(output(hosts[side].Command(agents)), 64)))
	}
	work, tenth := fmt.Sprintf("Ten times the sessions: %%s %d", counts[0]), strconv.Itoa(counts[1])
	row(fmt.Sprintf(work, "starting"), total(0), peer{tenth, total(1)}, tenfold)
	row(fmt.Sprintf(work, "memory at both ends with"), memory(0), peer{tenth, memory(1)}, tenfold)
	took := b.interleave(b.runs/3, rest, sides...)
	row(fmt.Sprintf(work, "`ps`, link up, of"), took[0].median(), peer{tenth, took[2].median()}, tenfold)
	row(fmt.Sprintf(work, "`ps`, cold, of"), took[1].median(), peer{tenth, took[3].median()}, tenfold)
}
