//go:build unix

package main

import (
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// firstPassTime is ample for a move to send what it can, and come to wait for the turn.
	firstPassTime = 5 * time.Second
	// movePauseTrips is how many round trips a move's pause may add to a stop and a resume.
	movePauseTrips = 10
)

func move(b *bench) {
	r := b.rig()
	second := must(sshhost.New(b.ctx, sshhost.Options{Name: "gpu2", API: r.api}))
	b.atEnd(func() { second.Close() })
	r.user = b.user(r.host, second)
	output(r.host.Command(makeRepository))
	output(r.host.Command(settle))
	r.ok("run", hostName, "--structured", "--name", "chat", "--cwd", "app", "--permissions", "full", "--prompt", "hello", "--wait")
	r.ok("move", "chat", second.Name)
	r.host.Relay.Delay(roundTrip)
	second.Relay.Delay(roundTrip)

	moves := 0
	took := b.interleave(b.runs/5, time.Second,
		func() time.Duration {
			moves++
			prompt, gate := fmt.Sprintf("edit %d.", moves), modelapi.NewGate()
			r.api.On(prompt, gate, modelapi.Shell(fmt.Sprintf("for f in d1/f1[01]?; do echo %d >>$f; done", moves)), modelapi.Text(marker))
			r.ok("send", "chat", prompt)
			<-gate.Reached()
			defer time.AfterFunc(firstPassTime, gate.Release).Stop()
			r.ok("move", "chat", []string{second.Name, hostName}[moves%2])
			return lastPause(must(r.Events("chat")))
		},
		func() time.Duration {
			return timed(r.Command("stop", "chat"), "") + timed(r.Command("resume", "chat"), "")
		})
	row("The pause of a `move`, 20 of 50,000 files edited, 50 ms to each host", took[0].median(), peer{"`stop` and `resume`", took[1].median()},
		atMostTimesPlus(1, float64((movePauseTrips*roundTrip).Milliseconds())))
}

// lastPause is the time from the end of the last turn until the session took prompts on its new host. The hosts share a clock.
func lastPause(events []wire.Event) time.Duration {
	var ended, arrived time.Time
	for _, event := range events {
		switch {
		case event.Kind == wire.KindTurn && event.State == wire.StateCompleted:
			ended = event.Time
		case event.Kind == wire.KindStatus && strings.HasPrefix(event.Text, "Moved from"):
			arrived = event.Time
		}
	}
	verify(arrived.After(ended), "the journal has no move after its last turn")
	return arrived.Sub(ended)
}
