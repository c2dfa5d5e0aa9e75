//go:build unix

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
)

const (
	eventGap   = time.Second / 5000
	feedEvents = 25_000
	syncDelay  = 10 * time.Millisecond
	// feedWord starts the text of each event that is fed, and its number follows.
	feedWord = "fed#"
)

func slowSync(b *bench) {
	var host *sshhost.Host
	delayed := b.withSlowSyncs(func() { host = must(sshhost.New(b.ctx, sshhost.Options{Kind: sshhost.Namespace, Name: hostName})) })
	b.atEnd(func() { host.Close() })
	r := &rig{bench: b, user: b.user(host), host: host}
	r.useChatter(r.user)
	fifo := filepath.Join(host.HomeOnDisk, "feed")
	output(host.Command("mkfifo feed"))
	r.onLoopback(func() {
		session := r.ok("run", hostName, "--structured", "--name", "chat").Session
		events, plain := b.pipe(r.Command("logs", session.ID, "--follow", "--json")), b.pipe(r.ssh(hostName, "while read again; do cat feed; done"))
		var ours, limit, commits samples
		delayed.Store(0)
		for round := range max(b.runs/5, 1) {
			r.ok("send", session.ID, "feed")
			probed := probeCommits(filepath.Join(host.HomeOnDisk, "probe"))
			ours = append(ours, feed(fifo, round, events)...)
			commits = append(commits, probed()...)
			r.ok("wait", session.ID, "--for", "idle")
			plain.say("")
			limit = append(limit, feed(fifo, round, plain)...)
		}
		verify(delayed.Load() > 0, "no sync was delayed")
		work := fmt.Sprintf("5,000 events a second, each of %d disk syncs slowed by %v: the reader's lag", delayed.Load(), syncDelay)
		row(work, ours.median(), peer{"`ssh cat`, which stores nothing", limit.median()}, noTarget)
		row("The same: its worst lag", ours.percentile(100), peer{"a probe's slowest four syncs in a row", commits.percentile(100)}, atMostTimes(2))
	})
}

// probeCommits writes and syncs a page again and again, with the host's delay, until the returned function is called. That gives the time of
// each four syncs in a row: an event waits for the commit under way and then for its own, and a commit has two.
func probeCommits(path string) (stop func() samples) {
	const syncs = 4
	file := must(os.Create(path))
	var stopped atomic.Bool
	var probe errgroup.Group
	marks := []time.Time{time.Now()}
	probe.Go(func() error {
		defer file.Close()
		for page := make([]byte, 4096); !stopped.Load(); marks = append(marks, time.Now()) {
			_, err := file.WriteAt(page, 0)
			time.Sleep(syncDelay)
			if err = errors.Join(err, file.Sync()); err != nil {
				return err
			}
		}
		return nil
	})
	return func() (took samples) {
		stopped.Store(true)
		check(probe.Wait())
		for i := syncs; i < len(marks); i++ {
			took = append(took, marks[i].Sub(marks[i-syncs]))
		}
		return took
	}
}

// feed writes text deltas into a FIFO on schedule, and gives how long after its due time the reader had each.
// So a provider that is held up counts as lag too.
func feed(fifo string, round int, reader *piped) (lags samples) {
	out := must(os.OpenFile(fifo, os.O_WRONLY, 0))
	start := time.Now()
	var writer errgroup.Group
	writer.Go(func() error {
		defer out.Close()
		const event = `{"type":"stream_event","event":{%s}}` + "\n"
		lines := fmt.Appendf(nil, event, fmt.Sprintf(`"type":"message_start","message":{"id":"m%d"}`, round))
		for i := range feedEvents {
			time.Sleep(time.Until(start.Add(time.Duration(i) * eventGap)))
			lines = fmt.Appendf(lines, event, fmt.Sprintf(`"type":"content_block_delta","delta":{"type":"text_delta","text":"%s%d "}`, feedWord, i))
			if _, err := out.Write(lines); err != nil {
				return err
			}
			lines = lines[:0]
		}
		return nil
	})
	for i := range feedEvents {
		line := reader.await(`"text":"` + feedWord)
		lags = append(lags, time.Since(start)-time.Duration(i)*eventGap)
		verify(strings.Contains(line, fmt.Sprintf(`"%s%d "`, feedWord, i)), "event %d came as %s", i, line)
	}
	check(writer.Wait())
	return lags
}
