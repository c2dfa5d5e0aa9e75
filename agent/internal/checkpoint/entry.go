package checkpoint

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"sort"
	"strings"
)

// kind is what lies at a path. The values are stored.
type kind uint8

const (
	absent kind = iota
	regular
	symlink
	// nestedRepo is a submodule or another repository, whose files have entries of their own.
	nestedRepo
	// The kinds from here on are left out of a snapshot.
	tooLarge
	noRoom
	unreadable
	skippedRepo
	kinds
)

func (k kind) hasContent() bool { return k == regular || k == symlink }
func (k kind) leftOut() bool    { return k >= tooLarge }

// file is a path's state in the workspace.
type file struct {
	kind kind
	perm uint16
	// blob is the binary git object id of the content.
	blob string
}

// entry is all that a snapshot knows of one path. One without a file and an index entry stands for a deletion.
type entry struct {
	path string
	file file
	// stamp is a fingerprint of the file's times, size and inode. While it stays the same, the file is not read again.
	// Zero says that it must be.
	stamp uint64
	// index holds the path's entries in git's index: see indexEntry.
	index string
}

func (e entry) empty() bool { return e.file.kind == absent && e.index == "" }

func byPath(a, b entry) int { return strings.Compare(a.path, b.path) }

func sortByPath(entries []entry) {
	sort.SliceStable(entries, func(a, b int) bool { return entries[a].path < entries[b].path })
}

// find returns the entry of a path in a sorted list, or an empty one.
func find(entries []entry, path string) entry {
	if i, found := slices.BinarySearchFunc(entries, entry{path: path}, byPath); found {
		return entries[i]
	}
	return entry{path: path}
}

// pairs walks two sorted lists side by side. Where one lacks a path, it gives an empty entry.
func pairs(a, b []entry) iter.Seq2[entry, entry] {
	return func(yield func(entry, entry) bool) {
		for a, b := a, b; len(a) > 0 || len(b) > 0; {
			var x, y entry
			switch {
			case len(a) > 0 && len(b) > 0 && a[0].path == b[0].path:
				x, y, a, b = a[0], b[0], a[1:], b[1:]
			case len(b) == 0 || len(a) > 0 && a[0].path < b[0].path:
				x, y, a = a[0], entry{path: a[0].path}, a[1:]
			default:
				x, y, b = entry{path: b[0].path}, b[0], b[1:]
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// parents gives the folders above a path, innermost first, without the top one.
func parents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "." && dir != "/" && yield(dir); {
			dir = path.Dir(dir)
		}
	}
}

// below reports whether a path lies in one of the folders.
func below(name string, folders map[string]bool) bool {
	if len(folders) > 0 {
		for dir := range parents(name) {
			if folders[dir] {
				return true
			}
		}
	}
	return false
}

// The flags of an indexEntry. The lowest two bits are its stage in a conflict.
const (
	stageMask = 3

	assumeUnchanged = 1 << 2
	skipWorktree    = 1 << 3
	intentToAdd     = 1 << 4
)

// indexModes are the modes that git's index has.
var indexModes = []string{"100644", "100755", "120000", "160000"}

// indexEntry is stored as its flags, its place in indexModes, the length of its object id, and that id.
type indexEntry struct {
	flags  byte
	mode   string
	object string
}

func (e indexEntry) isSubmodule() bool { return e.mode == "160000" }

// indexEntries gives the path's entries in the index: one, or up to three in a conflict.
func (e entry) indexEntries() iter.Seq[indexEntry] {
	return func(yield func(indexEntry) bool) {
		for rest := e.index; len(rest) > 3 && int(rest[1]) < len(indexModes) && len(rest) >= 3+int(rest[2]); rest = rest[3+int(rest[2]):] {
			if !yield(indexEntry{rest[0], indexModes[rest[1]], rest[3 : 3+int(rest[2])]}) {
				return
			}
		}
	}
}

// blobs gives the objects that the entry refers to.
func (e entry) blobs() []string {
	var blobs []string
	if e.file.kind.hasContent() {
		blobs = append(blobs, e.file.blob)
	}
	for staged := range e.indexEntries() {
		if !staged.isSubmodule() && staged.object != e.file.blob {
			blobs = append(blobs, staged.object)
		}
	}
	return blobs
}

// omissions collects the paths that were left out, by reason.
type omissions map[kind][]string

func (o omissions) add(e entry) { o[e.file.kind] = append(o[e.file.kind], e.path) }

// describe gives a sentence for each reason, which begins with lead.
func (o omissions) describe(lead string, limits limits) []string {
	reasons := map[kind]string{
		tooLarge:    fmt.Sprintf("larger than %d MB", limits.file>>20),
		noRoom:      fmt.Sprintf("past the %d MB that a session's checkpoints may take", limits.store>>20),
		unreadable:  "unreadable, or not a file",
		skippedRepo: "another worktree, or a repository with too many files",
	}
	var lines []string
	for kind := tooLarge; kind < kinds; kind++ {
		if len(o[kind]) > 0 {
			lines = append(lines, fmt.Sprintf("%s (%s): %s", lead, reasons[kind], listed(o[kind])))
		}
	}
	return lines
}
