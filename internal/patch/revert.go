package patch

import (
	"fmt"
	"strings"
)

// Divisible reports whether the file's hunks can be applied one by one, which needs a regular file on both sides.
func (f *File) Divisible() bool {
	return strings.HasPrefix(f.OldMode, "100") && strings.HasPrefix(f.NewMode, "100")
}

// HunkPatch returns a patch that `git apply --reverse` takes to undo one hunk of a Divisible file, and nothing else: not
// the other hunks, and no change of name or mode. undone lists the hunks that have been undone already.
func (f *File) HunkPatch(i int, undone []int) string {
	_, rest, _ := strings.Cut(f.Raw, "\n+++ ")
	newName, _, _ := strings.Cut(rest, "\n")
	newName = strings.TrimSuffix(newName, "\t")
	oldName := strings.Replace(newName, "b/", "a/", 1)
	hunk := f.Hunks[i]
	start := hunk.NewStart
	for _, earlier := range undone {
		if earlier < i {
			oldCount, newCount := f.Hunks[earlier].counts()
			start += oldCount - newCount
		}
	}
	oldCount, newCount := hunk.counts()
	_, body, _ := strings.Cut(hunk.Raw, "\n")
	// git takes the match nearest to the start. So both sides get the hunk's place in the file as it is now.
	return fmt.Sprintf("diff --git %s %s\n--- %[1]s\t\n+++ %[2]s\t\n@@ -%d,%d +%[3]d,%[5]d @@\n%s", oldName, newName, start, oldCount, newCount, body)
}

// counts returns how many lines the hunk has on each side.
func (h *Hunk) counts() (oldCount, newCount int) {
	for _, line := range h.Lines {
		oldCount, newCount = oldCount+min(line.Old, 1), newCount+min(line.New, 1)
	}
	return oldCount, newCount
}
