// Package panel shows every session of every host on one screen, with one
// inbox for all that needs a person.
//
// It is a thin client: hosts own the sessions and their tabs, and the panel
// keeps only drafts and where it was left. No key waits on the network, a frame
// costs what is on screen, and no key decides a request that it was not meant for.
package panel

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"golang.org/x/term"

	"orca-ctl.invalid/orca-ctl/controller/internal/api"
	"orca-ctl.invalid/orca-ctl/controller/internal/inbox"
	"orca-ctl.invalid/orca-ctl/controller/internal/ops"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/loop"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/termview"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// framesPerSecond bounds how long a key waits for its frame.
	framesPerSecond = 120
	// batchDelay lets a burst of updates from many hosts become one frame.
	batchDelay = 30 * time.Millisecond
	// previewDelay is how long the cursor stays on a session before its preview is read.
	previewDelay = 60 * time.Millisecond
	// screenInterval is the least time between two looks at a terminal's screen.
	screenInterval = 250 * time.Millisecond
	// keptPanes chats go on being read after they have left the screen.
	keptPanes = 6
	// saveDelay gathers the changes of a burst of typing into one write.
	saveDelay = 250 * time.Millisecond
	// draftLifetime is how long a draft is kept that nobody touches.
	draftLifetime = 90 * 24 * time.Hour
	// quitTimeout is how long quitting waits for the commands that are on their way.
	quitTimeout = 2 * time.Second
	// dialTimeout bounds a dial that the user asked for, beside the time that its questions take.
	dialTimeout = 30 * time.Second
	// ageInterval keeps ages true to the minute.
	ageInterval = 20 * time.Second
	// wheelLines is how far one notch scrolls.
	wheelLines = 3
)

// Run shows the panel until the user quits, which stops nothing.
func Run(ctx context.Context, c *ops.Client, terminals termview.Options) error {
	keys, err := bind(c.Config)
	if err != nil {
		return err
	}
	// A terminal that is closed must not take the drafts with it.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()
	l := loop.New(ctx)
	m := newModel(l, c, keys)
	m.terminals = terminals
	m.fitTerminal()
	m.watch()
	l.Go(func() { m.store.keep(l, m.Warn) })
	err = l.Run(m, tea.WithFPS(framesPerSecond))
	if l.Close(); l.Stuck() {
		return errors.Join(err, m.store.flush())
	}
	m.saveOnExit()
	if err != nil {
		return err
	}
	return m.err
}

func (m *model) fitTerminal() {
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil {
		m.resize(width, height)
	}
}

// watch sends the hosts' states to the loop. It never waits for the loop, so notifications
// go on while a terminal session or an editor has the screen.
func (m *model) watch() {
	l, ctx := m.Loop, m.Loop.Context()
	received, latest, events := make(chan []api.Host, 1), make(chan fleet, 1), make(chan loop.Outcome, 64)
	post := func(outcome loop.Outcome) {
		select {
		case events <- outcome:
		default:
		}
	}
	notifier := inbox.NewNotifier(m.Client.Config,
		func(sequences string) { post(func() { l.Add(tea.Raw(sequences)) }) },
		func(err error) { post(func() { m.Warn(err.Error()) }) })
	l.Go(func() { notifier.Run(ctx) })

	watcher := m.Client.Quiet()
	watcher.Warn = func(text string) { post(func() { m.Warn(text) }) }
	orchestratorHosts := make(chan []api.Host, 1)
	l.Go(func() { watcher.KeepOrchestrators(ctx, orchestratorHosts) })
	l.Go(func() {
		// The cached state comes first, so that the first frame does not compete with every host's answer.
		if hosts, err := watcher.Hosts(ctx); err == nil {
			replace(received, hosts)
			pause(ctx, batchDelay)
		}
		for hosts, err := range watcher.Watch(ctx) {
			if err != nil {
				l.Tell(func() { m.err = err })
				return
			}
			replace(received, hosts)
		}
	})
	l.Go(func() {
		for ctx.Err() == nil {
			select {
			case hosts := <-received:
				now := gather(hosts)
				replace(latest, now)
				replace(orchestratorHosts, hosts)
				notifier.Tell(now.items)
				pause(ctx, batchDelay)
			case <-ctx.Done():
			}
		}
	})
	l.Go(func() {
		for {
			select {
			case now := <-latest:
				l.Tell(func() { m.setFleet(now) })
			case outcome := <-events:
				l.Tell(outcome)
			case <-ctx.Done():
				return
			}
		}
	})
}

// replace sends on a channel that has room for one value and no other sender, in place of what waits there.
func replace[T any](latest chan T, value T) {
	select {
	case <-latest:
	default:
	}
	latest <- value
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// saveOnExit saves what is left, and prints the drafts that have nowhere to go.
func (m *model) saveOnExit() {
	if err := m.store.flush(); err != nil {
		for id, d := range m.store.unsaved() {
			m.orphanedDrafts[id] = d
		}
	}
	for _, d := range m.orphanedDrafts {
		if words := d.Words(); words != "" {
			fmt.Printf("Not sent to %s, and not kept:\n%s\n", plain.Line(d.For), plain.Text(words))
		}
	}
}

// fleet is a read-only snapshot of all hosts and sessions.
type fleet struct {
	hosts    []api.Host
	sessions []api.Placed
	byID     map[string]api.Placed
	items    []inbox.Item
	// lost are the sessions that can be restored.
	lost   []api.Placed
	limits []wire.Limit
}

func gather(hosts []api.Host) fleet {
	f := fleet{hosts: hosts, sessions: inbox.Sessions(hosts)}
	f.items, f.byID = inbox.Items(f.sessions), make(map[string]api.Placed, len(f.sessions))
	f.limits = morning.LimitsOf(f.sessions)
	sortTabs(f.sessions)
	f.lost = restorable(f.sessions)
	for _, s := range f.sessions {
		f.byID[s.ID] = s
	}
	return f
}
