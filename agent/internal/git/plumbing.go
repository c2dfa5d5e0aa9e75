package git

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/internal/spawn"
	"orca-ctl.invalid/orca-ctl/wire"
)

// OnPath returns the git that this process's environment finds, in a folder.
func OnPath(dir string) (Git, error) {
	path, found := spawn.Look("git", os.Environ())
	if !found {
		return Git{}, errors.New("there is no git on the session's PATH")
	}
	return Git{Program: proc.Program{Path: path, Args: []string{"git"}, Env: os.Environ()}, Dir: dir}, nil
}

// With returns the same git with more variables, as NAME=VALUE. They may point it at another repository.
func (g Git) With(variables ...string) Git { return g.withEnv(variables...) }

// Configured returns the same git with settings, as NAME=VALUE, that override the user's.
func (g Git) Configured(settings ...string) Git { return g.withConfig(settings...) }

// Pipe runs git with a standard input and output, either of which may be nil. An error has git's own words.
func (g Git) Pipe(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	cmd := g.Command(ctx, args...)
	cmd.Stdin = stdin
	return run(cmd, stdout)
}

// DiffTrees compares two trees. With summary it leaves the patch out. lines is the context around each change.
func (g Git) DiffTrees(ctx context.Context, from, to string, summary bool, lines int) (*wire.Diff, error) {
	args := []string{"diff-tree", "-r", "--raw", "--numstat", "-z", "--find-renames"}
	if !summary {
		args = append(args, "--patch", "--binary", "--unified="+strconv.Itoa(lines))
	}
	var out capped
	if err := g.Pipe(ctx, nil, &out, append(args, from, to)...); err != nil && !out.full {
		return nil, err
	}
	diff := parseDiff(out.kept.Bytes())
	if diff.TooLarge = out.full; out.full {
		diff.Patch = nil
	}
	return diff, nil
}

// Busy reports whether another git may be at work in the folder.
func (g Git) Busy() bool { return gitRunsIn(g.Dir) }
