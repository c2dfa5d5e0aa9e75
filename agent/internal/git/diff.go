package git

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

// Comparison says what a diff compares the worktree with.
type Comparison struct {
	// Revision, if set, makes the base its merge base with the worktree's HEAD.
	Revision string
	// Commit is what the worktree had checked out at the time Started, when the session began.
	Commit  string
	Started time.Time
	// Summary leaves the patch out.
	Summary bool
	// Paths, if not empty, are the only files to compare.
	Paths []string
	// Context, if not zero, is the number of unchanged lines around each change.
	Context int
}

// Diff compares the worktree with its base. The warnings say what it had to leave out.
func (g Git) Diff(ctx context.Context, with Comparison) (diff *wire.Diff, warnings []string, err error) {
	base, err := g.base(ctx, with)
	if err != nil {
		return nil, nil, err
	}
	index, err := g.scratchIndex(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer index.close()
	// New files count once an index has them.
	if _, err := index.output(ctx, "-c", "advice.addEmbeddedRepo=false", "add", "--intent-to-add", "--ignore-removal", "--ignore-errors", "."); err != nil {
		warnings = append(warnings, "some new files are not in the diff: "+err.Error())
	}
	args := []string{"diff", "--raw", "--numstat", "-z", "--find-renames", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=untracked"}
	if !with.Summary {
		args = append(args, "--patch", "--binary", "--unified="+strconv.Itoa(cmp.Or(with.Context, 3)), "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short")
	}
	args = append(args, base, "--")
	for _, path := range with.Paths {
		args = append(args, ":(literal)"+path)
	}
	var out capped
	if err = run(index.Command(ctx, args...), &out); err != nil && !out.full {
		// git gives up at the first file that it cannot read, such as one that a container made as root.
		if skipped := index.skipUnreadable(ctx); len(skipped) > 0 {
			warnings = append(warnings, "these files cannot be read, so their uncommitted changes are not in the diff: "+strings.Join(abridged(skipped, ""), ", "))
			out = capped{}
			err = run(index.Command(ctx, args...), &out)
		}
	}
	if err != nil && !out.full {
		return nil, nil, err
	}
	diff = parseDiff(out.kept.Bytes())
	if diff.Base, diff.TooLarge = base, out.full; out.full {
		diff.Patch = nil
	}
	return diff, warnings, nil
}

// capped keeps output up to wire.MaxPatch, and then refuses more, which ends git.
type capped struct {
	kept bytes.Buffer
	full bool
}

func (c *capped) Write(p []byte) (int, error) {
	if c.full = c.kept.Len()+len(p) > wire.MaxPatch; c.full {
		return 0, io.ErrShortWrite
	}
	return c.kept.Write(p)
}

// parseDiff reads `git diff --raw --numstat --patch -z`: a raw record for each
// file, a count for each, an empty field, and the patch.
func parseDiff(output []byte) *wire.Diff {
	next := func() string {
		field, rest, _ := bytes.Cut(output, []byte{0})
		output = rest
		return string(field)
	}
	diff := &wire.Diff{Files: []wire.FileDiff{}}
	at := map[string]int{}
	for field := next(); field != ""; field = next() {
		if field[0] == ':' {
			file := wire.FileDiff{Status: status(field[strings.LastIndexByte(field, ' ')+1:]), Path: next()}
			if file.Status == "renamed" || file.Status == "copied" {
				file.From, file.Path = file.Path, next()
			}
			at[file.Path] = len(diff.Files)
			diff.Files = append(diff.Files, file)
			continue
		}
		added, rest, _ := strings.Cut(field, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		if path == "" {
			_, path = next(), next()
		}
		if i, listed := at[path]; listed {
			file := &diff.Files[i]
			file.Added, _ = strconv.Atoi(added)
			file.Removed, _ = strconv.Atoi(removed)
			file.Binary = added == "-"
		}
	}
	diff.Patch = output
	return diff
}

func status(letters string) string {
	for letter, word := range map[string]string{"A": "added", "D": "deleted", "R": "renamed", "C": "copied"} {
		if strings.HasPrefix(letters, letter) {
			return word
		}
	}
	return "modified"
}
