package review

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/manage"
)

// search finds plain text in the lines of all files, folded ones too. It ignores case unless the text has a capital.
type search struct {
	// field is set while the text is typed, and origin is where the cursor was before.
	field  *manage.Field
	origin place
	// pattern is nil while there is no text.
	pattern *regexp.Regexp
	// summary says which match the cursor was last moved to.
	summary string
}

// position is a line by the indices of its file and of itself. A file's header has the line -1.
type position struct{ file, line int }

func comparePositions(a, b position) int { return cmp.Or(a.file-b.file, a.line-b.line) }

func (v *View) beginSearch() {
	v.anchor = noSelection
	v.search = search{field: manage.NewField("", "text in the changes"), origin: v.placeOf(v.current())}
}

func (v *View) inputSearch(msg tea.Msg) {
	s := &v.search
	press, _ := msg.(tea.KeyPressMsg)
	if press.String() == "enter" {
		s.field = nil
		return
	}
	before := s.field.Text()
	if s.field.Input(msg); s.field.Text() == before && !cancels(press.String()) {
		return
	}
	v.moveTo(v.find(s.origin))
	switch text := s.field.Text(); {
	case cancels(press.String()):
		*s = search{}
	case text == "":
		s.pattern, s.summary = nil, ""
	default:
		expression := regexp.QuoteMeta(text)
		if text == strings.ToLower(text) {
			expression = "(?i)" + expression
		}
		s.pattern, _ = regexp.Compile(expression)
		v.nextMatch(0)
	}
}

// nextMatch goes to the match after the cursor, before it, or with a step of 0 at or after it. It wraps around.
func (v *View) nextMatch(step int) {
	if v.search.pattern == nil && step > 0 {
		v.Act("next_file")
		return
	}
	if v.search.pattern == nil {
		v.note("There is no search. " + v.keyName("search_diff") + " starts one.")
		return
	}
	var matches []position
	for i, f := range v.files {
		for j, line := range f.lines {
			if v.search.pattern.MatchString(line.Text) {
				matches = append(matches, position{i, j})
			}
		}
	}
	if len(matches) == 0 {
		v.search.summary = "no match"
		return
	}
	at, onMatch := slices.BinarySearchFunc(matches, v.position(), comparePositions)
	if onMatch || step < 0 {
		at += step
	}
	at = (at + len(matches)) % len(matches)
	v.search.summary = fmt.Sprintf("match %d of %d", at+1, len(matches))
	v.showMatch(v.files[matches[at].file], matches[at].line)
}

func (v *View) position() position {
	r := v.current()
	at := position{slices.Index(v.files, r.file), -1}
	switch r.kind {
	case lineRow:
		at.line = v.lineOf(r)
	case commentRow:
		at.line = r.right
	case gapRow:
		at.line = r.file.gaps[r.index].before - 1
	}
	return at
}

func (v *View) showMatch(f *file, line int) {
	if f.folded {
		v.keepingPlace(func() { f.folded = false })
	}
	v.jump(slices.IndexFunc(v.rows, func(r row) bool { return r.file == f && r.kind == lineRow && (r.left == line || r.right == line) }), "match")
	v.onOld, v.skip = v.current().right != line, 0
	if match := v.search.pattern.FindStringIndex(f.lines[line].Text); match[1] > v.shownBytes(f) {
		v.skip = max(match[0]-v.shownBytes(f)/4, 0)
	}
}
