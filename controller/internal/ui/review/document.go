package review

import (
	"cmp"
	"slices"

	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/wire"
)

const noSelection = -1

// document is the changes as a list of rows, with a cursor and a selection.
type document struct {
	files []*file
	rows  []row
	// split says that the rows have the old and the new file side by side, and onOld that the cursor is on the old side.
	split, onOld bool
	// top is the first row on screen. anchor is the other end of the selection, or noSelection.
	cursor, top, anchor int
	// skip is how many bytes of the cursor's line are scrolled away, if that is too long for the screen.
	skip int
}

type rowKind uint8

const (
	fileRow rowKind = iota
	// noteRow says why a file has no lines.
	noteRow
	gapRow
	lineRow
	commentRow
)

// row is what the cursor can be on. It may take several lines of the screen.
type row struct {
	kind rowKind
	file *file
	// left and right are a lineRow's indices in file.lines, or -1. In one column they are the same.
	left, right int
	// index is that of a gap, or of a comment among those that follow the line right.
	index int
}

func (r row) comment() wire.Comment { return r.file.comments[r.right][r.index] }

// current is the cursor's row. Its file is nil if there are no rows.
func (d *document) current() row {
	if len(d.rows) == 0 {
		return row{}
	}
	return d.rows[d.cursor]
}

// lineOf returns the index of the line that a lineRow stands for: the one on the cursor's side, if it has one there.
func (d *document) lineOf(r row) int {
	if r.right < 0 || d.onOld && r.left >= 0 {
		return r.left
	}
	return r.right
}

// setFiles shows other changes. A file whose change is the same stays as it is.
func (d *document) setFiles(changed []patch.File, comments []wire.Comment) {
	d.keepingPlace(func() {
		known := d.byPath()
		d.files = nil
		for _, c := range changed {
			f := known[c.Path]
			if f == nil || f.Raw != c.Raw || f.FileDiff != c.FileDiff {
				f = newFile(c)
			}
			d.files = append(d.files, f)
		}
		d.placeComments(comments)
	})
}

func (d *document) byPath() map[string]*file {
	files := make(map[string]*file, len(d.files))
	for _, f := range d.files {
		files[f.Path] = f
	}
	return files
}

func (d *document) setComments(comments []wire.Comment) {
	d.keepingPlace(func() { d.placeComments(comments) })
}

// placeComments puts each comment after its line. One on a file that has not changed gets a file of its own.
func (d *document) placeComments(comments []wire.Comment) {
	d.files = slices.DeleteFunc(d.files, func(f *file) bool { return !f.changed() })
	for _, f := range d.files {
		f.comments = nil
	}
	files := d.byPath()
	for _, comment := range comments {
		f := files[comment.Path]
		if f == nil {
			f = &file{File: patch.File{FileDiff: wire.FileDiff{Path: comment.Path}}}
			files[f.Path], d.files = f, append(d.files, f)
		}
		if f.comments == nil {
			f.comments = map[int][]wire.Comment{}
		}
		line := patch.Locate(comment, f.lines)
		f.comments[line] = append(f.comments[line], comment)
	}
}

// place names a row in a way that outlasts a change of the rows.
type place struct {
	path, comment string
	kind          rowKind
	removed       bool
	// number is the line's, or that of the line before the row.
	number int
}

func (d *document) placeOf(r row) place {
	p := place{path: r.file.Path, kind: r.kind}
	line := -1
	switch r.kind {
	case lineRow:
		line = d.lineOf(r)
	case commentRow:
		line, p.comment = r.right, r.comment().ID
	case gapRow:
		line = r.file.gaps[r.index].before - 1
	}
	if line >= 0 {
		p.removed = r.file.lines[line].Kind == patch.Removed
		p.number = r.file.lines[line].Number(p.removed)
	}
	return p
}

// find returns the row at a place or, failing that, the nearest in its file. It returns -1 if the file is gone.
func (d *document) find(p place) int {
	found, nearest := -1, 0
	for i, r := range d.rows {
		if r.file.Path != p.path {
			continue
		}
		at := d.placeOf(r)
		if p.removed && r.kind == lineRow && r.left >= 0 && r.file.lines[r.left].Kind == patch.Removed {
			at.removed, at.number = true, r.file.lines[r.left].Old
		}
		distance := 2 * max(at.number-p.number, p.number-at.number)
		if at != p {
			distance++
		}
		if found < 0 || distance < nearest {
			found, nearest = i, distance
		}
	}
	return found
}

// keepingPlace makes a change and lists the rows anew. The cursor and the selection stay on their lines.
func (d *document) keepingPlace(change func()) {
	if len(d.rows) == 0 {
		change()
		d.listRows()
		return
	}
	cursor, anchor := d.placeOf(d.current()), d.placeOf(d.rows[max(d.anchor, 0)])
	fileIndex, above := slices.Index(d.files, d.current().file), d.cursor-d.top
	change()
	d.listRows()
	if d.cursor = d.find(cursor); d.cursor < 0 && len(d.files) > 0 {
		d.cursor = d.headerOf(d.files[min(fileIndex, len(d.files)-1)])
	}
	if d.anchor != noSelection {
		d.anchor = d.find(anchor)
	}
	d.cursor = max(d.cursor, 0)
	d.top = max(d.cursor-above, 0)
}

func (d *document) headerOf(f *file) int {
	return slices.IndexFunc(d.rows, func(r row) bool { return r.file == f })
}

func (d *document) listRows() {
	d.rows = d.rows[:0]
	for _, f := range d.files {
		if d.rows = append(d.rows, row{kind: fileRow, file: f}); f.folded {
			continue
		}
		if len(f.lines) == 0 && f.changed() {
			d.rows = append(d.rows, row{kind: noteRow, file: f})
		}
		d.listComments(f, -1)
		nextGap := 0
		for i := 0; i <= len(f.lines); i++ {
			for ; nextGap < len(f.gaps) && f.gaps[nextGap].before == i; nextGap++ {
				d.rows = append(d.rows, row{kind: gapRow, file: f, index: nextGap})
			}
			if i < len(f.lines) {
				d.listLine(f, i)
			}
		}
	}
}

func (d *document) listLine(f *file, i int) {
	r := row{kind: lineRow, file: f, left: i, right: i}
	switch kind := f.lines[i].Kind; {
	case !d.splits(f) || kind == patch.Context:
	case kind == patch.Removed:
		r.right = f.pair(i)
	case f.pair(i) >= 0:
		return // It stands beside the line that it replaces.
	default:
		r.left = -1
	}
	if d.rows = append(d.rows, r); r.left >= 0 {
		d.listComments(f, r.left)
	}
	if r.right >= 0 && r.right != r.left {
		d.listComments(f, r.right)
	}
}

// splits reports whether a file is shown side by side. One that is added or deleted has only one side.
func (d *document) splits(f *file) bool {
	return d.split && f.Status != "added" && f.Status != "deleted"
}

func (d *document) listComments(f *file, line int) {
	for i := range f.comments[line] {
		d.rows = append(d.rows, row{kind: commentRow, file: f, right: line, index: i})
	}
}

// moveTo moves the cursor. A selection stays within one run of lines, so that a comment never spans folded ones.
func (d *document) moveTo(to int) {
	to = max(min(to, len(d.rows)-1), 0)
	if d.anchor != noSelection {
		reach := d.anchor
		for step := cmp.Compare(to, reach); reach != to && (d.rows[reach+step].kind == lineRow || d.rows[reach+step].kind == commentRow); {
			reach += step
		}
		to = reach
	}
	if to != d.cursor {
		d.cursor, d.skip = to, 0
	}
}

// next returns the first row past the cursor, in a direction, that fits. It returns -1 if there is none.
func (d *document) next(step int, fits func(i int) bool) int {
	for i := d.cursor + step; i >= 0 && i < len(d.rows); i += step {
		if fits(i) {
			return i
		}
	}
	return -1
}

// startsChange reports whether a row is the first of a run of added or removed lines.
func (d *document) startsChange(i int) bool {
	isChange := func(r row) bool { return r.kind == lineRow && r.file.lines[d.lineOf(r)].Kind != patch.Context }
	above := i - 1
	for above >= 0 && d.rows[above].kind == commentRow {
		above--
	}
	return isChange(d.rows[i]) && !isChange(d.rows[above])
}

// selection returns the first and the last selected row. Without a selection, both are the cursor's.
func (d *document) selection() (first, last int) {
	if d.anchor == noSelection {
		return d.cursor, d.cursor
	}
	return min(d.anchor, d.cursor), max(d.anchor, d.cursor)
}

// selectedLines returns the lines that a new comment would be about. Side by side, they are those of one side.
func (d *document) selectedLines() (lines []patch.Line) {
	first, last := d.selection()
	old := d.selectsOld()
	for _, r := range d.rows[first : last+1] {
		line := r.right
		if old {
			line = r.left
		}
		if r.kind == lineRow && line >= 0 {
			lines = append(lines, r.file.lines[line])
		}
	}
	return lines
}

// selectsOld reports whether the selection is on the old side: the side of the line on which it began.
func (d *document) selectsOld() bool {
	began := d.current()
	if d.anchor != noSelection {
		began = d.rows[d.anchor]
	}
	return began.kind == lineRow && (began.right < 0 || d.onOld && began.left >= 0)
}
