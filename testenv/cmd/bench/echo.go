//go:build unix

package main

import "time"

const (
	keysPerRun = 100
	keyGap     = 2 * time.Millisecond
)

// echoTimer returns the function that times one key's echo.
func (t *terminal) echoTimer() func() time.Duration {
	typed := 0
	return func() time.Duration {
		// No escape sequence holds these, and a late echo is not taken for the next.
		typed++
		key := string("&^_|"[typed%4])
		took, _ := t.exchange(key, key)
		return took
	}
}

func echo(b *bench) {
	r := b.rig()
	r.onLoopback(func() {
		r.startBoth(hostName, "term", waiting)
		took := b.interleave(b.runs*keysPerRun, keyGap,
			b.open(r.attach("term")).await(marker).echoTimer(),
			b.open(r.tmuxAttach("term")).await(marker).echoTimer(),
			b.open(r.remote(r.startDtach("term", waiting))).await(dtachClears).echoTimer(),
			b.open(r.remote(waiting)).await(marker).echoTimer())
		row("Key echo", took[0].median(), peer{"ssh with tmux", took[1].median()}, atMostTimes(2))
		row("Key echo", took[0].median(), peer{"ssh with dtach", took[2].median()}, noTarget)
		row("Key echo", took[0].median(), peer{"plain `ssh -t`", took[3].median()}, noTarget)
	})
}
