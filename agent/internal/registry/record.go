package registry

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/proc"
	"orca-ctl.invalid/orca-ctl/wire"
)

// formatVersion is the version of records, and of what is left of them after removal.
const formatVersion = 1

// fencedVersion is that of the record of a session which must not run here, because of a move. Programs that know nothing of
// moves refuse it.
const fencedVersion = 2

// Record is all that a verdict needs, so that none depends on a holder answering.
// After its creation only the session's holder writes it.
type Record struct {
	Version int `json:"version"`
	// Session has no verdict: see Judge.
	Session wire.Session `json:"session"`
	Claim   Claim        `json:"claim"`
	// Place is where the session last ran, or was made.
	Place proc.Place `json:"place"`
	// Run is the latest run, or nil before the first.
	Run *Run `json:"run,omitempty"`
	// Source is the conversation that the session forks or adopts.
	Source *Source `json:"source,omitempty"`
	// Commit is what its workspace had checked out when it was made.
	Commit string `json:"commit,omitempty"`
	// LedgerDue is the number of the last event that the ledger must have. A holder that keeps no ledger leaves it zero.
	LedgerDue uint64 `json:"ledgerDue,omitempty"`
	// LastSaid is Session.Last as the last turn that had any left it. It outlasts a turn that fails without a word.
	LastSaid string `json:"lastSaid,omitempty"`
	// Turns is kept for a session in a race.
	Turns Turns `json:"raceTurns,omitzero"`
	// KeepDays is wire.Launch.KeepDays.
	KeepDays int `json:"keepDays,omitempty"`
	// Login says that the session runs its provider's login.
	Login bool `json:"login,omitempty"`
	// Untitled says that the session was given no title, name or branch, and takes its title from its first prompt.
	Untitled bool `json:"untitled,omitempty"`
	// Hops are the moves that brought it here, oldest first. RefusedMoves counts those from here that did not happen.
	Hops         []Hop `json:"hops,omitempty"`
	RefusedMoves int   `json:"refusedMoves,omitempty"`
	// Expected, while it arrives, is the conversation that its provider must find, and ArrivalOrder the place for its tab.
	Expected     string  `json:"expected,omitempty"`
	ArrivalOrder float64 `json:"arrivalOrder,omitempty"`
	// Rewinding says that a rewind has begun to change files, and is not done.
	Rewinding bool `json:"rewinding,omitempty"`
	// RootSet says that the provider was told its root, and did not use its default.
	RootSet bool `json:"rootSet,omitempty"`
}

// Claim is the command that started a session.
type Claim struct {
	ID   string `json:"id"`
	Hash string `json:"hash"`
}

// Source is a conversation that began before its session.
type Source struct {
	Conversation string `json:"conversation"`
	Fork         bool   `json:"fork,omitempty"`
	// Spent is what it had used by then, where that is known.
	Spent wire.Usage `json:"spent,omitzero"`
}

// Run is one process of a session.
type Run struct {
	Process proc.Identity `json:"process"`
	Holder  proc.Identity `json:"holder"`
	Exit    *Exit         `json:"exit,omitempty"`
	// Replacing says that its holder is ending it, to start another in its place.
	Replacing bool `json:"replacing,omitempty"`
}

// Exit is the end of a run.
type Exit struct {
	// Code is nil if nobody saw it.
	Code     *int   `json:"code,omitempty"`
	Evidence string `json:"evidence"`
	// Lost is set if nobody asked for the process to end, and no holder saw it end.
	Lost bool `json:"lost,omitempty"`
	// Stopped is set if a user asked for it to end.
	Stopped bool `json:"stopped,omitempty"`
}

// version is the one that the record is written with.
func (r *Record) version() int {
	if r.Session.Move != nil || r.Session.MovedTo != nil {
		return fencedVersion
	}
	return formatVersion
}

// Unended reports whether the record has a run whose end is not written down.
func (r *Record) Unended() bool { return r.Run != nil && r.Run.Exit == nil }

// Orchestrates reports whether the session is the Orchestrator of this workspace.
func (r *Record) Orchestrates(workspace *wire.Workspace) bool {
	own := r.Session.Workspace
	return r.Session.Role == wire.Orchestrator && own != nil && workspace != nil && own.ID == workspace.ID
}

// Read reads the session's record.
func (f Folder) Read() (*Record, error) {
	content, err := readFile(f.record())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(f.ID())
	}
	if err != nil {
		return nil, err
	}
	return f.decode(content)
}

func (f Folder) decode(content []byte) (*Record, error) {
	record := new(Record)
	err := json.Unmarshal(content, record)
	if record.Version > record.version() {
		return nil, newerFormat(f.record())
	}
	if err != nil || !intact(content) || record.Version < 1 || record.Session.ID != f.ID() || record.Run != nil && record.Run.Process.PID <= 0 {
		return nil, wire.Remedy{Action: wire.ActionForget, Session: f.ID()}.Errorf(wire.CodeJournalDamaged, "the record %s is damaged; restore it from a backup", f.record())
	}
	return record, nil
}

// sumField ends a record, with a checksum of all before it: a wrong digit in a pid would be a false verdict.
const sumField = `,"sum":"`

func withSum(fields []byte) []byte {
	return fmt.Appendf(nil, `%s%s%08x"}`, fields, sumField, crc32.ChecksumIEEE(fields))
}

// intact accepts a record without a sum, so that one can be repaired by hand.
func intact(content []byte) bool {
	fields, _, summed := bytes.Cut(content, []byte(sumField))
	return !summed || bytes.Equal(bytes.TrimSpace(content), withSum(fields))
}

func newerFormat(path string) error {
	return wire.Errorf(wire.CodeNewerFormat, "%s was written by a newer orca-ctl; upgrade this one", path)
}

// Write replaces the session's record, durably.
func (f Folder) Write(record *Record) error {
	if err := f.Update(record); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(f.record()))
}

// Update is like Write but does not sync the folder, so a crash may restore the previous record. It is for changes that
// the journal has too.
func (f Folder) Update(record *Record) error {
	record.Version = record.version()
	content, err := wire.Marshal(record)
	if err != nil {
		return err
	}
	return swap(f.record(), f.file("record.new"), withSum(content[:len(content)-1]))
}
