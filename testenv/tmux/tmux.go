// Package tmux drives a program in a real terminal, on a tmux server of its own.
//
// It is test support, with no compatibility promise.
package tmux

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
	"orca-ctl.invalid/orca-ctl/testenv/need"
)

const (
	waitTimeout  = 90 * time.Second
	pollInterval = 20 * time.Millisecond // tmux has no event for a changed screen.
)

const config = `set -g status off
set -g remain-on-exit on
set -g remain-on-exit-format ''
set -g history-limit 100000
set -s escape-time 0
`

// Options say what to run.
type Options struct {
	Argv       []string // Argv[0] is looked up in Env's PATH.
	Env        []string // The whole environment, but for TERM, which defaults to tmux-256color.
	Dir        string
	Cols, Rows int // The default is 100 by 30.
}

// A Terminal fails its test when something goes wrong.
type Terminal struct {
	t            testing.TB
	tmux, socket string
}

// Start runs the program until it exits or the test ends, which hangs up on it.
func Start(t testing.TB, opts Options) *Terminal {
	t.Helper()
	term := &Terminal{t: t, tmux: need.Program(t, "tmux")}
	dir, err := os.MkdirTemp("", "tmux") //nolint:usetesting // A long test name would overflow a socket's path.
	if err != nil {
		t.Fatal(err)
	}
	term.socket = filepath.Join(dir, "socket")
	t.Cleanup(func() {
		_ = term.command("kill-server").Run()
		os.RemoveAll(dir)
	})

	// A script keeps the words from tmux, which gives ";" a meaning and limits a command's length.
	script := "cd " + shell.Quote(cmp.Or(opts.Dir, ".")) + " && exec /usr/bin/env -i TERM=tmux-256color"
	for _, word := range append(append([]string{}, opts.Env...), opts.Argv...) {
		script += " " + shell.Quote(word)
	}
	for name, content := range map[string]string{"config": config, "script": script} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	term.run("", "-f", filepath.Join(dir, "config"), "new-session", "-d",
		"-x", strconv.Itoa(cmp.Or(opts.Cols, 100)), "-y", strconv.Itoa(cmp.Or(opts.Rows, 30)),
		"/bin/sh", filepath.Join(dir, "script"))
	return term
}

// Keys presses keys by tmux's names for them, such as "Enter", "C-c" or "Up".
func (term *Terminal) Keys(keys ...string) {
	term.t.Helper()
	term.run("", append([]string{"send-keys", "--"}, keys...)...)
}

// Type sends the bytes of text as they are.
func (term *Terminal) Type(text string) {
	term.t.Helper()
	term.run(text, "load-buffer", "-", ";", "paste-buffer", "-d", "-r")
}

// Paste sends text as a terminal pastes it: newlines as carriage returns, and
// in brackets if the program asked for them.
func (term *Terminal) Paste(text string) {
	term.t.Helper()
	term.run(text, "load-buffer", "-", ";", "paste-buffer", "-d", "-p")
}

// Resize changes the terminal's size.
func (term *Terminal) Resize(cols, rows int) {
	term.t.Helper()
	term.run("", "resize-window", "-x", strconv.Itoa(cols), "-y", strconv.Itoa(rows))
}

// A Flag changes what Screen returns.
type Flag string

const (
	Scrollback Flag = "-S-" // Start at the oldest line.
	Escapes    Flag = "-e"  // Keep colours and attributes.
	Joined     Flag = "-J"  // Undo the terminal's own wrapping, and keep trailing spaces.
)

// Screen returns the visible text, without the empty lines below it.
func (term *Terminal) Screen(flags ...Flag) string {
	term.t.Helper()
	args := []string{"capture-pane", "-p"}
	for _, flag := range flags {
		args = append(args, string(flag))
	}
	return term.run("", args...)
}

// Wait returns the screen once it contains text.
func (term *Terminal) Wait(text string, flags ...Flag) string {
	term.t.Helper()
	return term.WaitUntil(strconv.Quote(text), func(screen string) bool { return strings.Contains(screen, text) }, flags...)
}

// WaitUntil returns the screen once ok accepts it, or fails with what and the screen.
func (term *Terminal) WaitUntil(what string, ok func(screen string) bool, flags ...Flag) string {
	term.t.Helper()
	for began := time.Now(); ; time.Sleep(pollInterval) {
		screen := term.Screen(flags...)
		if ok(screen) {
			return screen
		}
		if time.Since(began) > waitTimeout {
			code, exited := term.Exited()
			term.t.Fatalf("waited %v for %s (exited: %v, code %d); the screen:\n%s", waitTimeout, what, exited, code, screen)
		}
	}
}

// PID is the program's process id.
func (term *Terminal) PID() int {
	term.t.Helper()
	pid, _ := strconv.Atoi(term.run("", "display-message", "-p", "#{pane_pid}"))
	return pid
}

// Exited returns the exit code, or 128 plus the signal, if the program has ended.
func (term *Terminal) Exited() (code int, exited bool) {
	term.t.Helper()
	if term.run("", "display-message", "-p", "#{pane_dead}") != "1" {
		return 0, false
	}
	// tmux can miss SIGCHLD while it updates utmp. Another child makes it reap.
	status, signal, _ := strings.Cut(term.run("", "run-shell", ":", ";", "display-message", "-p", "#{pane_dead_status},#{pane_dead_signal}"), ",")
	if n, err := strconv.Atoi(signal); err == nil {
		return 128 + n, true
	}
	code, err := strconv.Atoi(status)
	return code, err == nil
}

// WaitExit returns the code of Exited. The screen stays readable, but tmux may
// have scrolled it by a line: read it with Scrollback.
func (term *Terminal) WaitExit() (code int) {
	term.t.Helper()
	term.WaitUntil("the program to exit", func(string) (exited bool) {
		code, exited = term.Exited()
		return exited
	})
	return code
}

func (term *Terminal) command(args ...string) *exec.Cmd {
	cmd := exec.Command(term.tmux, append([]string{"-u", "-S", term.socket}, args...)...)
	cmd.Env = []string{"LANG=C.UTF-8"}
	return cmd
}

func (term *Terminal) run(stdin string, args ...string) string {
	term.t.Helper()
	cmd := term.command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %q: %v: %s", args, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}
