package changes

import (
	"context"
	"errors"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
)

// Args are the agent's arguments with which it runs Main.
func Args(folder registry.Folder, turn Turn) []string {
	return []string{"changes", string(folder), strconv.FormatUint(turn.Seq, 10), turn.Time.Format(time.RFC3339Nano)}
}

// Main is the `changes` command, which stores a session's next snapshot. It is a process of
// its own because a holder reaps all its children, and so could not learn how a git has exited.
func Main(folder registry.Folder, seq, ended string) error {
	// git's scratch files are removed also when the session is stopped meanwhile.
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	number, numberErr := strconv.ParseUint(seq, 10, 64)
	at, timeErr := time.Parse(time.RFC3339Nano, ended)
	record, recordErr := folder.Read()
	last, loadErr := Load(folder.Changes())
	if err := errors.Join(numberErr, timeErr, recordErr, loadErr); err != nil {
		return err
	}
	in, err := git.OnPath(Worktree(&record.Session))
	if err != nil {
		return err
	}
	next, err := last.Next(ctx, in, record, Turn{Seq: number, Time: at})
	if err != nil {
		return err
	}
	return registry.Store(folder.Changes(), next)
}
