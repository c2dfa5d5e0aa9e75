// Package move carries a session's own files from one host to another: its journal, its provider's conversation, its
// checkpoints, and what else its folder has. The workspace travels apart.
//
// Each pass sends only what the target lacks, so one made while the session runs leaves little for the last. The target
// trusts none of it: all lands in its Arrival, from where only the files that it finds to be the conversation's go further.
package move

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/agent/internal/registry"
	"orca-ctl.invalid/orca-ctl/wire"
)

// The names of what a pass sends.
const (
	// conversationDir is laid out as the provider's root is.
	conversationDir = "conversation"
	// sessionDir has files of the session's folder.
	sessionDir    = "session"
	departureFile = "departure.jsonl"
	// checkpointsFile has those that are new in this pass.
	checkpointsFile = "checkpoints"
	// recordFile comes last, and only once the session is fenced. So a target that has it has all.
	recordFile = "record.json"
)

const (
	// maxFiles bounds the files of one session. A long conversation has a few thousand.
	maxFiles  = 50_000
	chunkSize = 64 << 10
)

func carrier(name string) (provider.Carrier, error) {
	p, err := known.Lookup(name, wire.Program{})
	if err == nil && p.Carrier == nil {
		err = wire.Errorf(wire.CodeUnsupported, "the conversations of %s cannot be carried", name)
	}
	return p.Carrier, err
}

// Files is what a session takes along besides its journal and its checkpoints.
type Files struct {
	// Paths are by the names that the files are sent under.
	Paths map[string]string
	// Needs is the oldest version of the provider that is known to read them, if that matters.
	Needs string
}

// List finds the files of a session that needs these conversations.
func List(folder registry.Folder, record *registry.Record, conversations []string) (Files, error) {
	files := Files{Paths: map[string]string{}}
	from, err := carrier(record.Session.Provider)
	if err != nil {
		return files, err
	}
	for _, conversation := range conversations {
		for _, file := range from.Files(record.Session.Root, conversation) {
			files.Needs = cmp.Or(files.Needs, file.Needs)
			files.Paths[conversationDir+"/"+file.Name] = filepath.Join(record.Session.Root, file.Name)
		}
	}
	for _, path := range folder.Summaries() {
		files.Paths[sessionDir+"/"+filepath.Base(path)] = path
	}
	if len(files.Paths) > maxFiles {
		return files, wire.Errorf(wire.CodeTooLarge, "the conversation of %s has %d files, and at most %d can be moved", record.Session.Name, len(files.Paths), maxFiles)
	}
	return files, nil
}

// Size is about how much room a session with these files takes.
func Size(folder registry.Folder, files Files) int64 {
	size := sizeOf(folder.Journal())
	_ = filepath.WalkDir(folder.Checkpoints(), func(path string, _ fs.DirEntry, _ error) error {
		size += 2 * sizeOf(path)
		return nil
	})
	for _, path := range files.Paths {
		size += 2 * sizeOf(path) // The target copies it from where it is staged.
	}
	return size
}

func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// sum is the wire.StagedFile.Sum of a file's first size bytes, or empty if it has fewer.
func sum(file io.ReaderAt, size int64) string {
	hash := sha256.New()
	if _, err := io.CopyN(hash, io.NewSectionReader(file, 0, size), size); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
