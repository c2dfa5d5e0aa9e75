package checkpoint

import (
	"os"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Top is the folder that the snapshots' paths are relative to.
func (s *Store) Top() string { return s.root() }

// Blobs returns the object id of each path's content in a snapshot, or "" if it has none. It fails with
// wire.CodeTooLarge for a path that the snapshot has left out.
func (s *Store) Blobs(id ID, paths []string) ([]string, error) {
	log, err := s.readLog()
	if err != nil {
		return nil, err
	}
	state, err := log.snapshot(id)
	if err != nil {
		return nil, err
	}
	blobs := make([]string, len(paths))
	for i, path := range paths {
		e := find(state.entries, path)
		if e.file.kind.leftOut() {
			return nil, wire.Errorf(wire.CodeTooLarge, "%s", omissions{e.file.kind: {path}}.describe("no snapshot holds this file", s.limits)[0])
		}
		blobs[i] = hexID(e.file.blob)
	}
	return blobs, nil
}

// Verbatim returns git in the workspace as snapshots see it: without its repository, and converting no file.
// A patch from Diff applies there.
func (s *Store) Verbatim() (git.Git, error) {
	err := os.MkdirAll(s.path("info"), 0o700)
	if err == nil {
		err = writeSynced(s.path("info", "attributes"), "* -text -filter -ident -working-tree-encoding\n")
	}
	return s.user.With("GIT_DIR="+s.dir, "GIT_WORK_TREE="+s.root()), registry.StorageError(err)
}
