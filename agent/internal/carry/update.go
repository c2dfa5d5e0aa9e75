package carry

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/internal/disk"
	"orca-ctl.invalid/orca-ctl/wire"
)

// update brings the workspace to the arrival.
//
// Old files go before the index changes, and git's new ones come after, so that at any moment each file is missing, as
// the index has it, or as a recorded snapshot has it.
func (t *target) update(ctx context.Context, staged map[string]string, move branchMove) error {
	// While this is held, no session starts in a linked worktree.
	lock, err := t.Registry.LockWorktree(t.path)
	if err != nil {
		return err
	}
	defer lock.Close()
	if time.Since(t.scanned) > statusLifetime {
		t.busy = t.CheckUnused(t.path, workspace.GitDir(t.path))
		if err := t.scan(ctx); err != nil {
			return err
		}
	}
	if t.newWorktree && move.tip == "" && t.now.branch == t.branch {
		move.tip = t.now.head // The branch was made with the worktree.
	}
	if t.branch != "" && t.now.branch == t.branch && t.now.head != move.tip {
		return wire.Errorf(wire.CodeUnsavedWork, "the branch %s in %s has just moved; try again", t.branch, t.path)
	}
	todo, err := t.plan(ctx, t.arrival.Snapshot.Head, staged)
	if err != nil {
		return err
	}
	note := t.past.received
	note.Pending, note.Token = slices.Insert(slices.Clone(note.Pending), 0, t.arrival), rand.Text()
	g := t.git.In(t.path).Marked(note.Token)
	for _, step := range []func() error{
		func() error { return t.begin(note, move) },
		func() error { return t.removeFiles(todo) },
		func() error { return t.writeFiles(todo.write, staged) },
		func() error { return t.writeIndex(ctx, g, todo.index) },
		func() error {
			return feed(ctx, g, todo.checkout, "checkout-index", "--force", "--index", "-z", "--stdin")
		},
		func() error {
			if t.plain() {
				return nil
			}
			return t.moveHead(ctx, g, move)
		},
	} {
		if err = step(); err == nil && t.afterStep != nil {
			err = t.afterStep()
		}
		if err != nil {
			return fmt.Errorf("update %s (repeating the command finishes it): %w", t.path, err)
		}
	}
	// After a power cut, files that were not flushed would be empty, and would look like the host's own changes.
	if t.fresh || len(t.past.Pending)+len(todo.remove)+len(todo.write)+len(todo.checkout) > 0 {
		if err := disk.Flush(t.path); err != nil {
			return err
		}
	}
	lineage := slices.DeleteFunc(slices.Clone(t.offer.Lineage), func(a wire.Ancestor) bool { return a == t.arrival.Ancestor })
	lineage = slices.Insert(lineage, 0, t.arrival.Ancestor)
	return t.Registry.WriteCarryNote(receivedKey(t.path), received{Last: &t.arrival, Lineage: lineage[:min(len(lineage), maxLineage)]})
}

// begin records the update.
func (t *target) begin(note received, move branchMove) error {
	place := t.path
	if t.request.Worktree != "" {
		place = t.repo.Path
	}
	if err := t.notePlace(place); err != nil {
		return err
	}
	if t.branch != "" && (t.fresh || move.tip != t.arrival.Snapshot.Head) {
		if err := t.Registry.WriteCarryNote(branchKey(t.repo.Repo, t.branch), move.note); err != nil {
			return err
		}
	}
	return t.Registry.WriteCarryNote(receivedKey(t.path), note)
}

// removeFiles deletes files, the folders that this leaves empty, and the empty folders where a file must go.
func (t *target) removeFiles(todo steps) error {
	emptied := map[string]bool{}
	for _, name := range todo.remove {
		if err := t.files.Remove(name); err != nil {
			return err
		}
		emptied[path.Dir(name)] = true
	}
	// A folder that gets new files stays, since a process may be in it.
	for _, name := range todo.checkout {
		delete(emptied, path.Dir(name))
	}
	for _, state := range todo.write {
		delete(emptied, path.Dir(string(state.Path)))
	}
	for dir := range emptied {
		for dir != "." && t.files.Remove(dir) == nil {
			dir = path.Dir(dir)
		}
	}
	clear(t.files.folders)
	for _, state := range todo.write {
		if name := string(state.Path); t.files.isFolder(name) {
			t.files.removeEmpty(name)
		}
	}
	clear(t.files.folders)
	return nil
}

// writeFiles moves staged files into place. One that was not staged has the right bytes already.
func (t *target) writeFiles(states []wire.PathState, staged map[string]string) error {
	for _, state := range states {
		name := string(state.Path)
		if err := t.files.makeFolder(path.Dir(name)); err != nil {
			return err
		}
		var err error
		if from, ok := staged[name]; ok {
			err = t.files.Rename(from, name)
		} else if here, _ := t.files.state(name); here.Blob == state.File.Blob && !here.Link {
			err = t.files.Chmod(name, fs.FileMode(state.File.Mode))
		} else {
			err = fmt.Errorf("%s has just changed", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeIndex sets the index entries of paths, and their flags.
func (t *target) writeIndex(ctx context.Context, g git.Git, states []wire.PathState) error {
	head := t.arrival.Snapshot.Head
	whole := len(t.now.index) == 0 && head != ""
	if whole {
		// This is faster than listing the entries, and fills git's cache of trees, which speeds up every later status.
		if _, err := run(ctx, g, "read-tree", head); err != nil {
			return err
		}
		states = t.arrival.Snapshot.Paths
	}
	var removals, entries, intended, assumed, skipped []string
	noObject := strings.Repeat("0", objectLength[t.offer.Format])
	for _, state := range states {
		name := string(state.Path)
		removals = append(removals, "0 "+noObject+"\t"+name)
		for _, entry := range state.Index {
			entries = append(entries, fmt.Sprintf("%s %s %d\t%s", entry.Mode, entry.Object, entry.Stage, name))
		}
		for flagged, set := range map[*[]string]bool{&intended: state.Intended, &assumed: state.Assumed, &skipped: state.Skipped} {
			if set {
				*flagged = append(*flagged, name)
			}
		}
	}
	if err := feed(ctx, g, append(removals, entries...), "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	return cmp.Or(
		feed(ctx, g, intended, "--literal-pathspecs", "add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"),
		feed(ctx, g, assumed, "update-index", "--assume-unchanged", "-z", "--stdin"),
		feed(ctx, g, skipped, "update-index", "--skip-worktree", "-z", "--stdin"),
	)
}

// feed runs a git command on a list, unless that is empty.
func feed(ctx context.Context, g git.Git, items []string, args ...string) error {
	if len(items) == 0 {
		return nil
	}
	_, err := filter(ctx, g, terminated(items, "\x00"), args...)
	return err
}
