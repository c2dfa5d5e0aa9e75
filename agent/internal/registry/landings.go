package registry

import (
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/wire"
)

// landing is the receipt for a landing. It is stored with the sessions' tombstones, and expires as they do.
type landing struct {
	Versioned
	Hash   string       `json:"hash"`
	Landed *wire.Landed `json:"landed"`
}

func (f Folder) landing(id string) string {
	return filepath.Join(f.Registry().removed(), "landing-"+hashedName(f.ID()+"/"+id))
}

// LockLanding waits until no other landing is under way in a repository.
func (r Registry) LockLanding(repo string) (*os.File, error) { return r.LockRepo("landing " + repo) }

// NoteLanding records the outcome of a command that has landed the session's work.
func (f Folder) NoteLanding(claim Claim, landed wire.Landed) error {
	return Store(f.landing(claim.ID), &landing{Hash: claim.Hash, Landed: &landed})
}

// Landing returns the outcome of this command, or nil if it has not landed anything.
func (f Folder) Landing(claim Claim) (*wire.Landed, error) {
	var done landing
	if err := Load(f.landing(claim.ID), &done); err != nil {
		return nil, err
	}
	if done.Landed != nil && done.Hash != claim.Hash {
		return nil, Conflict(claim.ID)
	}
	return done.Landed, nil
}
