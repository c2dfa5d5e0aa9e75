// Package patch is the model of a parsed diff: files, hunks and numbered lines. It draws nothing.
//
// Parsing takes one pass and never fails. Text is kept byte for byte, carriage returns included, so a hunk can be
// quoted or applied as it is; [Visible] makes it safe to show. The general diff libraries drop those bytes, and parse
// names that a host has listed already.
package patch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/wire"
)

// File is one changed file.
type File struct {
	wire.FileDiff
	// OldMode and NewMode are git's octal modes. Each is empty if that side has no file, or git gave no mode.
	OldMode, NewMode string
	// NewBlob starts the object id of the new content. It is empty if only the name or mode changed.
	NewBlob string
	// Hunks is empty for a binary file, a change of name or mode alone, and a diff that is too large.
	Hunks []Hunk
	// Raw is the file's part of the patch.
	Raw string
}

// Hunk is a run of changed lines with their context.
type Hunk struct {
	// OldStart and NewStart are the numbers in the hunk's header.
	OldStart, NewStart int
	// Heading is the enclosing function or section, if git found one.
	Heading string
	Lines   []Line
	// Raw is the hunk's part of the patch, from its header on.
	Raw string
}

// Kind is a line's first character in a patch.
type Kind byte

// The kinds of line.
const (
	Context Kind = ' '
	Added   Kind = '+'
	Removed Kind = '-'
)

// Line is one line of a hunk.
type Line struct {
	// Text lacks the line feed, but keeps a carriage return before it.
	Text string
	// Old and New count from 1. Each is 0 if the line is not on that side.
	Old, New int
	// Pair is the index in the hunk of the line that this one replaces or is replaced by, or -1.
	Pair int
	Kind Kind
	// NoNewline says that the file ends after this line, without a line feed.
	NoNewline bool
}

const fileStart = "diff --git "

// Parse returns a File for each of diff.Files, in the same order.
func Parse(diff wire.Diff) []File {
	files := make([]File, len(diff.Files))
	byNames := make(map[string]*File, len(files))
	for i, listed := range diff.Files {
		files[i].FileDiff = listed
		byNames[validUTF8("a/"+files[i].OldPath()+" b/"+listed.Path)] = &files[i]
	}
	for rest := string(diff.Patch); rest != ""; {
		var section string
		section, rest = cutBefore(rest, fileStart)
		header, body, _ := strings.Cut(section, "\n")
		if file := byNames[validUTF8(unquoteNames(strings.TrimPrefix(header, fileStart)))]; file != nil {
			// A file that became a link, or the reverse, has two sections: a deletion and a creation.
			file.Raw += section
			file.parseSection(body)
		}
	}
	return files
}

// cutBefore splits text before the next line, other than the first, that starts with prefix.
func cutBefore(text, prefix string) (before, rest string) {
	if at := strings.Index(text, "\n"+prefix); at >= 0 {
		return text[:at+1], text[at+1:]
	}
	return text, ""
}

// validUTF8 replaces each invalid byte as JSON does, so that a listed name matches its header in the patch.
func validUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// unquoteNames removes the quoting from the two names of a section's header. git quotes each on its own.
func unquoteNames(names string) string {
	var out strings.Builder
	for quoted := false; names != ""; {
		switch {
		case names[0] == '"':
			quoted, names = !quoted, names[1:]
		case quoted && names[0] == '\\':
			value, _, tail, err := strconv.UnquoteChar(names, '"')
			if err != nil {
				return ""
			}
			out.WriteByte(byte(value))
			names = tail
		default:
			out.WriteByte(names[0])
			names = names[1:]
		}
	}
	return out.String()
}

func (f *File) parseSection(body string) {
	headers, rest := cutBefore(body, "@@ ")
	for line := range strings.Lines(headers) {
		words := strings.Fields(line)
		switch {
		case line == "GIT binary patch\n":
			return
		case len(words) < 2:
		case strings.HasPrefix(line, "old mode "), strings.HasPrefix(line, "deleted file mode "):
			f.OldMode = words[len(words)-1]
		case strings.HasPrefix(line, "new mode "), strings.HasPrefix(line, "new file mode "):
			f.NewMode = words[len(words)-1]
		case words[0] == "index":
			_, f.NewBlob, _ = strings.Cut(words[1], "..")
			if len(words) == 3 {
				f.OldMode, f.NewMode = words[2], words[2]
			}
		}
	}
	for rest != "" {
		var raw string
		raw, rest = cutBefore(rest, "@@ ")
		f.Hunks = append(f.Hunks, parseHunk(raw))
	}
}

func parseHunk(raw string) Hunk {
	header, body, _ := strings.Cut(raw, "\n")
	ranges, heading, _ := strings.Cut(strings.TrimPrefix(header, "@@ -"), " @@")
	oldRange, newRange, _ := strings.Cut(ranges, " +")
	hunk := Hunk{OldStart: rangeStart(oldRange), NewStart: rangeStart(newRange), Heading: strings.TrimSpace(heading), Raw: raw}
	hunk.Lines = make([]Line, 0, strings.Count(body, "\n"))
	oldNumber, newNumber := hunk.OldStart, hunk.NewStart
	for text := range strings.Lines(body) {
		line := Line{Kind: Kind(text[0]), Text: strings.TrimSuffix(text[1:], "\n"), Pair: -1}
		switch line.Kind {
		case Added:
			line.New, newNumber = newNumber, newNumber+1
		case Removed:
			line.Old, oldNumber = oldNumber, oldNumber+1
		case '\\':
			if len(hunk.Lines) > 0 {
				hunk.Lines[len(hunk.Lines)-1].NoNewline = true
			}
			continue
		default: // With diff.suppressBlankEmpty, an empty line of context lacks its space.
			line.Kind, line.Old, line.New = Context, oldNumber, newNumber
			oldNumber, newNumber = oldNumber+1, newNumber+1
		}
		hunk.Lines = append(hunk.Lines, line)
	}
	pairLines(hunk.Lines)
	return hunk
}

func rangeStart(lineRange string) int {
	start, _, _ := strings.Cut(lineRange, ",")
	number, _ := strconv.ParseUint(start, 10, 31)
	return int(number)
}

// pairLines pairs each run of removed lines, in order, with the added lines that follow it.
func pairLines(lines []Line) {
	for i := 0; i < len(lines); i++ {
		removed := i
		for i < len(lines) && lines[i].Kind == Removed {
			i++
		}
		for added := i; removed < i && added < len(lines) && lines[added].Kind == Added; removed, added = removed+1, added+1 {
			lines[removed].Pair, lines[added].Pair = added, removed
		}
	}
}

// OldPath is the file's path before the change.
func (f *File) OldPath() string {
	if f.From != "" {
		return f.From
	}
	return f.Path
}

// Digest identifies the file's change. It differs if either side's content, name or mode does.
func (f *File) Digest() string {
	sum := sha256.Sum256([]byte(f.Raw))
	return hex.EncodeToString(sum[:16])
}

// DigestOf identifies all the changes of a diff.
func DigestOf(diff wire.Diff) string {
	sum := sha256.New()
	for _, file := range diff.Files {
		fmt.Fprintf(sum, "%q %d %d\n", validUTF8(file.Path), file.Added, file.Removed)
	}
	_, _ = sum.Write(diff.Patch)
	return hex.EncodeToString(sum.Sum(nil)[:16])
}

// Note describes what the hunks do not show, such as a change of mode. It is empty if there is nothing to say.
func (f *File) Note() string {
	var notes []string
	kinds := map[string]string{"100644": "regular file", "100755": "executable", "120000": "symbolic link", "160000": "submodule"}
	before, after := kinds[f.OldMode], kinds[f.NewMode]
	switch {
	case before != "" && after != "" && before != after:
		notes = append(notes, before+" → "+after)
	case after != "" && f.NewMode != "100644":
		notes = append(notes, after)
	case before != "" && f.OldMode != "100644":
		notes = append(notes, before)
	}
	switch {
	case f.Binary:
		notes = append(notes, "binary")
	case f.Raw != "" && len(f.Hunks) == 0 && (f.Status == "added" || f.Status == "deleted"):
		notes = append(notes, "empty")
	}
	return strings.Join(notes, ", ")
}
