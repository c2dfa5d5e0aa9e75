package wire

import "time"

// Worktree describes a worktree to make.
type Worktree struct {
	// Branch is checked out if it exists, here or on one remote, and else made from Base.
	Branch string `json:"branch"`
	// Base is a revision. Empty means what the call's place has checked out.
	Base string `json:"base,omitempty"`
	// Commit, if set, is what Base stood for earlier. A new branch starts there, though Base may have moved since.
	// It is ignored when a repeated id's payload is compared.
	Commit string `json:"commit,omitempty"`
	// Path is where it goes, if not beside the repository.
	Path string `json:"path,omitempty"`
	// Copy holds patterns of untracked files to bring along.
	Copy []string `json:"copy,omitempty"`
	// Reuse accepts a linked worktree that has the branch already.
	Reuse bool `json:"reuse,omitempty"`
	// Fork gives it a session's files and commit, in place of Base. Branch must then be new.
	Fork *ForkFiles `json:"fork,omitempty"`
	// Setup says whether the repository has a set-up command. A caller that sets it is told in Made what is left to do.
	// It is ignored when a repeated id's payload is compared.
	Setup *bool `json:"setup,omitempty"`
}

// WorktreeState is where a linked worktree is in its life cycle. It is empty for one that is ready.
type WorktreeState string

// The states of a worktree that is not ready.
const (
	WorktreeMaking      WorktreeState = "making"
	WorktreeSetupDue    WorktreeState = "setup_due"
	WorktreeSettingUp   WorktreeState = "setting_up"
	WorktreeSetupFailed WorktreeState = "setup_failed"
	WorktreeRemoving    WorktreeState = "removing"
	// WorktreeMissing is one that git lists, though its folder or that folder's .git file is gone.
	WorktreeMissing WorktreeState = "missing"
)

// Setup is what is left to do of a worktree's set-up.
type Setup struct {
	// ID is the command id to start the set-up under, so that all callers get one session. It is empty if
	// nothing is left to do. If that session runs already, it is the reply's Session.
	ID string `json:"id,omitempty"`
}

// Made is the outcome of making a worktree.
type Made struct {
	Workspace Workspace `json:"workspace"`
	// Folder is the worktree's counterpart of the call's place.
	Folder string `json:"folder"`
	// Commit is the one that a carry has checked out.
	Commit string `json:"commit,omitempty"`
	// Created distinguishes it from an earlier worktree with the same id, which has been removed.
	Created time.Time `json:"created,omitzero"`
	// Reused says that another command made it.
	Reused   bool     `json:"reused,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Setup is nil if the host is too old to track set-ups.
	Setup *Setup `json:"setup,omitempty"`
}

// RepoFile is a repository's own config file, which the controller parses.
type RepoFile struct {
	Path string `json:"path"`
	// Text is empty if there is no such file.
	Text []byte `json:"text,omitempty"`
	// Trusted is the fingerprint of the set-up command that the user has allowed, if any.
	Trusted string `json:"trusted,omitempty"`
}

// Diff is all that differs between a worktree and its base, committed or not.
type Diff struct {
	Base  string     `json:"base"`
	Files []FileDiff `json:"files"`
	// Patch is what `git apply` takes. It is left out, and TooLarge set, past MaxPatch.
	Patch    []byte `json:"patch,omitempty"`
	TooLarge bool   `json:"tooLarge,omitempty"`
}

// FileDiff is one file of a Diff.
type FileDiff struct {
	Path string `json:"path"`
	// Status is added, modified, deleted, renamed or copied; From is the old path of the last two.
	Status  string `json:"status"`
	From    string `json:"from,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}
