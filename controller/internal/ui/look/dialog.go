package look

import tea "charm.land/bubbletea/v2"

// Dialog takes all keys until it closes. The chat and the panel both show such dialogs, each in its own frame.
type Dialog interface {
	// Input takes a key or a paste.
	Input(tea.Msg) (closed bool)
	// Frame draws the dialog in about this many rows.
	Frame(width, rows int) Frame
	// Keys names those that work now.
	Keys() []string
}
