package checkpoint

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"orca-ctl.invalid/orca-ctl/agent/internal/git"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Progress is a line that the `checkpoint` command prints. The last has ID or Failure, and one before it says only that
// the workspace has been read.
type Progress struct {
	ID      ID       `json:"id,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
	// Changes are those since the snapshot that the command was given.
	Changes wire.Changes `json:"changes,omitzero"`
	Failure string       `json:"failure,omitempty"`
	// Lasting says that trying again would be a waste.
	Lasting bool `json:"lasting,omitempty"`
}

// Args are the agent's arguments with which it runs Main. since may be empty.
func Args(folder registry.Folder, since ID) []string {
	return []string{"checkpoint", string(folder), string(since)}
}

// OfSession returns a session's store, in a child of its holder, which has the session's environment.
func OfSession(folder registry.Folder) (*Store, error) {
	record, err := folder.Read()
	if err != nil {
		return nil, err
	}
	in, err := git.OnPath(Root(&record.Session, environ.Home(os.Environ())))
	return Open(folder.Checkpoints(), in), err
}

// Main is the `checkpoint` command, with which a holder takes a snapshot.
func Main(folder registry.Folder, since ID, out io.Writer) error {
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer cancel()
	lines := json.NewEncoder(out)
	store, err := OfSession(folder)
	if err != nil {
		return lines.Encode(Progress{Failure: err.Error(), Lasting: true})
	}
	snapshot, err := store.Take(ctx, func() { _ = lines.Encode(Progress{}) })
	if err != nil {
		return lines.Encode(Progress{Failure: err.Error(), Lasting: wire.CodeOf(err) == wire.CodeTooLarge && !store.isRepo()})
	}
	done := Progress{ID: snapshot.ID, LeftOut: snapshot.LeftOut}
	if since == "" || since == snapshot.ID {
		return lines.Encode(done)
	}
	_ = lines.Encode(Progress{})
	diff, _, diffErr := store.Diff(ctx, Comparison{From: since, To: snapshot.ID, Summary: true})
	if diffErr == nil {
		done.Changes.Files = len(diff.Files)
		for _, file := range diff.Files {
			done.Changes.Added += file.Added
			done.Changes.Removed += file.Removed
		}
	}
	return errors.Join(lines.Encode(done), diffErr, store.Compact(ctx))
}
