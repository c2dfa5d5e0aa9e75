package inbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	noticeVersion = 1
	// maxNoticeAge is how old an item may be to cause a notification. The ledger keeps it for twice as long.
	maxNoticeAge = 48 * time.Hour
	// commandTimeout ends a command that hangs.
	commandTimeout = 30 * time.Second
	// maxRunning commands run at once, and maxWaiting wait their turn.
	maxRunning = 8
	maxWaiting = 1000
	// maxRemembered bounds the items that have been told of and are gone, of which a host could make up any number.
	maxRemembered = 10_000
)

// Notifier tells the user of each item once. Notifiers with the same state
// folder share a ledger, and the first to enter an item there tells of it.
type Notifier struct {
	settings config.Notify
	ledger   *Ledger
	waiting  chan Item
	// signal writes to the terminal, and is nil without one.
	signal func(string)
	warn   func(error)
}

// NewNotifier makes a notifier, whose commands wait for Run. signal and warn must not block.
func NewNotifier(c *config.Config, signal func(string), warn func(error)) *Notifier {
	return &Notifier{
		settings: c.Notify, waiting: make(chan Item, maxWaiting), signal: signal, warn: warn,
		ledger: NewLedger(filepath.Join(c.Paths.State, "notified.json")),
	}
}

// Tell takes the whole inbox, as often as it changes.
func (n *Notifier) Tell(items []Item) {
	signals := n.signal != nil && (n.settings.Bell || n.settings.OSC.Number() != "")
	if !signals && n.settings.Command == "" {
		return
	}
	items, err := n.ledger.Claim(items)
	if err != nil { // Without a ledger, twice is better than never.
		n.warn(fmt.Errorf("record a notification: %w", err))
	}
	if signals && len(items) > 0 {
		n.signal(n.sequences(items))
	}
	for _, item := range items {
		if n.settings.Command == "" {
			return
		}
		select {
		case n.waiting <- item:
		default:
			n.warn(fmt.Errorf("%d notification commands are waiting, so none is run for %s/%s and those behind it", maxWaiting, item.Host, item.Name))
			return
		}
	}
}

func (n *Notifier) sequences(items []Item) (out string) {
	if n.settings.Bell {
		out = "\a"
	}
	start := map[string]string{"9": "\x1b]9;orca-ctl: ", "777": "\x1b]777;notify;orca-ctl;"}[n.settings.OSC.Number()]
	if start == "" {
		return out
	}
	for _, item := range items[:min(len(items), maxWaiting)] {
		sequence := start + plain.Brief(fmt.Sprintf("%s/%s, %s: %s", item.Host, item.Name, item.Words(), item.Summary), 200) + "\x1b\\"
		if os.Getenv("TMUX") != "" {
			sequence = ansi.TmuxPassthrough(sequence)
		}
		out += sequence
	}
	return out
}

// Run runs the user's command for each item, until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var running errgroup.Group
	running.SetLimit(maxRunning)
	for {
		select {
		case <-ctx.Done():
			_ = running.Wait()
			return
		case item := <-n.waiting:
			running.Go(func() error {
				if err := n.run(ctx, item); err != nil && ctx.Err() == nil {
					n.warn(fmt.Errorf("the [notify] command failed: %w", err))
				}
				return nil
			})
		}
	}
}

func (n *Notifier) run(ctx context.Context, item Item) error {
	notice, err := wire.Marshal(wire.Notice{Version: noticeVersion, Host: item.Host, Session: item.Session, Name: item.Name, Item: item.Item})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	command := spawn.Shell(ctx, n.settings.Command)
	command.Stdin = bytes.NewReader(append(notice, '\n'))
	if err = command.Run(); ctx.Err() != nil {
		return fmt.Errorf("it was ended after %v", commandTimeout)
	}
	return err
}
