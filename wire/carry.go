package wire

import "strconv"

// Carry is the request that both ends get when a workspace is carried from one host, the source, to another, the target.
//
// The source answers OpCarryOut with an Offer. The target gets that in OpCarryIn, and answers with the Made workspace
// if it needs nothing, or else with a Want. The caller passes the Want to the source in a Reply, and relays Data
// and Controls until the target sends a last Reply.
type Carry struct {
	// Move says that a session follows. The source may then be a plain folder, and the target makes a linked worktree
	// rather than switch a checkout to another branch.
	Move bool `json:"move,omitempty"`
	// Measure has the source say how large it is, so that a target without the room refuses before it writes anything.
	Measure bool `json:"measure,omitempty"`
	// Copy holds the patterns of the ignored files that go too.
	Copy []string `json:"copy,omitempty"`
	// Setup makes a set-up due in a checkout that the target has to make.
	Setup bool `json:"setup,omitempty"`
	// Worktree, if set, is the branch of a linked worktree that gets the work in place of the source's branch.
	Worktree string `json:"worktree,omitempty"`
	// Hint is a folder of the target where the repository may be.
	Hint  string `json:"hint,omitempty"`
	Offer *Offer `json:"offer,omitempty"`
}

// Offer describes the source of a Carry.
type Offer struct {
	// Source identifies the workspace, and Repo its repository, among those of all hosts.
	Source string `json:"source"`
	Repo   string `json:"repo"`
	// Lineage lists the snapshots that this workspace was carried from, newest first.
	Lineage []Ancestor `json:"lineage,omitempty"`
	// Name is that of the repository's folder, and Folder the path of the call's place below the workspace.
	Name   string  `json:"name"`
	Folder RawPath `json:"folder,omitempty"`
	// Home says that the place is the user's home, whose files are never carried.
	Home bool `json:"home,omitempty"`
	// Format is git's object format, sha1 or sha256. It is empty for a plain folder.
	Format   string   `json:"format,omitempty"`
	Snapshot Snapshot `json:"snapshot"`
	// History is a sample of the commits of the snapshot's head, newest first and down to the root.
	History []string `json:"history,omitempty"`
	// Shallow lists the commits whose parents the source lacks.
	Shallow []string `json:"shallow,omitempty"`
	Remotes []Remote `json:"remotes,omitempty"`
	// Linked says that the workspace is a linked worktree.
	Linked bool `json:"linked,omitempty"`
	// Base is set for a move, and for a push into a worktree.
	Base Base `json:"base,omitzero"`
	// CheckoutBytes and HistoryBytes are the sizes of the head's files and of its objects. They need Carry.Measure.
	CheckoutBytes int64 `json:"checkoutBytes,omitempty"`
	HistoryBytes  int64 `json:"historyBytes,omitempty"`
}

// Base is what a workspace's work is compared with, and lands on. Its commits are in the history of the head.
type Base struct {
	// Commit is where the work begins, if the workspace was made for it.
	Commit string `json:"commit,omitempty"`
	// Branch is the one that it lands on, and Tip the newest commit of that branch which the head has.
	Branch string `json:"branch,omitempty"`
	Tip    string `json:"tip,omitempty"`
}

// Ancestor names one snapshot of one workspace.
type Ancestor struct {
	Source string `json:"source"`
	Digest string `json:"digest"`
}

// Remote is one URL of a git remote, without credentials.
type Remote struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Push bool   `json:"push,omitempty"`
}

// Snapshot is the state of a workspace: a commit, and all that differs from it.
type Snapshot struct {
	// Head is empty before the first commit, and Branch is empty if HEAD is detached.
	Head   string `json:"head,omitempty"`
	Branch string `json:"branch,omitempty"`
	// Merging lists the commits of a merge that is in progress.
	Merging []string `json:"merging,omitempty"`
	// Paths are sorted.
	Paths []PathState `json:"paths,omitempty"`
}

// PathState is what the index and the folder hold at one path.
type PathState struct {
	Path RawPath `json:"path"`
	// Index has one entry, several in a conflict, and none if the path is untracked or only Intended.
	Index []IndexEntry `json:"index,omitempty"`
	// Intended, Assumed and Skipped are git's intent-to-add, assume-unchanged and skip-worktree flags.
	Intended bool `json:"intended,omitempty"`
	Assumed  bool `json:"assumed,omitempty"`
	Skipped  bool `json:"skipped,omitempty"`
	// Ignored says that git ignores the file.
	Ignored bool `json:"ignored,omitempty"`
	// File is zero if there is none.
	File FileState `json:"file,omitzero"`
}

// IndexEntry is one entry of git's index.
type IndexEntry struct {
	Mode   string `json:"mode"`
	Object string `json:"object"`
	Stage  int    `json:"stage,omitempty"`
}

// FileState describes a file or a symbolic link.
type FileState struct {
	// Blob is the id that git would give its bytes, or its link's target, with no filter applied.
	Blob string `json:"blob"`
	Size int64  `json:"size,omitempty"`
	Mode uint32 `json:"mode,omitempty"`
	Link bool   `json:"link,omitempty"`
}

// Want is what the target of a Carry lacks.
type Want struct {
	// Keep lists commits that must be in the history of the snapshot's head.
	Keep []string `json:"keep,omitempty"`
	// Objects are the commits and staged blobs to send, less the history of Have, which ends at Shallow.
	Objects []string `json:"objects,omitempty"`
	Have    []string `json:"have,omitempty"`
	Shallow []string `json:"shallow,omitempty"`
	// Files are positions in the snapshot's Paths.
	Files []int `json:"files,omitempty"`
}

// RawPath is a relative path with slashes, whose bytes need not be UTF-8. In JSON it has the escapes of a Go string.
type RawPath string

// MarshalText implements encoding.TextMarshaler.
func (p RawPath) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(p))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *RawPath) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(`"` + string(text) + `"`)
	*p = RawPath(path)
	return err
}
