// Package racecheck runs a race's check in a session's folder, and stores its result.
//
// A check is due while the session is between turns and its stored result is not for the last of them. That follows from
// two files, so whoever finds a check due may start it, and one that a crash cut short is simply due again.
// A lock lets one run at a time.
package racecheck

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/lockfile"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxOutput is how much of the end of a check's output is kept.
	maxOutput = 64 << 10
	// pollInterval is how often a running check looks whether a new turn has outdated it.
	pollInterval = 200 * time.Millisecond
	// killTimeout is how long a check's processes have after SIGTERM, and again after SIGKILL.
	killTimeout = 2 * time.Second
	// outputTimeout is how long output is read after the shell has exited. A background process may keep it open.
	outputTimeout = 500 * time.Millisecond

	// These exit codes are those of timeout(1) and the shells.
	exitTimedOut   = 124
	exitNotStarted = 126
	exitSignalled  = 128
)

var errOutdated = errors.New("the check is outdated")

// stored is the content of a session's check.json.
type stored struct {
	registry.Versioned
	// Turn is registry.Turns.LastEnd as of the check.
	Turn   uint64           `json:"turn"`
	Result wire.CheckResult `json:"result"`
}

// Wanted reports whether the session has a check, and a last turn to run it on.
func Wanted(record *registry.Record) bool {
	race := record.Session.Race
	return race != nil && race.Check != "" && record.Turns.LastEnd > 0 && !record.Session.InTurn
}

// Result returns the result for the session's last turn, or nil.
func Result(folder registry.Folder, record *registry.Record) (*wire.CheckResult, error) {
	var last stored
	switch err := registry.Load(folder.Check(), &last); {
	case wire.CodeOf(err) == wire.CodeNewerFormat:
		return nil, err
	case err != nil || !Wanted(record) || last.Turn != record.Turns.LastEnd:
		return nil, nil
	}
	return &last.Result, nil
}

// Due reports whether the check has yet to run on the session's last turn, and can.
func Due(folder registry.Folder, record *registry.Record) bool {
	if !Wanted(record) {
		return false
	}
	result, err := Result(folder, record)
	_, gone := os.Stat(record.Session.Cwd)
	return result == nil && err == nil && gone == nil
}

// Running reports whether a process has the session's check in hand.
func Running(folder registry.Folder) bool { return lockfile.Held(folder.CheckLock()) }

// Command prepares the process that runs Main. env is the session's environment.
func Command(agent string, folder registry.Folder, env []string) *spawn.Cmd {
	cmd := spawn.Command(context.Background(), agent, "check", string(folder))
	cmd.Env = env
	return cmd
}

// Main is the `check` command, which runs the check if that is due. It is a process of its own because a holder reaps all
// its children, and so that a check outlasts a holder or a gateway. mask hides the session's secrets in the output.
func Main(folder registry.Folder, mask func(text string, env, given []string) string) error {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	lock, err := lockfile.Take(folder.CheckLock())
	if err != nil {
		return err
	}
	defer lock.Close()
	record, err := folder.Read()
	if err != nil || !Due(folder, record) {
		return err
	}
	proc.AdoptOrphans()
	result, finished := run(ctx, folder, record)
	if !finished {
		return nil
	}
	result.Output = plain.Text(mask(result.Output, os.Environ(), record.Session.Env))
	return registry.Store(folder.Check(), &stored{Turn: record.Turns.LastEnd, Result: result})
}

// run runs the check, and ends all that it has started. It has no result if ctx ends or the check becomes outdated.
func run(ctx context.Context, folder registry.Folder, record *registry.Record) (result wire.CheckResult, finished bool) {
	family := proc.Family{Adopted: true, Mark: "ORCA_CTL_CHECK=" + folder.ID()}
	family.End(killTimeout) // An earlier check that was killed may have left processes.

	timeout := wire.DefaultCheckTimeout
	if seconds := record.Session.Race.CheckSeconds; seconds > 0 {
		timeout = time.Duration(seconds) * time.Second
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	output := lines.Tail{Size: maxOutput}
	cmd := spawn.Shell(context.Background(), record.Session.Race.Check)
	cmd.Dir, cmd.Env = record.Session.Cwd, environ.Set(os.Environ(), family.Mark, "PWD="+record.Session.Cwd)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, outputTimeout
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return wire.CheckResult{ExitCode: exitNotStarted, Output: err.Error()}, true
	}
	family.Root, _ = proc.Identify(cmd.Process.Pid)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome.
		close(exited)
	}()
	err := await(ctx, exited, folder, record)
	result.Seconds = time.Since(began).Round(time.Millisecond).Seconds()
	if err != nil {
		family.End(killTimeout)
		_ = cmd.Kill() // On Windows this is what ends its descendants.
	}
	<-exited
	family.End(killTimeout)

	result.Output, result.ExitCode = strings.ToValidUTF8(output.String(), "\uFFFD"), cmd.ProcessState.ExitCode()
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result.ExitCode = exitSignalled + int(status.Signal())
	}
	if result.TimedOut = errors.Is(err, context.DeadlineExceeded); result.TimedOut {
		result.ExitCode = exitTimedOut
		return result, true
	}
	// Stopping the session signals this process and the check together, and that is no failure of the check.
	if result.ExitCode != 0 {
		select {
		case <-ctx.Done():
		case <-time.After(pollInterval):
		}
	}
	return result, err == nil && !errors.Is(ctx.Err(), context.Canceled)
}

// await waits for the check's shell to exit, or for a reason to end it.
func await(ctx context.Context, exited <-chan struct{}, folder registry.Folder, record *registry.Record) error {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-exited:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			if now, err := folder.Read(); err != nil || now.Turns != record.Turns || !Due(folder, now) {
				return errOutdated
			}
		}
	}
}
