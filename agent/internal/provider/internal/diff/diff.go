// Package diff writes unified diffs.
package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// Nowhere is the old name of a new file, and the new name of a deleted one.
const Nowhere = "/dev/null"

// context is the number of unchanged lines around a change.
const context = 3

// Header returns the two lines that open a file's diff.
func Header(from, to string) string { return "--- " + from + "\n+++ " + to + "\n" }

// Unified returns the diff between two texts, and nothing if they are the same file.
func Unified(from, to, before, after string) string {
	if before == after && from == to {
		return ""
	}
	old, fresh := slices.Collect(strings.Lines(before)), slices.Collect(strings.Lines(after))
	var out strings.Builder
	out.WriteString(Header(from, to))
	changes := []lcs.Diff{{End: len(old), ReplEnd: len(fresh)}}
	if len(old) > 0 && len(fresh) > 0 || before == after {
		changes = lcs.DiffLines(old, fresh)
	}
	for len(changes) > 0 {
		n := 1
		for n < len(changes) && changes[n].Start-changes[n-1].End <= 2*context {
			n++
		}
		hunk(&out, old, fresh, changes[:n])
		changes = changes[n:]
	}
	return out.String()
}

func hunk(out *strings.Builder, old, fresh []string, changes []lcs.Diff) {
	first, last := changes[0], changes[len(changes)-1]
	lead, trail := min(context, first.Start), min(context, len(old)-last.End)
	fmt.Fprintf(out, "@@ -%s +%s @@\n", span(first.Start-lead, last.End+trail), span(first.ReplStart-lead, last.ReplEnd+trail))
	at := first.Start - lead
	for _, change := range changes {
		mark(out, ' ', old[at:change.Start])
		mark(out, '-', old[change.Start:change.End])
		mark(out, '+', fresh[change.ReplStart:change.ReplEnd])
		at = change.End
	}
	mark(out, ' ', old[at:at+trail])
}

func span(start, end int) string {
	if start == end {
		return fmt.Sprintf("%d,0", start)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func mark(out *strings.Builder, sign byte, lines []string) {
	for _, line := range lines {
		out.WriteByte(sign)
		out.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			out.WriteString("\n\\ No newline at end of file\n")
		}
	}
}
