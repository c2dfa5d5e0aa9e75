package chat

import (
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// secretField takes an answer that is never drawn. Unlike a composer it has no history, and is never part of a draft.
type secretField struct{ text string }

// press edits the text, and reports whether the key asks to send it.
func (f *secretField) press(press tea.KeyPressMsg) (send bool) {
	switch press.String() {
	case "enter":
		return true
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(f.text)
		f.text = f.text[:len(f.text)-size]
	case "ctrl+u":
		f.text = ""
	default:
		f.text += press.Text
	}
	return false
}

func (f *secretField) paste(text string) {
	f.text += strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// view does not give away the length either.
func (f *secretField) view(width int) string {
	if f.text == "" {
		return look.Faint.On(look.Clip("Your answer, which is not shown", width))
	}
	return look.Faint.On(look.Clip("(typed, and not shown)", width))
}
