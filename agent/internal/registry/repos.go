package registry

import (
	"errors"
	"io/fs"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/internal/partialjson"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Repos lists the workspaces that were added to a host.
type Repos struct {
	Version int `json:"version"`
	// Paths are the repositories and plain folders that were added.
	Paths []string `json:"paths"`
	// Trusted maps a repository to the fingerprint of the set-up that its user has allowed.
	Trusted map[string]string `json:"trusted,omitempty"`
}

func (r Registry) repos() string { return filepath.Join(string(r), "repos.json") }

// Repos reads the list. If it is damaged, it returns the error together with what can be read.
func (r Registry) Repos() (Repos, error) {
	var repos Repos
	content, err := readFile(r.repos())
	if errors.Is(err, fs.ErrNotExist) {
		return repos, nil
	}
	if err != nil {
		return repos, err
	}
	err = partialjson.Unmarshal(content, &repos)
	if repos.Version > formatVersion {
		return repos, newerFormat(r.repos())
	}
	if err != nil || repos.Version < 1 {
		return repos, wire.Remedy{Action: wire.ActionAddRepo}.Errorf(wire.CodeJournalDamaged, "%s is damaged, and only %q can be read in it (adding any folder makes a new list with those, and keeps this one as repos.json.damaged)", r.repos(), repos.Paths)
	}
	return repos, nil
}

// EditRepos changes the list. A damaged one is set aside.
func (r Registry) EditRepos(edit func(*Repos)) error {
	lock, err := r.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	repos, err := r.Repos()
	if wire.CodeOf(err) == wire.CodeJournalDamaged {
		err = rename(r.repos(), r.repos()+".damaged")
	}
	if err != nil {
		return err
	}
	edit(&repos)
	repos.Version = formatVersion
	content, err := wire.Marshal(repos)
	if err != nil {
		return err
	}
	return replace(r.repos(), r.repos()+".new", content)
}
