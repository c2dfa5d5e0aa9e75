// Package changes stores a snapshot of what a session had changed in its worktree when its last turn ended, with the
// time of each change. A recap can then count files and commits without running git.
package changes

import (
	"context"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Timeout bounds git's work on one snapshot.
const Timeout = time.Minute

// clockSlack allows for a file system whose clock is coarse or a little ahead.
const clockSlack = 2 * time.Second

// Turn is the event that ended a turn.
type Turn struct {
	Seq  uint64    `json:"seq"`
	Time time.Time `json:"time"`
}

// Snapshot is the content of a session's changes.json.
type Snapshot struct {
	registry.Versioned
	// Turn is the turn after which the snapshot was taken.
	Turn Turn `json:"turn"`
	// Total is nil if git has never given a diff.
	Total *wire.Changes `json:"total,omitempty"`
	// Files and Commits give the Unix time in milliseconds of each change. A file's key is a
	// fingerprint of its name and state, so a file that changes again gets a new time.
	Files   map[string]int64 `json:"files,omitempty"`
	Commits map[string]int64 `json:"commits,omitempty"`
	// Failure is why git gave no diff after Turn. The other fields are then those of an earlier turn.
	Failure string `json:"failure,omitempty"`
}

// Worktree is the git worktree that the session runs in, or "".
func Worktree(session *wire.Session) string {
	if w := session.Workspace; w != nil && w.Kind == wire.WorkspaceGit {
		return w.Path
	}
	return ""
}

// Load reads a session's snapshot. One that is missing or damaged is empty.
func Load(path string) (*Snapshot, error) {
	s := new(Snapshot)
	err := registry.Load(path, s)
	if wire.CodeOf(err) == wire.CodeJournalDamaged {
		return new(Snapshot), nil
	}
	return s, err
}

// Repeat stores the snapshot that was taken after the turn last as that of a turn which has changed nothing, without running
// git. It reports whether it could.
func Repeat(folder registry.Folder, last, turn Turn) bool {
	s, err := Load(folder.Changes())
	if err != nil || s.Total == nil || s.Failure != "" || s.Turn.Seq != last.Seq {
		return false
	}
	s.Turn = turn
	return registry.Store(folder.Changes(), s) == nil
}

// After counts the files that last changed, and the commits that were made, after a moment.
func (s *Snapshot) After(moment time.Time) (files, commits int) {
	count := func(times map[string]int64) (n int) {
		for _, at := range times {
			if at > moment.UnixMilli() {
				n++
			}
		}
		return n
	}
	return count(s.Files), count(s.Commits)
}

// Next takes the snapshot that follows s, after a turn. If git fails, the snapshot records that, so that git is not run
// again for the same turn. It returns an error only if ctx has ended.
func (s *Snapshot) Next(ctx context.Context, in git.Git, record *registry.Record, turn Turn) (*Snapshot, error) {
	limited, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	in = in.Unattended()
	var commits map[string]time.Time
	diff, _, err := in.Diff(limited, git.Comparison{Commit: record.Commit, Started: record.Session.Created, Summary: true})
	if err == nil {
		commits, err = in.CommitsAfter(limited, diff.Base)
	}
	if err != nil {
		failed := *s
		failed.Turn, failed.Failure = turn, err.Error()
		return &failed, ctx.Err()
	}
	next := &Snapshot{Turn: turn, Total: &wire.Changes{Files: len(diff.Files)}, Files: map[string]int64{}, Commits: map[string]int64{}}
	late := turn.Time.Add(clockSlack)
	for _, file := range diff.Files {
		next.Total.Added += file.Added
		next.Total.Removed += file.Removed
		key, modified := fingerprint(in.Dir, file)
		// A file that a later turn has modified is counted with that turn.
		if !record.Session.InTurn || !modified.After(late) {
			next.Files[key] = s.date(s.Files[key], modified, turn)
		}
	}
	for commit, made := range commits {
		if !made.After(late) {
			// Git rounds times down to the second.
			next.Commits[commit] = s.date(s.Commits[commit], made.Add(time.Second), turn)
		}
	}
	return next, nil
}

// date returns the time of a change: the one already recorded, else the file's or commit's own if that is plausible,
// else the turn's end.
func (s *Snapshot) date(known int64, own time.Time, turn Turn) int64 {
	switch {
	case known != 0:
		return known
	case own.UnixMilli() > max(s.Turn.Time.UnixMilli(), 0) && own.Before(turn.Time):
		return own.UnixMilli()
	}
	return turn.Time.UnixMilli()
}

// fingerprint also gives the time of the file's change, where the file system has it.
func fingerprint(worktree string, file wire.FileDiff) (key string, modified time.Time) {
	hash := fnv.New64a()
	fmt.Fprintln(hash, file.Path, file.Status)
	if info, err := os.Lstat(filepath.Join(worktree, file.Path)); err == nil {
		fmt.Fprintln(hash, info.Size(), info.ModTime().UnixNano())
		if file.From == "" { // A rename keeps the old time.
			modified = info.ModTime()
		}
	}
	return strconv.FormatUint(hash.Sum64(), 36), modified
}
