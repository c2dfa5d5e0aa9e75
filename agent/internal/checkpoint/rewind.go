package checkpoint

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// RestoreOutcome is what the `restore` command prints.
type RestoreOutcome struct {
	// Present is the snapshot that it took.
	Present ID          `json:"present,omitempty"`
	Notes   []string    `json:"notes,omitempty"`
	Error   *wire.Error `json:"error,omitempty"`
}

// RestoreArgs are the agent's arguments with which it runs RestoreMain.
func RestoreArgs(folder registry.Folder, request Restore) []string {
	encoded, _ := json.Marshal(request)
	return []string{"restore", string(folder), string(encoded)}
}

// RestoreMain is the `restore` command, with which a holder rewinds files. Given no From, it changes nothing: it takes
// that snapshot, and checks that To, if there is one, can be restored.
func RestoreMain(folder registry.Folder, encoded string, out io.Writer) error {
	var request Restore
	if err := json.Unmarshal([]byte(encoded), &request); err != nil {
		return err
	}
	var outcome RestoreOutcome
	store, err := OfSession(folder)
	switch {
	case err != nil:
	case request.From == "":
		outcome.Present, err = store.prepareRestore(context.Background(), request.To)
	default:
		var restored *Restored
		if restored, err = store.Restore(context.Background(), request); err == nil {
			outcome.Notes = restored.Notes
		}
	}
	outcome.Error = wire.ErrorOf(err)
	return json.NewEncoder(out).Encode(outcome)
}

func (s *Store) prepareRestore(ctx context.Context, to ID) (ID, error) {
	present, err := s.Take(ctx, nil)
	if err != nil {
		return "", err
	}
	if to == "" {
		return present.ID, nil
	}
	log, err := s.readLog()
	if err == nil {
		_, err = log.count(to)
	}
	return present.ID, cmp.Or(err, s.CheckUnlocked())
}
