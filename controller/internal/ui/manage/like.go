package manage

import (
	"cmp"
	"strings"
	"unicode"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// These bound the branch and the title that are made from a prompt.
const (
	branchWords = 5
	branchBytes = 40
	titleBytes  = 60
)

// CanStartLike reports whether FormOptions.Like takes a session: it must be a chat in a git repository.
func CanStartLike(s *wire.Session) bool {
	return s != nil && s.Route == wire.Structured && s.Role == "" && s.Workspace != nil && s.Workspace.Kind == wire.WorkspaceGit
}

// choicesOf gives a session's settings, and its folder in the main checkout, which a new branch starts from.
func choicesOf(s *wire.Session) Choices {
	folder := s.Workspace.Repo
	if below, inside := strings.CutPrefix(s.Cwd, s.Workspace.Path); inside {
		folder += below
	}
	return Choices{Folder: folder, Provider: s.Provider, Options: s.Options, View: "chat"}
}

// newBranch names a branch after the prompt. Its suffix keeps it from being one that exists, which would be checked out instead.
func (f *form) newBranch() string {
	start := plain.Head(f.prompt.value(), 10*branchBytes)
	words := strings.FieldsFunc(strings.ToLower(start), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := plain.Head(strings.Join(words[:min(len(words), branchWords)], "-"), branchBytes)
	return cmp.Or(strings.TrimRight(name, "-"), "work") + "-" + f.branchSuffix
}
