//go:build unix

package launch

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

const (
	// loginTimeout is generous for nvm and conda, and ends a start-up file that hangs.
	loginTimeout = 8 * time.Second
	// maxHandOvers limits a chain of shells that exec each other.
	maxHandOvers = 3
)

var errSlowStart = fmt.Errorf("its start-up files did not finish within %v", loginTimeout)

// insideMultiplexer holds the variables that tell a start-up file that tmux, screen or zellij is running already. TMUX
// names no socket, because a tmux that starts anyway would delete whatever is at that path.
var insideMultiplexer = []string{"TMUX=,0,0", "STY=0.orca-ctl", "ZELLIJ=0", "TERM=screen", "TERM_PROGRAM=tmux"}

func shellOf(env []string) string { return cmp.Or(environ.Get(env, "SHELL"), "/bin/sh") }

// captureLogin runs the user's shell as an interactive login shell, and returns the environment at a prompt in dir.
func captureLogin(agent string, bare []string, dir string) login {
	s := shell{agent: agent, path: shellOf(bare), env: withoutMarkers(bare), dir: dir, login: true, interactive: true}
	deadline := time.Now().Add(loginTimeout)
	a, err := s.askThroughHandOvers(deadline, maxHandOvers)
	if errors.Is(err, errNoReport) {
		s.interactive = false
		a, err = s.ask(deadline)
	}
	if err != nil {
		return login{env: bare, failure: fmt.Errorf("the login shell %s gave no answer: %w", s.path, err)}
	}
	return login{env: a.prompt.Env, limits: a.prompt.Limits, printed: a.started.printed, warning: a.warning(dir)}
}

// captureFolder returns the caller's environment with the changes that the hooks of the caller's shell make in dir.
func captureFolder(agent string, inherited []string, dir string) login {
	// A Mac's terminals start login shells, and those of Linux do not.
	s := shell{agent: agent, path: shellOf(inherited), env: withoutMarkers(inherited), dir: dir, login: runtime.GOOS == "darwin", interactive: true}
	if s.kind() == "" {
		return login{env: inherited}
	}
	a, err := s.askThroughHandOvers(time.Now().Add(loginTimeout), maxHandOvers)
	if errors.Is(err, errSlowStart) {
		a.hooksFailure = err
	}
	return login{env: applyChanges(inherited, a.started.Env, a.prompt.Env), warning: a.warning(dir)}
}

func (a answer) warning(dir string) string {
	if a.hooksFailure == nil || a.handedOver {
		return ""
	}
	return fmt.Sprintf("the session lacks what your shell's prompt hooks, such as direnv's, set in %s (%v); enter that folder in a shell on the host, then start it again", dir, a.hooksFailure)
}

// askThroughHandOvers is like ask, but also handles start-up files that end in `exec fish` or `exec tmux`.
func (s shell) askThroughHandOvers(deadline time.Time, left int) (answer, error) {
	a, err := s.ask(deadline)
	if !errors.Is(err, errNoReport) {
		return a, err
	}
	// Give the shell input only on this second try, so that a question in an ordinary start-up file does not read it as
	// an answer.
	again := s
	again.followHandOver, again.env = true, environ.Set(s.env, insideMultiplexer...)
	a, err = again.ask(deadline)
	if errors.Is(err, errNoReport) {
		a, err = s.askAtExec(deadline)
	}
	if err != nil {
		return a, err
	}
	for _, pair := range insideMultiplexer {
		a.started.Env, a.prompt.Env = restore(a.started.Env, s.env, pair), restore(a.prompt.Env, s.env, pair)
	}
	path, found := lookPath(a.started.Shell, a.started.Env, "/")
	if !a.handedOver || !found || left == 0 {
		return a, nil
	}
	// Without a terminal the next shell was not interactive, and so has not read all its start-up files. Run it again
	// as one.
	next := s
	next.path, next.env, next.login = path, a.started.Env, a.started.Login
	if further, err := next.askThroughHandOvers(deadline, left-1); err == nil {
		return further, nil
	}
	return a, nil
}

// restore returns a variable the value that it has in original, if env still has the pair that replaced it.
func restore(env, original []string, pair string) []string {
	if !slices.Contains(env, pair) {
		return env
	}
	name := environ.Name(pair)
	if value := environ.Get(original, name); value != "" {
		return environ.Set(env, name+"="+value)
	}
	return environ.Unset(env, name)
}

// applyChanges makes to env the changes that turned before into after. PATH changes by its
// entries, so that what the caller has put first there stays ahead of what start-up files add.
func applyChanges(env, before, after []string) []string {
	for _, pair := range before {
		env = environ.Unset(env, environ.Missing(after, []string{environ.Name(pair)})...)
	}
	for _, pair := range after {
		switch {
		case slices.Contains(before, pair):
		case environ.Name(pair) == "PATH":
			entries := func(env []string) []string { return filepath.SplitList(environ.Get(env, "PATH")) }
			old, now := entries(before), entries(after)
			added := slices.DeleteFunc(slices.Clone(now), func(entry string) bool { return slices.Contains(old, entry) })
			kept := slices.DeleteFunc(entries(env), func(entry string) bool { return slices.Contains(old, entry) && !slices.Contains(now, entry) })
			env = environ.Set(env, "PATH="+strings.Join(append(added, kept...), ":"))
		default:
			env = environ.Set(env, pair)
		}
	}
	return env
}
