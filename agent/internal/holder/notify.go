package holder

import (
	"context"
	"log"
	"os"
	"slices"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	noticeVersion = 1
	// notifyTimeout ends a notification command that hangs.
	notifyTimeout = 30 * time.Second
	// maxNotifying bounds the commands that run at once. Past it, a notice is dropped and logged.
	maxNotifying = 16
)

// notifier runs the user's command once for each item. The zero value runs none.
type notifier struct {
	command string
	env     []string
	running chan struct{}
}

// notify runs the command for each item of now that before lacked. Nothing waits for it.
func (n notifier) notify(before, now wire.Session) {
	if n.command == "" {
		return
	}
	host, _ := os.Hostname()
	old := before.Items()
	for _, item := range now.Items() {
		if slices.ContainsFunc(old, func(o wire.Item) bool { return o.ID == item.ID }) {
			continue
		}
		select {
		case n.running <- struct{}{}:
			go func() {
				defer func() { <-n.running }()
				if err := n.run(now.Cwd, wire.Notice{Version: noticeVersion, Host: host, Session: now.ID, Name: now.Name, Item: item}); err != nil {
					log.Print("run the notification command: ", err)
				}
			}()
		default:
			log.Printf("%d notification commands are still running, so none was run for %s", maxNotifying, item.ID)
		}
	}
}

func (n notifier) run(dir string, notice wire.Notice) error {
	line, err := wire.Marshal(notice)
	if err != nil {
		return err
	}
	stdin, feed, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	go func() {
		_, _ = feed.Write(append(line, '\n'))
		feed.Close()
	}()
	cmd := spawn.Shell(context.Background(), n.command)
	cmd.Dir, cmd.Env, cmd.Stdin = dir, n.env, stdin
	return proc.RunWithin(cmd, notifyTimeout, killTimeout)
}
