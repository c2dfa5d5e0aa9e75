package carry

import (
	"cmp"
	"context"
	"encoding/hex"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/workspace"
	"orca-ctl.invalid/orca-ctl/wire"
)

// steps is what has to change in a workspace.
type steps struct {
	// remove lists the files to delete, write those that get the source's bytes, and checkout those that git writes.
	remove, checkout []string
	write            []wire.PathState
	// index has the paths whose entries change.
	index []wire.PathState
}

// planner compares, path by path, what a workspace holds with what it should hold.
type planner struct {
	*target
	steps
	// staged has the names in the staging folder of the files that have arrived.
	staged map[string]string
	// offered has the arrival's paths, and earlier those of each snapshot that may be replaced.
	offered map[string]wire.PathState
	earlier map[string][]wire.PathState
	// committed has what the new head holds, at the paths where the index differs from it.
	committed map[string]wire.PathState
	// pendingHeads has the same for the heads of interrupted carries.
	pendingHeads []map[string]wire.PathState
	// conflicts are the paths where work would be overwritten, and kept those where it stays.
	conflicts, kept []string
	gitFolder       string
}

// plan works out the changes that bring the workspace to head plus the arrival's paths. It fails if work is in the way.
func (t *target) plan(ctx context.Context, head string, staged map[string]string) (steps, error) {
	p := &planner{target: t, staged: staged, gitFolder: gitFolderIn(t.path), offered: map[string]wire.PathState{}, earlier: map[string][]wire.PathState{}}
	clear(t.files.folders)
	headMoves := t.now.head != t.arrival.Snapshot.Head || t.now.branch != t.branch
	if headMoves && t.busy != nil {
		return steps{}, t.inUse("its branch cannot be moved")
	}
	names, err := p.gather(ctx, head)
	if err != nil {
		return steps{}, err
	}
	// Other changes can stay, unless they would end up on another branch or commit, or in a session that never made them.
	firstVisit := t.request.Move && len(t.past.replaceable) == 0
	for name, changed := range t.now.changes {
		switch {
		case names[name]:
		case firstVisit || t.now.branch != t.branch || headMoves && changed.staged:
			p.conflicts = append(p.conflicts, name)
		default:
			p.kept = append(p.kept, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		if err := p.compare(ctx, name); err != nil {
			return steps{}, err
		}
	}
	if err := p.checkWayIsClear(); err != nil {
		return steps{}, err
	}
	if merging := mergingCommits(t.path); !t.plain() && len(merging) > 0 && !slices.Equal(merging, t.arrival.Snapshot.Merging) &&
		!slices.ContainsFunc(t.past.replaceable, func(c carried) bool { return slices.Equal(c.Snapshot.Merging, merging) }) {
		return steps{}, wire.Errorf(wire.CodeUnsavedWork, "a merge is in progress in %s; finish or abort it first", t.path)
	}
	if slices.Sort(p.conflicts); len(p.conflicts) > 0 {
		return steps{}, wire.Errorf(wire.CodeUnsavedWork, "%s has changes of its own in %s; commit, stash or remove them there, or name another folder", t.path, list(slices.Compact(p.conflicts)))
	}
	if t.busy != nil && t.request.Move && !t.past.from(t.offer.Source) && len(p.remove)+len(p.checkout)+len(p.write)+len(p.index) > 0 {
		return steps{}, t.inUse("another session's files cannot be put there")
	}
	if slices.Sort(p.kept); len(p.kept) > 0 {
		t.warnings = append(t.warnings, t.path+" keeps its own changes in "+list(p.kept))
	}
	return p.steps, nil
}

// gather returns the paths that the carry is about: those of the snapshots, and those that differ between the heads.
func (p *planner) gather(ctx context.Context, head string) (names map[string]bool, err error) {
	names = map[string]bool{}
	for _, state := range p.arrival.Snapshot.Paths {
		names[string(state.Path)], p.offered[string(state.Path)] = true, state
	}
	for _, before := range p.past.replaceable {
		for _, state := range before.Snapshot.Paths {
			name := string(state.Path)
			names[name], p.earlier[name] = true, append(p.earlier[name], state)
		}
	}
	anyStaged := slices.ContainsFunc(slices.Collect(maps.Values(p.now.changes)), func(c change) bool { return c.staged })
	if !p.plain() && (head != p.now.head || anyStaged) {
		if p.committed, err = p.indexDiff(ctx, head); err != nil {
			return nil, err
		}
	}
	for _, interrupted := range p.past.Pending {
		if !p.plain() {
			differing, err := p.indexDiff(ctx, interrupted.Snapshot.Head)
			if err != nil {
				return nil, err
			}
			p.pendingHeads = append(p.pendingHeads, differing)
		}
	}
	for name := range p.committed {
		if !p.now.changes[name].staged {
			names[name] = true
		}
	}
	for name, changed := range p.now.changes {
		_, differs := p.committed[name]
		if changed.staged && (!differs && head != p.now.head || p.stagedByInterrupted(name)) || !changed.staged && p.unfinished(ctx, name) {
			names[name] = true
		}
	}
	return names, nil
}

// indexDiff returns what a commit holds at each path where the index differs from it.
func (p *planner) indexDiff(ctx context.Context, commit string) (map[string]wire.PathState, error) {
	emptyTree := hex.EncodeToString(newObjectHash(p.offer.Format, "tree", 0).Sum(nil))
	output, err := run(ctx, p.git.In(p.path), "diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev", "--ignore-submodules=none", cmp.Or(commit, emptyTree), "--")
	states := map[string]wire.PathState{}
	for lines := records(output); len(lines) >= 2; lines = lines[2:] {
		state := wire.PathState{Path: wire.RawPath(lines[1])}
		if fields := strings.Fields(lines[0][1:]); fields[0] != "000000" {
			state.Index = []wire.IndexEntry{{Mode: fields[0], Object: fields[2]}}
		}
		states[lines[1]] = state
	}
	return states, err
}

// stagedByInterrupted reports whether an index entry is that of a commit which an interrupted carry was checking out.
func (p *planner) stagedByInterrupted(name string) bool {
	return slices.ContainsFunc(p.pendingHeads, func(differing map[string]wire.PathState) bool {
		_, differs := differing[name]
		return !differs
	})
}

// unfinished reports whether an interrupted carry may have removed a file, or written only part of it.
func (p *planner) unfinished(ctx context.Context, name string) bool {
	if len(p.past.Pending) == 0 {
		return false
	}
	info, _ := p.files.stat(name)
	if info == nil || info.IsDir() || info.Size() == 0 {
		return true
	}
	if whole, arrived := p.staged[name]; arrived && p.files.isPrefix(name, whole) {
		return true
	}
	return !p.plain() && p.git.In(p.path).CutShort(ctx, name)
}

// compare plans one path.
func (p *planner) compare(ctx context.Context, name string) (err error) {
	if !validPath(name) || p.inGitFolder(name) {
		return badPath(name)
	}
	here, changed := p.now.indexed(name), p.now.changes[name]
	goal, offered := p.offered[name]
	if committed, differs := p.committed[name]; !offered && differs {
		goal = committed
	} else if !offered {
		goal = wire.PathState{Path: here.Path, Index: here.Index}
	}
	earlier := p.earlier[name]
	// A clean file is as git would write it from the index, so it need not be read.
	clean := len(here.Index) > 0 && !changed.unstaged && !here.Assumed && !here.Skipped
	if !clean || offered {
		if here.File, err = p.files.state(name); err != nil {
			return err
		}
		clean = clean || len(here.Index) == 1 && here.File.Blob == here.Index[0].Object && !changed.unstaged
	}
	hasFile := clean || here.File.Blob != ""

	fileIsGoal := offered && sameFile(here.File, goal.File) || !offered && (clean && slices.Equal(here.Index, goal.Index) || !hasFile && len(goal.Index) == 0)
	fileIsEarlier := slices.ContainsFunc(earlier, func(e wire.PathState) bool { return sameFile(here.File, e.File) })
	fileIsSpare := fileIsGoal || clean || fileIsEarlier || !hasFile && (len(here.Index) == 0 || here.Skipped) ||
		hasFile && (here.File.Blob == goal.File.Blob || !offered && len(goal.Index) == 1 && here.File.Blob == goal.Index[0].Object) || p.unfinished(ctx, name)
	indexIsSpare := !changed.staged || slices.Equal(here.Index, goal.Index) || len(p.past.Pending) > 0 && len(here.Index) == 0 || p.stagedByInterrupted(name) ||
		slices.ContainsFunc(earlier, func(e wire.PathState) bool { return slices.Equal(here.Index, e.Index) })

	wasIgnored := !offered && len(here.Index)+len(goal.Index) == 0 && slices.ContainsFunc(earlier, func(e wire.PathState) bool { return e.Ignored })
	switch {
	case wasIgnored:
		return nil // The source may only have stopped listing it.
	case fileIsSpare && indexIsSpare:
	case goal.Ignored && len(here.Index) == 0 || offered && p.unchangedAtSource(goal):
		p.kept = append(p.kept, name)
		return nil
	default:
		p.conflicts = append(p.conflicts, name)
		return nil
	}

	if !sameIndex(here, goal) {
		p.index = append(p.index, goal)
	}
	switch {
	case fileIsGoal:
	case goal.File.Blob != "":
		p.write = append(p.write, goal)
	default:
		if hasFile {
			p.remove = append(p.remove, name)
		}
		if !offered && len(goal.Index) > 0 {
			p.checkout = append(p.checkout, name)
		}
	}
	return nil
}

// unchangedAtSource reports whether an earlier pass of a move has brought exactly this.
func (p *planner) unchangedAtSource(goal wire.PathState) bool {
	if !p.shareable() {
		return false
	}
	paths := p.past.Last.Snapshot.Paths
	at, found := slices.BinarySearchFunc(paths, goal.Path, func(state wire.PathState, name wire.RawPath) int { return cmp.Compare(state.Path, name) })
	return found && sameIndex(paths[at], goal) && paths[at].File == goal.File
}

// inGitFolder reports whether a path is in a folder of the workspace that holds its git files under another name than .git.
func (p *planner) inGitFolder(name string) bool {
	return p.gitFolder != "" && strings.HasPrefix(strings.ToLower(name)+"/", p.gitFolder)
}

// gitFolderIn returns the prefix for inGitFolder.
func gitFolderIn(dir string) string {
	common := workspace.CommonDir(dir)
	if below, err := filepath.Rel(dir, common); common != "" && err == nil && filepath.IsLocal(below) {
		return strings.ToLower(filepath.ToSlash(below)) + "/"
	}
	return ""
}

// checkWayIsClear finds the files that stay where a folder must go, and the folders that stay where a file must.
func (p *planner) checkWayIsClear() error {
	removed := map[string]bool{}
	for _, name := range p.remove {
		removed[name] = true
	}
	inTheWay := func(name string) error {
		if !removed[name] {
			p.conflicts = append(p.conflicts, name)
		}
		return nil
	}
	names := slices.Clone(p.checkout)
	for _, state := range p.write {
		names = append(names, string(state.Path))
	}
	checked := map[string]bool{".": true}
	for _, name := range names {
		if p.files.isFolder(name) {
			if err := p.files.walk(name, inTheWay); err != nil {
				return err
			}
		}
		for dir := path.Dir(name); !checked[dir]; dir = path.Dir(dir) {
			checked[dir] = true
			if info, _ := p.files.stat(dir); info != nil && !info.IsDir() {
				_ = inTheWay(dir)
			}
		}
	}
	return nil
}
