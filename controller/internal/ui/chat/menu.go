package chat

import (
	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// menu is a list that takes the keys until an option is chosen.
type menu struct {
	title    string
	options  []option
	selected int
	// own, if set, is the whole menu.
	own look.Dialog
}

type option struct {
	label, note string
	choose      func()
}

// inputDialog gives a key or a paste to the open dialog, and reports whether there is one.
func (m *model) inputDialog(msg tea.Msg) bool {
	if m.menu == nil && len(m.questions) > 0 {
		if press, _ := msg.(tea.KeyPressMsg); press.Text == "y" && !m.fits() {
			m.warn("Enlarge the window to see all of the question.")
			return true
		}
		if m.markTyping(); m.questions[0].Input(msg) {
			m.questions = m.questions[1:]
		}
		return true
	}
	if m.menu == nil || m.menu.own == nil {
		return false
	}
	if m.markTyping(); m.menu.own.Input(msg) {
		m.menu = nil
	}
	return true
}

func (m *model) pressInMenu(name string) {
	menu, count := m.menu, len(m.menu.options)
	m.markTyping()
	switch {
	case name == "esc":
		m.menu = nil
	case count == 0:
	case name == "up", name == "k":
		menu.selected = (menu.selected + count - 1) % count
	case name == "down", name == "j":
		menu.selected = (menu.selected + 1) % count
	case name == "enter":
		m.menu = nil
		menu.options[menu.selected].choose()
	}
}

func (menu *menu) panel(width, room int) look.Frame {
	var panel look.Frame
	width -= 2
	keys := []string{look.Key("↑↓", "move"), look.Key("Enter", "choose"), look.Key("Esc", "cancel")}
	if menu.own != nil {
		panel, keys = menu.own.Frame(width, room), menu.own.Keys()
	} else {
		panel = menu.list(width, room)
	}
	panel.Add("")
	panel.Add(look.Flow(width, keys...)...)
	return panel.Behind(look.Accent.On("┃") + " ")
}

func (menu *menu) list(width, room int) (panel look.Frame) {
	panel.Add(look.Wrap(look.Bold.On(menu.title), width)...)
	panel.Point(0, 0)
	if len(menu.options) == 0 {
		panel.Add(look.Faint.On("Asking the provider…"))
	}
	column := 0
	for _, option := range menu.options {
		column = min(max(column, look.Width(option.label)), width/2)
	}
	from, to := look.Window(len(menu.options), menu.selected, room)
	for i := from; i < to; i++ {
		if i == menu.selected {
			panel.Point(0, 0)
		}
		option := menu.options[i]
		panel.Add(look.Clip(look.Pointer(i == menu.selected)+look.Pad(option.label, column)+"  "+look.Faint.On(option.note), width))
	}
	return panel
}
