//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"orca-ctl.invalid/orca-ctl/controller/orca"
	"orca-ctl.invalid/orca-ctl/testenv/sshhost"
	"orca-ctl.invalid/orca-ctl/testenv/standin"
	"orca-ctl.invalid/orca-ctl/wire"
)

// A Soak has one controller follow many streaming sessions of one host, over a
// link that is cut again and again. Words are of such a size that the journals
// reach their cap within a quarter of the time.
type Soak struct {
	Sessions int
	// Pause is the time between a session's words, and Reconnect that between cuts.
	Pause, Reconnect time.Duration
	Duration         time.Duration
	Samples          int
}

type soak struct {
	Soak
	*world
	host    *host
	user    *user
	streams []*stream
}

// A stream is one session, and how far its reader is.
type stream struct {
	address             string
	order               standin.Order
	events, words, gaps atomic.Int64
}

// Run writes a line for each sample. It fails if a reader misses an event, a figure does not level off, or a process stays.
func (config Soak) Run(ctx context.Context, programs Programs, out io.Writer) error {
	samples, err := config.measure(ctx, programs, out)
	if err != nil {
		return err
	}
	return checkGrowth(samples, out)
}

func (config Soak) measure(ctx context.Context, programs Programs, out io.Writer) (samples []sample, err error) {
	w, err := newWorld(ctx, programs, false, 1, sshhost.Options{Name: "north", Disk: diskFolder})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, w.close()) }()
	s := &soak{Soak: config, world: w, host: w.hosts[0], user: w.users[0]}
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	all, running := errgroup.WithContext(ctx)
	for _, stream := range s.streams {
		all.Go(func() error { return s.follow(running, stream) })
	}
	all.Go(func() (err error) {
		if samples, err = s.watch(running, out); err != nil {
			return err
		}
		return s.stop(running)
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	s.user.signal(unix.SIGTERM)
	if !until(ctx, defaultTimeout, func() bool { return len(s.host.table().ownProcesses()) == 0 }) {
		return nil, fmt.Errorf("left on the host: %v", s.host.table().ownProcesses())
	}
	return samples, nil
}

func (s *soak) start(ctx context.Context) error {
	filler := journalCap / max(1, int(s.Duration/4/s.Pause))
	for n := range s.Sessions {
		name := fmt.Sprint(sessionPrefix, n+1)
		order := standin.Order{ID: fmt.Sprint("p", n+1), Act: standin.Say, Words: math.MaxInt32, Pause: s.Pause, Filler: filler}
		_, err := s.user.client.Start(ctx, "", orca.Spec{Host: s.host.Name, Name: name, Provider: "claude", Route: wire.Structured, Prompt: order.String()})
		if err != nil {
			return err
		}
		s.streams = append(s.streams, &stream{address: s.host.Name + "/" + name, order: order})
	}
	return nil
}

// follow checks that every event and word arrives in order, until the session is stopped. Only a gap event may replace
// some.
func (s *soak) follow(ctx context.Context, stream *stream) error {
	afterGap := false
	for event, err := range s.user.client.Follow(ctx, stream.address, "") {
		if err != nil {
			return fmt.Errorf("follow %s: %w", stream.address, err)
		}
		last := stream.events.Swap(int64(event.Seq))
		switch {
		case event.Kind == wire.KindGap && int64(event.Seq) > last:
			afterGap = true
			stream.gaps.Add(1)
		case int64(event.Seq) != last+1:
			return fmt.Errorf("%s gave event %d after %d", stream.address, event.Seq, last)
		}
		for word := range strings.FieldsSeq(event.Text) {
			var n int64
			if word == "-" || event.Kind != wire.KindText {
				continue
			}
			if _, err := fmt.Sscanf(word, stream.order.ID+".%d", &n); err != nil || n != stream.words.Load()+1 && !afterGap {
				return fmt.Errorf("%s gave the word %s after number %d", stream.address, word, stream.words.Load())
			}
			stream.words.Store(n)
			afterGap = false
		}
	}
	return nil
}

// watch cuts the link again and again, and samples at times when every reader is back.
func (s *soak) watch(ctx context.Context, out io.Writer) (samples []sample, err error) {
	fmt.Fprintln(out, "seconds\tcuts\tevents\tgaps\t"+strings.Join(figures[:], "\t"))
	for began, cuts := time.Now(), 1; len(samples) < s.Samples; cuts++ {
		next := time.Now().Add(s.Reconnect)
		s.host.Relay.Cut()
		s.host.Relay.Heal()
		var events, gaps int64
		for _, stream := range s.streams {
			events, gaps = events+stream.events.Load(), gaps+stream.gaps.Load()
		}
		if err := s.awaitReaders(ctx); err != nil {
			return nil, err
		}
		if sleep(ctx, time.Until(next)); time.Since(began) < s.Duration*time.Duration(len(samples)+1)/time.Duration(s.Samples) {
			continue
		}
		taken, err := s.sample(ctx)
		if err != nil {
			return nil, err
		}
		samples = append(samples, taken)
		fmt.Fprintf(out, "%.0f\t%d\t%d\t%d\t%s\n", time.Since(began).Seconds(), cuts, events, gaps, strings.ReplaceAll(strings.Trim(fmt.Sprint(taken), "[]"), " ", "\t"))
	}
	return samples, nil
}

// awaitReaders returns once there is a link, and each reader has received more words.
func (s *soak) awaitReaders(ctx context.Context) error {
	linked := until(ctx, defaultTimeout, func() bool {
		_, err := s.user.client.Session(ctx, s.streams[0].address)
		return err == nil
	})
	had := map[*stream]int64{}
	for _, stream := range s.streams {
		had[stream] = stream.words.Load()
	}
	if !linked || !until(ctx, defaultTimeout, func() bool {
		return !slices.ContainsFunc(s.streams, func(stream *stream) bool { return stream.words.Load() == had[stream] })
	}) {
		return errors.New("not every reader came back after a cut")
	}
	return nil
}

// stop ends the sessions, and checks that a late reader gets a gap event for what has been trimmed.
func (s *soak) stop(ctx context.Context) error {
	for _, early := range s.streams {
		if _, err := s.user.client.Stop(ctx, early.address); err != nil {
			return err
		}
		late := &stream{address: early.address, order: early.order}
		if err := s.follow(ctx, late); err != nil {
			return err
		}
		if late.words.Load()*int64(late.order.Filler) > journalCap && late.gaps.Load() == 0 {
			return fmt.Errorf("%s has said more than its journal holds, and shows no gap", late.address)
		}
	}
	return nil
}
