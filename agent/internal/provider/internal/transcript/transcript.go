// Package transcript reads the files of JSON lines in which providers keep conversations.
package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sort"
	"strings"

	"orca-ctl.invalid/orca-ctl/wire"
)

// maxRow is twice the longest line that a holder takes from a provider.
const maxRow = 128 << 20

// Files lists the transcripts that lie exactly depth folders below dir.
func Files(dir string, depth int) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if depth > 0 && !entry.Type().IsRegular() {
			// One folder that cannot be read must not hide the others.
			below, _ := Files(path, depth-1)
			paths = append(paths, below...)
		} else if depth == 0 && strings.HasSuffix(path, ".jsonl") {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// Rows returns a file's lines, each valid until the next.
func Rows(path string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(nil, err)
			return
		}
		defer file.Close()
		lines := bufio.NewScanner(file)
		lines.Buffer(make([]byte, 32<<10), maxRow)
		for lines.Scan() {
			if !yield(lines.Bytes(), nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, fmt.Errorf("read %s: %w", path, err))
		}
	}
}

// Readable is like Rows, but stops silently at an error. It is for searches.
func Readable(path string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for row, err := range Rows(path) {
			if err != nil || !yield(row) {
				return
			}
		}
	}
}

// Holds reports whether proves is true for any row that contains key.
func Holds(path, key string, proves func(row []byte) bool) bool {
	for row := range Readable(path) {
		if key != "" && bytes.Contains(row, []byte(key)) && proves(row) {
			return true
		}
	}
	return false
}

// List returns the conversations that describe finds in paths, newest first.
func List(paths []string, describe func(path string) (wire.Conversation, bool)) []wire.Conversation {
	var found []wire.Conversation
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		if conversation, ok := describe(path); ok {
			conversation.Updated = info.ModTime()
			found = append(found, conversation)
		}
	}
	sort.SliceStable(found, func(a, b int) bool { return found[a].Updated.After(found[b].Updated) })
	return found
}

// Missing is the error for a conversation that has no transcript.
func Missing(name, root, conversation string) error {
	return wire.Remedy{Action: wire.ActionListConversations}.Errorf(wire.CodeSessionNotFound, "%s has no conversation %q in %s", name, conversation, root)
}
