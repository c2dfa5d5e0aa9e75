// Package git makes, compares and removes worktrees with the host's own git.
//
// A worktree is being made, being set up, ready, or being removed. Making and
// removing hold the repository's lock and the worktree's, and are recorded
// before their first step, so the next command finishes what a crash cut short.
// Without force, nothing here loses a commit or a file that is not ignored.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/lines"
	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
)

const (
	// maxStderr bounds how much of git's standard error goes into an error.
	maxStderr = 600
	// outputTimeout is how long git's output is read after git has exited. A hook's background process may keep it open for ever.
	outputTimeout = 5 * time.Second
)

// repoVariables are the variables that would point git at another repository, as they do inside a hook.
var repoVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_DIFF_OPTS"}

// durable has git sync the objects, refs and index that it writes. By default a power cut can leave them empty.
var durable = []string{"-c", "core.fsync=all"}

// Git is the program, run in one folder.
type Git struct {
	Program proc.Program
	Dir     string
	env     []string
	// config holds the arguments that override the user's settings.
	config []string
}

// In returns the same git in another folder.
func (g Git) In(dir string) Git { return Git{Program: g.Program, Dir: dir, config: g.config} }

// withEnv returns the same git with more variables, which may be among repoVariables.
func (g Git) withEnv(pairs ...string) Git {
	g.env = slices.Concat(g.env, pairs)
	return g
}

// withConfig returns the same git with settings, as NAME=VALUE, that override the user's.
func (g Git) withConfig(settings ...string) Git {
	for _, setting := range settings {
		g.config = slices.Concat(g.config, []string{"-c", setting})
	}
	return g
}

// Command prepares a git command that never prompts, and takes no optional locks.
func (g Git) Command(ctx context.Context, args ...string) *spawn.Cmd {
	cmd := spawn.Command(ctx, g.Program.Path, slices.Concat(g.Program.Args[1:], durable, g.config, args)...)
	cmd.Dir = g.Dir
	cmd.Env = append(environ.Unset(g.Program.Env, repoVariables...), "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	cmd.Env = append(cmd.Env, g.env...)
	return cmd
}

// output runs git, and gives what it printed without the last newline.
func (g Git) output(ctx context.Context, args ...string) (string, error) {
	return g.filter(ctx, nil, args...)
}

// filter is output with a standard input.
func (g Git) filter(ctx context.Context, stdin io.Reader, args ...string) (string, error) {
	var out bytes.Buffer
	cmd := g.Command(ctx, args...)
	cmd.Stdin = stdin
	err := run(cmd, &out)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func run(cmd *spawn.Cmd, stdout io.Writer) error {
	var stderr lines.Tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdout, &stderr, outputTimeout
	if err := cmd.Run(); err != nil && !errors.Is(err, spawn.ErrWaitDelay) {
		return fmt.Errorf("git in %s (%w): %s", cmd.Dir, err, plain.Brief(stderr.String(), maxStderr))
	}
	return nil
}

// split returns the parts of git's output that are not empty.
func split(output string, separator rune) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == separator })
}

// joined is a list as git reads it from its standard input.
func joined(items []string, terminator string) io.Reader {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(item + terminator)
	}
	return strings.NewReader(text.String())
}

// Check fails with git's own reason if git refuses to work here, as it does in another user's repository.
func (g Git) Check(ctx context.Context) error {
	_, err := g.output(ctx, "rev-parse", "--git-dir")
	return err
}

// branch names the branch that is checked out, or gives "".
func (g Git) branch(ctx context.Context) string {
	ref, _ := g.output(ctx, "symbolic-ref", "--quiet", "HEAD")
	return strings.TrimPrefix(ref, "refs/heads/")
}

// Commit resolves a revision, or gives "" if there is no such commit.
func (g Git) Commit(ctx context.Context, revision string) string {
	if strings.HasPrefix(revision, "-") {
		return ""
	}
	commit, _ := g.output(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return commit
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
