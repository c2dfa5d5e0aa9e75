package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// borrowFrom is the number of changed files from which asking git about them is faster than reading them.
const borrowFrom = 500

// scan is one reading of the workspace.
type scan struct {
	*Store
	last *snapshot
	next snapshot
	// stats belong to next.entries.
	stats []stat

	// listing is git's work, which sets the fields below and next.Head.
	listing   errgroup.Group
	untracked []string
	// index is nil if git's index is that of last. indexWritten is its time of modification.
	index        *indexListing
	indexWritten int64
}

// scan reads the workspace, and returns it with the last snapshot, which load gives while git is at work.
// It reads only the files that may differ from that one, and gives their content to blobs.
func (s *Store) scan(ctx context.Context, load func() (*snapshot, error), blobs *blobWriter) (last, next *snapshot, err error) {
	c := &scan{Store: s}
	c.next.Time = time.Now().UTC()
	known, err := c.list(ctx, load)
	if err != nil {
		return nil, nil, err
	}
	if c.sameFiles(known) {
		c.next.entries = c.last.entries
		return c.last, &c.next, nil
	}
	c.gather(ctx)
	c.examine(known)
	changed := c.compare()
	if err := c.checkFolderSize(); err != nil {
		return nil, nil, err
	}
	if changed, err = c.borrow(ctx, changed); err != nil {
		return nil, nil, err
	}
	for _, i := range changed {
		if err := c.read(ctx, &c.next.entries[i], c.stats[i], blobs); err != nil {
			return nil, nil, err
		}
	}
	c.next.entries = slices.DeleteFunc(c.next.entries, entry.empty)
	return c.last, &c.next, ctx.Err()
}

// list has git list the paths, and meanwhile examines those of the last snapshot.
func (c *scan) list(ctx context.Context, load func() (*snapshot, error)) (known []stat, err error) {
	c.listing.Go(func() (err error) { c.untracked, err = c.listUntracked(ctx); return err })
	if c.last, err = load(); err != nil {
		return nil, cmp.Or(err, c.listing.Wait())
	}
	if c.isRepo() {
		c.listing.Go(func() (err error) { c.next.Head, err = c.readHead(ctx); return err })
		c.next.Merge = c.readMergeFiles()
		index := statIn(workspace.GitDir(c.root()), "index")
		c.next.IndexStamp, c.indexWritten = index.stamp(c.next.Time), index.modified
		if c.next.IndexStamp == 0 || c.next.IndexStamp != c.last.IndexStamp {
			c.listing.Go(func() (err error) { c.index, err = c.readIndex(ctx); return err })
		}
	} else {
		c.index = new(indexListing)
	}
	known = c.statAll(c.last.entries)
	return known, c.listing.Wait()
}

// sameFiles reports whether it is plain that no file and no index entry has changed. That is the usual case before a
// prompt, and saves building the list anew.
func (c *scan) sameFiles(known []stat) bool {
	if c.index != nil {
		return false
	}
	untracked := c.untracked
	for i, e := range c.last.entries {
		if e.stamp == 0 || e.stamp != known[i].stamp(c.next.Time) {
			return false
		}
		if e.index == "" {
			if len(untracked) == 0 || untracked[0] != e.path {
				return false
			}
			untracked = untracked[1:]
		}
	}
	return len(untracked) == 0
}

// gather makes an entry for each path, with all but its file.
func (c *scan) gather(ctx context.Context) {
	tracked, untracked := c.last.entries, c.untracked
	if c.index != nil {
		tracked = c.index.entries
	}
	entries := make([]entry, 0, len(tracked)+len(untracked))
	var others []entry
	var repos []string
	for _, e := range tracked {
		if e.index == "" {
			continue
		}
		entries = append(entries, entry{path: e.path, index: e.index})
		for staged := range e.indexEntries() {
			if staged.isSubmodule() {
				repos = append(repos, e.path)
				break
			}
		}
	}
	for _, path := range untracked {
		if repo, isRepo := strings.CutSuffix(path, "/"); isRepo {
			repos = append(repos, repo)
		} else {
			others = append(others, entry{path: path})
		}
	}
	others = append(others, c.listNested(ctx, repos)...)
	sortByPath(others)
	entries = merged(entries, others)
	// A path is listed twice if it is a submodule, or if the index changed meanwhile.
	c.next.entries = entries[:0]
	for _, e := range entries {
		if last := len(c.next.entries) - 1; last >= 0 && c.next.entries[last].path == e.path {
			c.next.entries[last].file = e.file
		} else {
			c.next.entries = append(c.next.entries, e)
		}
	}
}

// examine fills in the stats. known are those of the last snapshot's paths.
func (c *scan) examine(known []stat) {
	c.stats = make([]stat, len(c.next.entries))
	var unknown []entry
	var places []int
	old := 0
	for i, e := range c.next.entries {
		if c.last.seek(&old, e.path) {
			c.stats[i] = known[old]
		} else {
			unknown, places = append(unknown, e), append(places, i)
		}
	}
	for i, stat := range c.statAll(unknown) {
		c.stats[places[i]] = stat
	}
}

// seek advances an index into the entries up to a path, and reports whether that has one.
func (s *snapshot) seek(at *int, path string) bool {
	for *at < len(s.entries) && s.entries[*at].path < path {
		*at++
	}
	return *at < len(s.entries) && s.entries[*at].path == path
}

// compare takes over the files that have not changed, and returns the places of those that must be read.
func (c *scan) compare() (changed []int) {
	old := 0
	for i, stat := range c.stats {
		e := &c.next.entries[i]
		if stat.isDir {
			continue
		}
		if e.file = (file{kind: stat.kind, perm: stat.perm}); !stat.kind.hasContent() {
			continue
		}
		e.stamp = stat.stamp(c.next.Time)
		if c.last.seek(&old, e.path) && e.stamp != 0 && e.stamp == c.last.entries[old].stamp {
			e.file = c.last.entries[old].file
		} else {
			changed = append(changed, i)
		}
	}
	return changed
}

func (c *scan) checkFolderSize() error {
	if c.isRepo() {
		return nil
	}
	var total int64
	for _, stat := range c.stats {
		if stat.size <= c.limits.file {
			total += stat.size
		}
	}
	if total > c.limits.folderBytes {
		return wire.Errorf(wire.CodeTooLarge, "%s is no git repository, and holds more than %d MB", c.root(), c.limits.folderBytes>>20)
	}
	return nil
}

// borrow takes the content of changed files from the repository where that has their very bytes, and returns the rest.
// It has them if the file is as git last read it, no filter applies, and the blob is as long as the file: converting
// line endings changes the length.
func (c *scan) borrow(ctx context.Context, changed []int) ([]int, error) {
	large := func(i int) bool { return c.stats[i].size > c.limits.file }
	if c.index == nil || len(c.index.entries) == 0 || len(changed) < borrowFrom && !slices.ContainsFunc(changed, large) {
		return changed, nil
	}
	var candidates []int
	var paths, blobs []string
	index, at := snapshot{entries: c.index.entries}, 0
	for _, i := range changed {
		e, now := c.next.entries[i], c.stats[i]
		if !index.seek(&at, e.path) {
			continue
		}
		then := c.index.cached[at]
		if then.modified != now.modified || then.changed != now.changed && now.changed != 0 || then.size != now.size || then.modified >= c.indexWritten {
			continue
		}
		for staged := range e.indexEntries() {
			if staged.flags&(stageMask|intentToAdd) == 0 {
				candidates, paths, blobs = append(candidates, i), append(paths, e.path), append(blobs, staged.object)
			}
		}
	}
	var sizes []int64
	var filtered map[string]bool
	var group errgroup.Group
	group.Go(func() (err error) { sizes, err = objectSizes(ctx, c.repoOnly(), hexAll(blobs)); return err })
	group.Go(func() (err error) { filtered, err = c.filtered(ctx, paths); return err })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for n, i := range candidates {
		if sizes[n] == c.stats[i].size && !filtered[paths[n]] {
			c.next.entries[i].file.blob = blobs[n]
		}
	}
	return slices.DeleteFunc(changed, func(i int) bool { return c.next.entries[i].file.blob != "" }), nil
}

// filtered returns those of the paths whose content git may change in a way that keeps its length.
func (c *scan) filtered(ctx context.Context, paths []string) (map[string]bool, error) {
	out, err := output(ctx, c.user, terminated(paths, "\x00"), "check-attr", "--all", "--stdin", "-z")
	filtered := map[string]bool{}
	for parts := strings.Split(out, "\x00"); len(parts) >= 3; parts = parts[3:] {
		if parts[1] == "filter" || parts[1] == "working-tree-encoding" || parts[1] == "ident" {
			filtered[parts[0]] = true
		}
	}
	return filtered, err
}

// read gives an entry its file's content, or the reason why it has none.
func (c *scan) read(ctx context.Context, e *entry, stat stat, blobs *blobWriter) error {
	if stat.size > c.limits.file {
		e.file = file{kind: tooLarge}
		return nil
	}
	content, err := readContent(c.abs(e.path), stat, c.limits.file)
	switch {
	case err != nil:
		e.file, e.stamp = file{kind: failedStat(err).kind}, 0
		return nil
	case int64(len(content)) > c.limits.file:
		e.file = file{kind: tooLarge}
		return nil
	}
	e.file.blob = blobs.format.hash("blob", content)
	// What the index has is kept with it.
	if e.file.blob == find(c.last.entries, e.path).file.blob || strings.Contains(e.index, e.file.blob) && e.index[0]&intentToAdd == 0 {
		return ctx.Err()
	}
	stored, err := blobs.write(ctx, content)
	if !stored {
		e.file = file{kind: noRoom}
	}
	return err
}

// readContent reads a link's target, or a file up to one byte past limit.
func readContent(path string, stat stat, limit int64) ([]byte, error) {
	if stat.kind == symlink {
		target, err := os.Readlink(path)
		return []byte(filepath.ToSlash(target)), err
	}
	file, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content := bytes.NewBuffer(make([]byte, 0, min(stat.size, limit)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(file, limit+1))
	return content.Bytes(), err
}

func hexID(object string) string { return hex.EncodeToString([]byte(object)) }

func hexAll(objects []string) []string {
	ids := make([]string, len(objects))
	for i, object := range objects {
		ids[i] = hexID(object)
	}
	return ids
}
