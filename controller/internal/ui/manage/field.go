package manage

import (
	"path"
	"strings"
	"unicode/utf8"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// Field takes one line of text.
type Field struct {
	input       textinput.Model
	placeholder string
}

// NewField makes a field that shows the placeholder while it is empty.
func NewField(text, placeholder string) *Field {
	f := &Field{input: textinput.New(), placeholder: placeholder}
	f.input.Prompt, f.input.KeyMap.Paste = "", key.Binding{}
	f.input.SetStyles(textinput.Styles{})
	f.input.SetVirtualCursor(false)
	f.input.Focus()
	f.Set(text)
	return f
}

// Set replaces the text.
func (f *Field) Set(text string) {
	f.input.SetValue(plain.Text(text))
	f.input.CursorEnd()
}

// Text is what was typed, without the spaces around it.
func (f *Field) Text() string { return strings.TrimSpace(f.input.Value()) }

// Input takes a key or a paste.
func (f *Field) Input(msg tea.Msg) { f.input, _ = f.input.Update(msg) }

// Frame draws the field behind a label, with its cursor.
func (f *Field) Frame(label string, width int) (frame look.Frame) {
	f.input.SetWidth(max(width-look.Width(label)-1, 2))
	f.input.SetCursor(f.input.Position()) // Scrolls to it.
	frame.Point(look.Width(label)+f.input.Cursor().X, 0)
	text := look.Faint.On(plain.Line(f.placeholder))
	if f.input.Value() != "" {
		text = strings.TrimRight(f.input.View(), " ")
	}
	frame.Add(look.Clip(label+text, width))
	return frame
}

// Common gives the start that all paths share and, if there are several, the last name of each.
func Common(paths []string) (start string, names []string) {
	for i, p := range paths {
		if i == 0 {
			start = p
		}
		for !strings.HasPrefix(p, start) {
			_, size := utf8.DecodeLastRuneInString(start)
			start = start[:len(start)-size]
		}
		if folder, _ := path.Split(strings.TrimSuffix(p, "/")); len(paths) > 1 {
			names = append(names, p[len(folder):])
		}
	}
	return start, names
}
