package review

import (
	"path"
	"slices"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/highlight"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// unfoldStep is how many unchanged lines one key unfolds at each end of a gap.
	unfoldStep = 20
	// gitContext is how many unchanged lines follow a hunk, unless the file ends sooner.
	gitContext = 3
	// lookBack is how many lines above the screen are lexed, to find a comment or string that is still open.
	lookBack = 20
)

// file is a changed file, or an unchanged one that has comments.
type file struct {
	patch.File
	folded bool
	// read says that its end has been on screen, or that it was folded away by itself.
	read    bool
	loading bool
	// whole is the new file's text, once it has been fetched, and unfolded the lines shown at each end of each gap.
	whole    []string
	unfolded map[int]int

	// lines are those of the hunks and the unfolded ones, in order. gaps are the folded runs among them.
	lines []patch.Line
	gaps  []gap
	// starts has the index in lines at which each hunk starts.
	starts []int
	// comments are listed by the index of the line that they follow. Those whose line is not shown are under -1.
	comments map[int][]wire.Comment

	syntax      *highlight.File
	highlighted map[int]highlight.Line
}

// gap is a run of unchanged lines that is folded away.
type gap struct {
	// before is the index of the line that follows it, and hunk that of the hunk.
	before, hunk int
	// size is 0 at the end of a file whose length is not known.
	size int
}

func newFile(changed patch.File) *file {
	name := path.Base(changed.Path)
	isLock := strings.HasSuffix(name, ".lock") || slices.Contains([]string{"go.sum", "package-lock.json", "pnpm-lock.yaml"}, name)
	f := &file{File: changed, folded: isLock, read: isLock, unfolded: map[int]int{}}
	f.arrange()
	return f
}

// changed reports whether the file is part of the diff.
func (f *file) changed() bool { return f.Status != "" }

// omitted reports whether the file's lines were left out of a diff that is too large.
func (f *file) omitted() bool { return f.changed() && f.Raw == "" }

// arrange lays the hunks and the unfolded lines out in order.
func (f *file) arrange() {
	f.lines, f.gaps, f.starts, f.highlighted = nil, nil, nil, nil
	nextOld, nextNew := 1, 1
	for i, hunk := range f.Hunks {
		if at := slices.IndexFunc(hunk.Lines, func(line patch.Line) bool { return line.New > 0 }); at >= 0 {
			size := hunk.Lines[at].New - nextNew
			f.addUnchanged(i, nextOld, nextNew, size)
			nextOld, nextNew = nextOld+size, nextNew+size
		}
		f.starts, f.lines = append(f.starts, len(f.lines)), append(f.lines, hunk.Lines...)
		for _, line := range hunk.Lines {
			nextOld, nextNew = max(nextOld, line.Old+1), max(nextNew, line.New+1)
		}
	}
	last := f.lines[max(len(f.lines)-gitContext, 0):]
	if f.whole != nil {
		f.addUnchanged(len(f.Hunks), nextOld, nextNew, len(f.whole)-nextNew+1)
	} else if len(last) == gitContext && !slices.ContainsFunc(last, func(line patch.Line) bool { return line.Kind != patch.Context || line.NoNewline }) {
		f.gaps = append(f.gaps, gap{before: len(f.lines), hunk: len(f.Hunks)})
	}
}

// addUnchanged adds the run of unchanged lines before a hunk: its unfolded ends, and a gap for the rest.
func (f *file) addUnchanged(hunk, firstOld, firstNew, size int) {
	head, tail := f.unfolded[hunk], f.unfolded[hunk]
	if hunk == 0 {
		head = 0
	} else if hunk == len(f.Hunks) {
		tail = 0
	}
	for i := 0; i < size; i++ {
		if i >= head && i < size-tail || firstNew+i > len(f.whole) {
			folded := max(size-tail-i, 1)
			f.gaps = append(f.gaps, gap{before: len(f.lines), hunk: hunk, size: folded})
			i += folded - 1
			continue
		}
		f.lines = append(f.lines, patch.Line{Kind: patch.Context, Text: f.whole[firstNew+i-1], Old: firstOld + i, New: firstNew + i, Pair: -1})
	}
}

// setWhole takes the new file's text from a diff of it that leaves no line out.
func (f *file) setWhole(whole patch.File) {
	f.whole = []string{}
	for _, hunk := range whole.Hunks {
		for _, line := range hunk.Lines {
			if line.Kind != patch.Removed {
				f.whole = append(f.whole, line.Text)
			}
		}
	}
}

// hunkOf returns the hunk that holds a line, and the line's index in it. ok is false for an unfolded line.
func (f *file) hunkOf(line int) (hunk, index int, ok bool) {
	hunk, _ = slices.BinarySearch(f.starts, line+1)
	if hunk--; hunk < 0 {
		return 0, 0, false
	}
	index = line - f.starts[hunk]
	return hunk, index, index < len(f.Hunks[hunk].Lines)
}

// pair returns the index of the line that replaces a line or is replaced by it, or -1.
func (f *file) pair(line int) int {
	if hunk, _, ok := f.hunkOf(line); ok && f.lines[line].Pair >= 0 {
		return f.starts[hunk] + f.lines[line].Pair
	}
	return -1
}

func (f *file) changedWords(line int) []patch.Span {
	if hunk, index, ok := f.hunkOf(line); ok {
		return f.Hunks[hunk].Words(index)
	}
	return nil
}

// highlight lexes a line of the new file, after the few before it that have not been lexed yet.
func (f *file) highlight(line int) highlight.Line {
	if f.syntax == nil {
		f.syntax = highlight.ForFile(f.Path)
	}
	if f.highlighted == nil {
		f.highlighted = map[int]highlight.Line{}
	}
	var due []int
	var last highlight.Line
	for i, number := line, f.lines[line].New; i >= max(line-lookBack, 0); i-- {
		if f.lines[i].Kind == patch.Removed {
			continue
		}
		known, found := f.highlighted[i]
		if found || f.lines[i].New != number {
			if f.lines[i].New == number {
				last = known
			}
			break
		}
		due, number = append(due, i), number-1
	}
	for _, i := range slices.Backward(due) {
		last = f.syntax.Line(last, strings.TrimSuffix(f.lines[i].Text, "\r"))
		f.highlighted[i] = last
	}
	return last
}

func (f *file) commentCount() (count int) {
	for _, comments := range f.comments {
		count += len(comments)
	}
	return count
}
