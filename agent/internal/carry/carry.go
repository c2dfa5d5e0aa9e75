// Package carry takes a workspace from one host to another: its branch and commits, its index, and its uncommitted
// files byte for byte. Send is the source's side, and Receive the target's.
//
// The source only reads its workspace. The target changes a path only if all that it holds there is committed, is what
// it would write anyway, or is as an earlier carry left it. It trusts nothing that arrives. It records a change before
// the first step, and every step leaves each path in a state that the next attempt accepts.
//
// Commits and staged content travel in a pack. Uncommitted files travel beside it, and so never enter a repository.
package carry

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// maxPaths bounds the uncommitted files of a snapshot, so that it fits in a frame.
	maxPaths = 100_000
	// maxListed is how many paths a message names.
	maxListed = 10
)

// Host is this end of a carry.
type Host struct {
	Registry registry.Registry
	// ID is the registry's.
	ID   string
	Home string
	// Git finds the host's git. A plain folder needs none.
	Git func() (git.Git, error)
	// CheckUnused fails if a session may be running in the workspace at path, whose git files are in gitDir.
	CheckUnused func(path, gitDir string) error
	// Known lists the repositories that were added, or that a session has run in.
	Known func() []string

	// afterStep lets a test interrupt an update between its steps.
	afterStep func() error
}

// identify returns the id of a folder among those of all hosts.
func (h Host) identify(path string) string { return digest([]byte(h.ID + "\x00" + path)) }

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// ancestorOf names an offer's snapshot.
func ancestorOf(offer *wire.Offer) wire.Ancestor {
	content, _ := wire.Marshal(offer.Snapshot)
	return wire.Ancestor{Source: offer.Source, Digest: digest(content)}
}

// list names some paths in a message.
func list(paths []string) string {
	if len(paths) > maxListed {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:maxListed], ", "), len(paths)-maxListed)
	}
	return strings.Join(paths, ", ")
}

// run returns what a git command prints, without the last newline.
func run(ctx context.Context, g git.Git, args ...string) (string, error) {
	return filter(ctx, g, nil, args...)
}

// filter is run with a standard input.
func filter(ctx context.Context, g git.Git, stdin io.Reader, args ...string) (string, error) {
	var output strings.Builder
	err := g.Pipe(ctx, stdin, &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

// present returns those of the objects that a repository has, in their order. A partial clone fetches nothing for it.
func present(ctx context.Context, g git.Git, objects []string) ([]string, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	// Unlike cat-file, rev-list can be told not to fetch. The filter keeps it out of the commits' trees.
	listed, err := filter(ctx, g, terminated(objects, "\n"), "rev-list", "--no-walk", "--objects", "--filter=tree:0", "--missing=allow-any", "--ignore-missing", "--stdin")
	found := map[string]bool{}
	for _, object := range strings.Fields(listed) {
		found[object] = true
	}
	var have []string
	for _, object := range objects {
		if found[object] {
			have = append(have, object)
		}
	}
	return have, err
}

// isAncestor reports whether commit is head, or in its history.
func isAncestor(ctx context.Context, g git.Git, commit, head string) bool {
	if have, _ := present(ctx, g, []string{commit}); head == "" || len(have) == 0 {
		return false
	}
	_, err := run(ctx, g, "merge-base", "--is-ancestor", commit, head)
	return err == nil
}

// terminated is a list as git reads it from its standard input.
func terminated(items []string, terminator string) *strings.Reader {
	if len(items) == 0 {
		return strings.NewReader("")
	}
	return strings.NewReader(strings.Join(items, terminator) + terminator)
}

// records splits the output of a git command that was given -z.
func records(output string) []string {
	if output == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
}
