//go:build unix

package racecheck

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These tests do not run in parallel, since a check ends every child of its process.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// afterTurn makes a session whose first turn has ended.
func afterTurn(t *testing.T, race wire.Race) (registry.Folder, *registry.Record) {
	t.Helper()
	state := registry.Registry(t.TempDir())
	_, err := state.Open()
	must(t, err)
	record := &registry.Record{Session: wire.Session{Cwd: t.TempDir(), Race: &race}, Turns: registry.Turns{LastEnd: 7}}
	folder, err := state.Create(record, "entry")
	must(t, err)
	return folder, record
}

func runMain(folder registry.Folder) error {
	return Main(folder, func(text string, _, _ []string) string { return strings.ReplaceAll(text, "hunter2", "[masked]") })
}

func checked(t *testing.T, folder registry.Folder, record *registry.Record) wire.CheckResult {
	t.Helper()
	must(t, runMain(folder))
	result, err := Result(folder, record)
	if must(t, err); result == nil {
		t.Fatal("the check has no result")
	}
	return *result
}

func wantGone(t *testing.T, record *registry.Record) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(record.Session.Cwd, "pid"))
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(t, err)
	if process, err := proc.Identify(pid); err == nil && !process.Gone() {
		t.Fatalf("pid %d has outlived the check", pid)
	}
}

func TestCheckKeepsTheEndOfItsOutputAndLeavesNoProcess(t *testing.T) {
	folder, record := afterTurn(t, wire.Race{Check: `echo once >>runs; sleep 600 & echo $! >pid; seq 100000; printf '\033]0;x\a hunter2' >&2; exit 3`})
	result := checked(t, folder, record)
	if result.ExitCode != 3 || len(result.Output) > maxOutput+16 || !strings.HasSuffix(result.Output, "100000\n␛]0;x␇ [masked]") {
		t.Fatalf("exit %d, with %d bytes that end in %q", result.ExitCode, len(result.Output), result.Output[max(len(result.Output)-40, 0):])
	}
	wantGone(t, record)
	checked(t, folder, record)
	if runs, _ := os.ReadFile(filepath.Join(record.Session.Cwd, "runs")); string(runs) != "once\n" {
		t.Fatalf("the check of one turn ran as %q", runs)
	}
}

func TestCheckIsEndedAtItsTimeLimit(t *testing.T) {
	folder, record := afterTurn(t, wire.Race{Check: `trap 'exit 0' TERM; sleep 600 & wait`, CheckSeconds: 1})
	if result := checked(t, folder, record); !result.TimedOut || result.ExitCode != exitTimedOut {
		t.Fatalf("%+v", result)
	}
}

func TestNewTurnCancelsTheCheck(t *testing.T) {
	folder, record := afterTurn(t, wire.Race{Check: `test -e pid && kill -9 $$; sleep 600 & echo $! >pid; echo >started; wait`})
	started := filepath.Join(record.Session.Cwd, "started")
	must(t, syscall.Mkfifo(started, 0o600))
	done := make(chan error)
	go func() { done <- runMain(folder) }()
	_, err := os.ReadFile(started)
	must(t, err)
	record.Session.InTurn = true
	must(t, folder.Write(record))
	must(t, <-done)
	wantGone(t, record)

	record.Session.InTurn = false
	if !Due(folder, record) {
		t.Fatal("a cancelled check has left a result")
	}
	must(t, folder.Write(record))
	if result := checked(t, folder, record); result.ExitCode != 137 {
		t.Fatalf("%+v", result)
	}
	if record.Turns.LastEnd++; !Due(folder, record) {
		t.Fatal("the result counts for a later turn")
	}
}
