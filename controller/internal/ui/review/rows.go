package review

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	// twoNumbersFrom is the least width of one column that has room for both the old and the new line number.
	twoNumbersFrom = 70
	// narrowTabsBelow is the width of text below which a tab takes two columns, and not four.
	narrowTabsBelow = 60
	// maxCommentWidth keeps a comment readable on a wide screen.
	maxCommentWidth = 100
	// editorRows is how far the comment's field grows, and quoteRows how much a comment without its line quotes.
	editorRows, quoteRows = 6, 3
)

// drawRow draws a row, and the comment's field if that follows it. Without styled it only has the right height.
func (v *View) drawRow(i int, styled bool) (f look.Frame) {
	r, current := v.rows[i], i == v.cursor
	editing := current && v.editor.open
	switch {
	case r.kind == fileRow && i > 0 && i != v.top && !v.rows[i-1].file.folded:
		f.Add("", v.drawHeader(r.file, current))
	case r.kind == fileRow:
		f.Add(v.drawHeader(r.file, current))
	case r.kind == noteRow:
		f.Add(look.Clip(look.Pointer(current)+look.Faint.On(v.noteOn(r.file)), v.codeWidth()))
	case r.kind == gapRow:
		f.Add(v.drawGap(r, current))
	case r.kind == lineRow:
		f.Add(v.drawLines(i, styled)...)
	case !editing || v.editor.comment.ID == "":
		f.Add(v.drawComment(r, current)...)
	}
	if editing {
		editor := v.drawEditor(r)
		f.Lines = f.Lines[:max(min(len(f.Lines), v.room()-len(editor.Lines)), 0)]
		f.Join(editor)
	}
	return f
}

func (v *View) drawHeader(f *file, current bool) string {
	mark, size := "▾ ", fileSize(f)
	if f.folded {
		mark = "▸ "
	}
	if size != "" {
		size = " " + size
	}
	width := v.codeWidth() - 1 - look.Width(size)
	name := look.Bold.On(clipPath(f.Path, width-6))
	if current {
		name = look.Reverse.On(name)
	}
	line := look.Pointer(current) + look.Faint.On(mark) + statusLetter(f) + " " + name
	var notes []string
	if f.From != "" {
		notes = append(notes, "from "+clipPath(f.From, width))
	}
	if note := f.Note(); note != "" && len(f.Hunks) > 0 {
		notes = append(notes, note)
	}
	if len(notes) > 0 {
		line = look.Clip(line+" "+look.Faint.On(strings.Join(notes, ", ")), width)
	}
	if rest := width - look.Width(line); rest > 2 {
		line += " " + look.Faint.On(strings.Repeat("━", rest-1))
	}
	return look.Pad(line, width) + size
}

func (v *View) noteOn(f *file) string {
	if f.omitted() {
		return "  " + v.keyName("open") + " reads this file's changes."
	}
	return "  " + cmp.Or(f.Note(), "same content")
}

func (v *View) drawGap(r row, current bool) string {
	g, text := r.file.gaps[r.index], "the rest of the file"
	if g.size > 0 {
		text = plain.Count(g.size, "unchanged line")
	}
	text = look.Accent.On("⋯ " + text)
	if g.hunk < len(r.file.Hunks) && r.file.unfolded[g.hunk] == 0 {
		text += "  " + patch.Visible(r.file.Hunks[g.hunk].Heading)
	}
	if !current {
		text = look.Faint.On(text)
	}
	return look.Clip(look.Pad(look.Pointer(current), v.gutterWidth(r.file)-2)+text, v.codeWidth())
}

// digits is the width of a file's line numbers.
func digits(f *file) int {
	highest := 0
	if n := len(f.lines); n > 0 {
		last := f.Hunks[len(f.Hunks)-1]
		highest = max(f.lines[n-1].Old, f.lines[n-1].New, last.OldStart+len(last.Lines), last.NewStart+len(last.Lines))
	}
	return len(strconv.Itoa(highest))
}

func (v *View) twoNumbers(f *file) bool { return !v.splits(f) && v.codeWidth() >= twoNumbersFrom }

// gutterWidth counts the columns before a line's text: the pointer, the numbers and the sign.
func (v *View) gutterWidth(f *file) int {
	if v.twoNumbers(f) {
		return 2*digits(f) + 5
	}
	return digits(f) + 4
}

func (v *View) columnWidth(f *file) int {
	if v.splits(f) {
		return (v.codeWidth() - 1) / 2
	}
	return v.codeWidth()
}

func (v *View) textWidth(f *file) int { return max(v.columnWidth(f)-v.gutterWidth(f), 2) }

// shownBytes is how much of one line is shown at a time: about half a screen.
func (v *View) shownBytes(f *file) int { return v.textWidth(f) * max(v.room()/2, 1) }

func (v *View) drawLines(i int, styled bool) []string {
	r := v.rows[i]
	first, last := v.selection()
	selected := v.anchor != noSelection && i >= first && i <= last
	if !v.splits(r.file) {
		return v.drawLine(r.file, r.right, lineState{current: i == v.cursor, selected: selected, styled: styled})
	}
	onOld := v.selectsOld()
	left := v.drawLine(r.file, r.left, lineState{old: true, current: i == v.cursor && onOld, selected: selected && onOld, styled: styled})
	right := v.drawLine(r.file, r.right, lineState{current: i == v.cursor && !onOld, selected: selected && !onOld, styled: styled})
	lines := make([]string, max(len(left), len(right)))
	left, right = append(left, lines...), append(right, lines...)
	for n := range lines {
		lines[n] = look.Fit(left[n], v.columnWidth(r.file)) + look.Faint.On("│") + right[n]
	}
	return lines
}

// lineState says how to draw a line.
type lineState struct {
	// old says that it stands on the old side of two.
	old               bool
	current, selected bool
	styled            bool
}

// drawLine draws a line in one column, wrapped. The index -1 gives the empty side of a row.
func (v *View) drawLine(f *file, index int, state lineState) []string {
	margin, wrapped := " ", " "
	switch hunk := v.toRevert; {
	case hunk.file == f && index >= hunk.from && index < hunk.to:
		margin, wrapped = look.Ask.On("┃"), look.Ask.On("┃")
	case state.selected:
		margin, wrapped = look.Warn.On("┃"), look.Warn.On("┃")
	case state.current:
		margin = look.Accent.On("❯")
	}
	if index < 0 {
		return []string{margin}
	}
	skip := 0
	if state.current {
		skip = v.skip
	}
	lines := look.Fold(v.lineText(f, index, skip, state.styled), v.textWidth(f))
	lines = lines[:min(len(lines), v.room())]
	line := f.lines[index]
	colour := colourOf(line.Kind)
	look.Indent(look.Pad(wrapped, v.gutterWidth(f)-2)+cmp.Or(colour, look.Faint).On("↪")+" ", lines[1:])
	numbers := v.numbers(f, line, state.old)
	if state.current || state.selected {
		numbers = look.Reverse.On(numbers)
	}
	if line.Kind == patch.Context && !state.current && !state.selected {
		colour = look.Faint
	}
	lines[0] = margin + colour.On(numbers+" "+string(line.Kind)) + " " + lines[0]
	return lines
}

func colourOf(kind patch.Kind) look.Style {
	switch kind {
	case patch.Added:
		return look.Good
	case patch.Removed:
		return look.Bad
	}
	return look.Style{}
}

func (v *View) numbers(f *file, line patch.Line, old bool) string {
	number := func(n int) string {
		if n == 0 {
			return strings.Repeat(" ", digits(f))
		}
		return fmt.Sprintf("%*d", digits(f), n)
	}
	if v.twoNumbers(f) {
		return number(line.Old) + " " + number(line.New)
	}
	return number(line.Number(old || line.Kind == patch.Removed))
}

// lineText returns as much of a line as is shown, from the byte skip on.
func (v *View) lineText(f *file, index, skip int, styled bool) string {
	line := f.lines[index]
	text, hadCR := strings.CutSuffix(line.Text, "\r")
	if pair := f.pair(index); hadCR && pair >= 0 && !strings.HasSuffix(f.lines[pair].Text, "\r") && !f.lines[pair].NoNewline {
		text = line.Text // The line ending is what has changed.
	}
	from := len(plain.Head(text, skip))
	to := len(plain.Head(text, from+v.shownBytes(f)))
	shown := patch.Visible(text[from:to])
	if styled {
		shown = v.styleText(f, index, text, from, to)
	}
	if v.textWidth(f) < narrowTabsBelow {
		shown = strings.ReplaceAll(shown, "\t", "  ")
	}
	if from > 0 {
		shown = look.Faint.On("…") + shown
	}
	if to < len(text) {
		shown += look.Faint.On(fmt.Sprintf("… %d more bytes (%s)", len(text)-to, v.keyName("right")))
	} else if line.NoNewline {
		shown += look.Faint.On(" ∅ no newline")
	}
	return shown
}

// styleText styles the bytes of a line from one offset to another. A match outranks a changed word, and that the syntax.
func (v *View) styleText(f *file, index int, text string, from, to int) string {
	kind := f.lines[index].Kind
	styles := make([]textStyle, to-from)
	paint := func(start, end int, style textStyle) {
		for i := max(start, from); i < min(end, to); i++ {
			styles[i-from] = style
		}
	}
	base := textStyle{colour: colourOf(kind)}
	switch {
	case kind == patch.Context:
		base.emphasis = look.Faint
	case f.Status == "added":
		base.colour = look.Style{} // A whole file in green is hard to read.
	}
	paint(from, to, base)
	if kind != patch.Removed {
		at := 0
		for _, span := range f.highlight(index).Spans {
			paint(at, at+len(span.Text), textStyle{cmp.Or(span.Style(), base.colour), base.emphasis})
			at += len(span.Text)
		}
	}
	for _, span := range f.changedWords(index) {
		paint(span.Start, span.End, textStyle{colourOf(kind), look.Reverse})
	}
	if v.search.pattern != nil {
		for _, match := range v.search.pattern.FindAllStringIndex(text[from:to], -1) {
			paint(from+match[0], from+match[1], matchStyle())
		}
	}
	var out strings.Builder
	for start := 0; start < len(styles); {
		style := styles[start]
		length := slices.IndexFunc(styles[start:], func(s textStyle) bool { return s != style })
		if length < 0 {
			length = len(styles) - start
		}
		run := style.colour.On(patch.Visible(text[from+start : from+start+length]))
		if style.emphasis != style.colour {
			run = style.emphasis.On(run)
		}
		out.WriteString(run)
		start += length
	}
	return out.String()
}

type textStyle struct{ colour, emphasis look.Style }

// matchStyle differs from that of a changed word, also without colour.
func matchStyle() textStyle {
	if look.Colourless() {
		return textStyle{look.Underline, look.Bold}
	}
	return textStyle{look.Warn, look.Reverse}
}

// commentFrame returns the margin and the width of the text of a comment that follows a row.
func (v *View) commentFrame(r row) (margin string, width int) {
	indent := v.gutterWidth(r.file) - 2
	if v.codeWidth() < twoNumbersFrom {
		indent = 2
	}
	onNew := r.kind == lineRow && !v.selectsOld() || r.kind == commentRow && r.right >= 0 && !r.comment().Removed
	if v.splits(r.file) && onNew {
		indent += v.columnWidth(r.file) + 1
	}
	return strings.Repeat(" ", indent), max(min(v.codeWidth()-indent-3, maxCommentWidth), 2)
}

// linesName names a comment's lines within its file.
func linesName(comment wire.Comment) string {
	name := fmt.Sprint("line ", comment.Line)
	if comment.End > comment.Line {
		name = fmt.Sprintf("lines %d-%d", comment.Line, comment.End)
	}
	if comment.Removed {
		name = "removed " + name
	}
	return name
}

func (v *View) drawComment(r row, current bool) []string {
	comment := r.comment()
	margin, width := v.commentFrame(r)
	about := linesName(comment)
	if comment.Prompt != "" {
		about += ", on its way"
	}
	var body []string
	if r.right < 0 {
		about += ", which is folded or has changed"
		for _, quoted := range look.Last(comment.Quote, quoteRows) {
			body = append(body, look.Faint.On(look.Clip(patch.Visible(quoted), width)))
		}
	}
	body = append(body, look.Wrap(plain.Text(plain.Head(strings.TrimSpace(comment.Text), 4*width*v.room())), width)...)
	if limit := max(v.room()-3, 1); len(body) > limit {
		body = append(body[:limit], look.Faint.On("…"))
	}
	head := margin + look.Warn.On("● ") + look.Faint.On(look.Clip(about, width))
	if current {
		head = margin[2:] + look.Pointer(true) + look.Warn.On("● "+look.Reverse.On(look.Clip(about, width)))
	}
	return append([]string{head}, look.Indent(margin+look.Warn.On("┃")+" ", body)...)
}

func (v *View) drawEditor(r row) (f look.Frame) {
	e := &v.editor
	margin, width := v.commentFrame(r)
	e.composer.Resize(width, min(editorRows, v.room()-2))
	lines, cursor := e.composer.View("What should change here?")
	f.Add(margin + look.Ask.On("● "+look.Clip("Comment on "+linesName(e.comment), width)))
	f.Point(len(margin)+2+cursor.X, cursor.Y)
	f.Add(look.Indent(margin+look.Ask.On("┃")+" ", lines)...)
	return f
}
