//go:build unix

package main

import (
	"fmt"
	"time"
)

const (
	// idleWarmup lets the work of starting end.
	idleWarmup = 3 * time.Second
	idleWindow = 10 * time.Second
	// idleSwitches is half of what waking once a second would cost at the least.
	idleSwitches = 5
)

func idle(b *bench) {
	r := b.rig()
	kinds := []string{"terminal", "chat"}
	pids := []int{r.startBoth(hostName, "term", waiting).HolderPID, r.startChat("claude").HolderPID, r.tmuxPID()}
	switches := func() (counts []float64) {
		for _, pid := range pids {
			counts = append(counts, r.number(fmt.Sprintf("awk '/ctxt_switches/ {n += $2} END {print n}' /proc/%d/task/*/status", pid)))
		}
		return counts
	}
	b.pause(idleWarmup)
	before := switches()
	b.pause(idleWindow)
	after := switches()
	woke := func(i int) quantity { return quantity{after[i] - before[i], "switches"} }
	for i, kind := range kinds {
		row("Idle holder of a "+kind+": memory", r.memory(pids[i]), peer{"tmux server", r.memory(pids[2])}, atMost(10, "MB"))
		row(fmt.Sprintf("Idle holder of a %s: polling in %v", kind, idleWindow), woke(i), peer{"tmux server", woke(2)}, atMost(idleSwitches, "switches"))
	}
}
