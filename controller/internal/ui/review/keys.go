package review

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// Binding is an action with its default keys. The action's name is the one under [keys] in config.toml.
type Binding struct{ Action, Keys, Does string }

// Bindings lists the view's own actions. It also takes those that every list has: up, down, first, last, scroll_up,
// scroll_down, open and back.
func Bindings() []Binding {
	return []Binding{
		{"comment", "c", "comment on the line or range; edit a comment"},
		{"select", "v", "select a range of lines (or drag)"},
		{"send_comments", "S", "send the comments as one prompt"},
		{"revert", "x", "revert the hunk; delete a comment"},
		{"revert_file", "X", "revert the file"},
		{"undo_revert", "u", "undo the last revert"},
		{"turns", "t", "show all changes, those since the last review, or one turn's"},
		{"mark_reviewed", "m", "mark the changes as reviewed"},
		{"next_file", "]", "go to the next file"},
		{"previous_file", "[", "go to the previous file"},
		{"next_change", "}", "go to the next change"},
		{"previous_change", "{", "go to the previous change"},
		{"next_comment", ")", "go to the next comment"},
		{"previous_comment", "(", "go to the previous comment"},
		{"page_down", "space ctrl+d", "scroll down half a screen"},
		{"page_up", "ctrl+u", "scroll up half a screen"},
		{"left", "left h", "go to the old side; scroll a very long line"},
		{"right", "right l", "go to the new side; scroll a very long line"},
		{"files", "f", "find a file"},
		{"search_diff", "/", "search the changes"},
		{"next_match", "n", "go to the next match or, with no search, file"},
		{"previous_match", "N", "go to the previous match"},
		{"fold", "z", "fold or unfold the file"},
		{"fold_all", "Z", "fold or unfold all files"},
		{"side_by_side", "|", "show one column or two"},
		{"refresh", "ctrl+l", "read the changes, the recap or the usage again"},
	}
}

// Typing reports whether every key must go to Input.
func (v *View) Typing() bool { return v.editor.open || v.search.field != nil || v.menu != nil }

// Input takes a key or a paste while Typing.
func (v *View) Input(msg tea.Msg) {
	switch {
	case v.editor.open:
		v.inputEditor(msg)
	case v.search.field != nil:
		v.inputSearch(msg)
	case v.menu != nil:
		v.inputMenu(msg)
	}
}

func cancels(key string) bool { return key == "esc" || key == "ctrl+c" }

// Act does an action, and reports whether it is the view's. "back" is, while there is a selection or a search to end.
func (v *View) Act(action string) bool {
	switch action {
	case "back":
		return v.back()
	case "refresh":
		if v.linked() {
			v.anchor = noSelection
			v.refresh()
		}
	case "turns":
		v.chooseScope()
	case "send_comments":
		v.sendComments()
	case "undo_revert":
		v.undoRevert()
	case "mark_reviewed":
		v.mark()
	case "side_by_side":
		v.sideBySide = new(!v.split)
	default:
		act := v.rowActions()[action]
		if act != nil && len(v.rows) > 0 {
			act()
		}
		return act != nil
	}
	return true
}

// rowActions are those that need a row under the cursor.
func (v *View) rowActions() map[string]func() {
	isFile := func(i int) bool { return v.rows[i].kind == fileRow }
	isComment := func(i int) bool { return v.rows[i].kind == commentRow }
	return map[string]func(){
		"up":               func() { v.moveTo(v.cursor - 1) },
		"down":             func() { v.moveTo(v.cursor + 1) },
		"first":            func() { v.moveTo(0) },
		"last":             func() { v.moveTo(len(v.rows) - 1) },
		"scroll_up":        func() { v.page(-1, v.room()-1) },
		"scroll_down":      func() { v.page(1, v.room()-1) },
		"page_up":          func() { v.page(-1, v.room()/2) },
		"page_down":        func() { v.page(1, v.room()/2) },
		"next_file":        func() { v.jump(v.next(1, isFile), "file") },
		"previous_file":    func() { v.jump(v.next(-1, isFile), "file") },
		"next_change":      func() { v.jump(v.next(1, v.startsChange), "change") },
		"previous_change":  func() { v.jump(v.next(-1, v.startsChange), "change") },
		"next_comment":     func() { v.jump(v.next(1, isComment), "comment") },
		"previous_comment": func() { v.jump(v.next(-1, isComment), "comment") },
		"left":             func() { v.sideways(-1) },
		"right":            func() { v.sideways(1) },
		"open":             v.open,
		"files":            v.chooseFile,
		"search_diff":      v.beginSearch,
		"next_match":       func() { v.nextMatch(1) },
		"previous_match":   func() { v.nextMatch(-1) },
		"fold":             func() { v.toggleFold(v.current().file) },
		"fold_all":         v.toggleAllFolds,
		"select":           v.toggleSelection,
		"comment":          v.beginComment,
		"revert":           v.revertOrDelete,
		"revert_file":      func() { v.revert(v.current().file, wholeFile) },
	}
}

func (v *View) back() bool {
	switch {
	case v.anchor != noSelection:
		v.anchor = noSelection
	case v.search.pattern != nil:
		v.search = search{}
	default:
		return false
	}
	return true
}

func (v *View) note(text string) { v.actions.Notice = look.Faint.On(text) }

// jump moves to a row that may be far away, and scrolls so that what follows it is in sight.
func (v *View) jump(to int, what string) {
	if to < 0 {
		v.note("There is no further " + what + " that way.")
		return
	}
	v.anchor = noSelection
	switch v.moveTo(to); {
	case v.current().kind == fileRow:
		v.top = to
	case to < v.top || to > v.rowAfter(v.top, 1, v.room()*2/3):
		v.top = v.rowAfter(to, -1, v.room()/4)
	}
}

// page scrolls by lines of the screen, and takes the cursor along.
func (v *View) page(step, lines int) {
	v.top = v.rowAfter(v.top, step, lines)
	v.moveTo(v.rowAfter(v.cursor, step, lines))
}

// sideways scrolls a line that is too long for the screen, or else changes sides.
func (v *View) sideways(step int) {
	if r := v.current(); r.kind == lineRow {
		size, shown := len(r.file.lines[v.lineOf(r)].Text), v.shownBytes(r.file)
		if step > 0 && v.skip+shown < size || step < 0 && v.skip > 0 {
			v.skip = max(v.skip+step*shown*3/4, 0)
			return
		}
	}
	v.onOld, v.skip = step < 0 && v.split, 0
}

// open does what suits the cursor's row.
func (v *View) open() {
	switch r := v.current(); {
	case r.kind == fileRow:
		v.toggleFold(r.file)
	case r.kind == gapRow:
		v.unfold(r.file, r.file.gaps[r.index].hunk)
	case r.kind != noteRow:
		v.beginComment()
	case r.file.omitted():
		v.loadOmitted(r.file)
	}
}

func (v *View) toggleFold(f *file) {
	v.anchor = noSelection
	v.moveTo(v.headerOf(f))
	v.top = min(v.top, v.cursor)
	v.keepingPlace(func() { f.folded, f.read = !f.folded, f.read || !f.folded })
}

func (v *View) toggleAllFolds() {
	fold := slices.ContainsFunc(v.files, func(f *file) bool { return !f.folded })
	v.anchor = noSelection
	v.keepingPlace(func() {
		for _, f := range v.files {
			f.folded = fold
		}
	})
}

func (v *View) toggleSelection() {
	switch {
	case v.anchor != noSelection:
		v.anchor = noSelection
	case v.current().kind == lineRow:
		v.anchor = v.cursor
	default:
		v.note("Move to a line first.")
	}
}

// Hint is a key for the footer. One without an Action names its Key itself.
type Hint struct{ Action, Key, Does string }

// Hints names the keys that matter most at the cursor, the most useful first.
func (v *View) Hints() (hints []Hint) {
	add := func(action, does string) { hints = append(hints, Hint{Action: action, Does: does}) }
	cancel := Hint{Key: "Esc", Does: "cancel"}
	switch r := v.current(); {
	case v.editor.open:
		return []Hint{{Key: "Enter", Does: "save"}, {Key: "Ctrl-J", Does: "new line"}, cancel}
	case v.search.field != nil:
		return []Hint{{Key: "Enter", Does: "done"}, cancel}
	case v.menu != nil:
		return []Hint{{Key: "Enter", Does: "show"}, {Key: "↑↓", Does: "choose"}, cancel}
	case v.anchor != noSelection:
		return []Hint{{Action: "comment", Does: "comment"}, {Action: "down", Does: "extend"}, {Action: "back", Does: "cancel"}}
	case r.file == nil:
		add("refresh", "read again")
	case v.search.pattern != nil:
		add("next_match", "next match")
		add("comment", "comment")
	case r.kind == lineRow:
		add("comment", "comment")
		add("select", "select")
		add("revert", "revert hunk")
	case r.kind == commentRow:
		add("comment", "edit")
		add("revert", "delete")
	case r.kind == gapRow, r.file.folded:
		add("open", "unfold")
	default:
		add("fold", "fold")
		add("revert_file", "revert file")
	}
	if unsent := v.unsent(); unsent > 0 {
		hints = slices.Insert(hints, len(hints)/2, Hint{Action: "send_comments", Does: fmt.Sprint("send ", unsent)})
	}
	add("turns", "turns")
	if len(v.rows) > 0 {
		add("next_file", "next file")
		add("files", "files")
		add("search_diff", "search")
		add("mark_reviewed", "reviewed")
	}
	return hints
}
