package wire

// WorkspaceKind says what a workspace is.
type WorkspaceKind string

// The kinds of workspace.
const (
	WorkspaceFolder WorkspaceKind = "folder"
	WorkspaceGit    WorkspaceKind = "git"
	// WorkspaceBare is a repository with no files of its own. Worktrees can be made from it.
	WorkspaceBare WorkspaceKind = "bare"
)

// Workspace is a git worktree, or a plain folder that was added as one.
type Workspace struct {
	// ID is the same for as long as the workspace stays at its path.
	ID          string        `json:"id"`
	Kind        WorkspaceKind `json:"kind"`
	Path        string        `json:"path"`
	DisplayName string        `json:"displayName"`
	// Repo is the path of the repository's main worktree, or of the folder itself.
	Repo string `json:"repo"`
	// Branch is empty where none is checked out.
	Branch string `json:"branch,omitempty"`
	// Tickets is the path of the workspace whose tickets serve this one, if any do.
	Tickets string `json:"tickets,omitempty"`
	// State is given in the answer to OpWorkspaces alone.
	State WorktreeState `json:"state,omitempty"`
}

// Place names a file or folder on a host. Only the host interprets it.
type Place struct {
	// Path may start with `~`. A relative one is below the folder of the
	// call's session if it has one, else below Launch.Dir or the home.
	Path string `json:"path"`
	// Name, in an upload, is what the source is called. It lets the host give Reply.Existing.
	Name string `json:"name,omitempty"`
}

// Entry is one file, folder or link of a copy. A file's content follows in
// TypeData frames, and an Entry with End set closes the copy.
type Entry struct {
	// Path is below the thing that is copied, which itself is ".".
	Path string `json:"path,omitempty"`
	// Name, on the first entry, is what the thing is called at its source. "." asks for a folder's content alone.
	Name   string `json:"name,omitempty"`
	Folder bool   `json:"folder,omitempty"`
	Link   string `json:"link,omitempty"`
	Mode   uint32 `json:"mode,omitempty"`
	Size   int64  `json:"size,omitempty"`
	End    bool   `json:"end,omitempty"`
	// Offset, in a move, is how much of the file the receiver has already. Only the rest follows.
	Offset int64 `json:"offset,omitempty"`
}

// Health is the outcome of a Check.
type Health string

// The outcomes.
const (
	Good    Health = "ok"
	Warning Health = "warning"
	Failed  Health = "failed"
	Skipped Health = "skipped"
)

// Check is one diagnostic of the connection to a host, or of the host itself.
type Check struct {
	Name   string `json:"name"`
	Health Health `json:"status"`
	// Detail says what was found and, unless all is well, what to do.
	Detail string `json:"detail"`
}

// Notice is what a host gives the user's notification command, on its standard input.
type Notice struct {
	Version int `json:"version"`
	// Host is the machine's hostname, or a controller's name for it.
	Host    string `json:"host"`
	Session string `json:"session"`
	Name    string `json:"name"`
	Item
}
