// Package composer is the field in which a person writes: several lines, with
// history, long pastes and images.
package composer

import (
	"math"
	"slices"
	"strings"

	"charm.land/bubbles/v2/key"
	"charm.land/bubbles/v2/textarea"
	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

// Composer holds a draft: the text on screen, in which a token stands for each
// image and long paste. A draft stays good for as long as its Composer.
type Composer struct {
	// Commands makes a draft that starts with ! a command. See Command.
	Commands bool

	area   textarea.Model
	tokens []Token
	// past holds the prompts of earlier visits, and drafts those of this one.
	past, drafts []string
	// back counts the steps taken into the history, away from the draft set aside.
	back  int
	aside string
}

// New makes an empty Composer.
func New() *Composer {
	area := textarea.New()
	area.Prompt, area.ShowLineNumbers, area.MaxWidth = "", false, 0
	area.DynamicHeight, area.MinHeight, area.MaxContentHeight = true, 1, math.MaxInt32
	area.KeyMap.Paste, area.KeyMap.CopySelection, area.KeyMap.InsertNewline = key.Binding{}, key.Binding{}, key.Binding{}
	// Mac terminals type characters for Option, so no action has only an Alt key.
	area.KeyMap.CapitalizeWordForward.SetKeys("alt+c", "f7")
	area.KeyMap.LowercaseWordForward.SetKeys("alt+l", "f8")
	area.KeyMap.UppercaseWordForward.SetKeys("alt+u", "f9")
	var styles textarea.Styles
	styles.Focused.Selection = styles.Focused.Selection.Reverse(true)
	area.SetStyles(styles)
	area.SetVirtualCursor(false)
	area.Focus()
	area.SetValue("")
	return &Composer{area: area}
}

// Resize sets the columns that text may take, and the rows after which it scrolls.
func (c *Composer) Resize(width, rows int) {
	c.area.MaxHeight = max(rows, 1)
	c.area.SetWidth(max(width, 2))
	c.refresh()
}

// refresh scrolls to the cursor, which a text area does only in an update.
func (c *Composer) refresh() { c.area, _ = c.area.Update(nil) }

// Draft gives the text as it is on screen.
func (c *Composer) Draft() string { return c.area.Value() }

// SetDraft replaces the text with an earlier draft.
func (c *Composer) SetDraft(draft string) {
	c.area.SetValue(draft)
	c.refresh()
}

// Empty reports whether nothing has been typed.
func (c *Composer) Empty() bool { return c.Draft() == "" }

// Take empties the composer into its history, and gives the draft.
func (c *Composer) Take() string {
	draft := c.Draft()
	c.Remember(draft)
	c.SetDraft("")
	return draft
}

// Remember makes a draft the newest of the history.
func (c *Composer) Remember(draft string) {
	if c.back = 0; strings.TrimSpace(draft) != "" {
		c.drafts = append(slices.DeleteFunc(c.drafts, func(d string) bool { return d == draft }), draft)
	}
}

// SetPast gives the history its oldest entries: the text of earlier prompts.
func (c *Composer) SetPast(prompts []string) { c.past, c.back = slices.Compact(prompts), 0 }

// Press edits the draft, and reports whether the key asks to send it.
func (c *Composer) Press(press tea.KeyPressMsg) (send bool) {
	defer c.refresh()
	switch name := press.String(); {
	case name == "enter" && strings.HasSuffix(c.beforeCursor(), `\`):
		c.erase(`\`)
		c.area.InsertRune('\n')
	case name == "enter":
		return true
	case name == "alt+enter", name == "shift+enter", name == "ctrl+j":
		c.area.InsertRune('\n')
	case name == "up" && c.OnFirstRow():
		c.recall(c.back + 1)
	case name == "down" && c.OnLastRow():
		c.recall(c.back - 1)
	case name == "backspace" && c.tokenAtCursor() != "":
		c.erase(c.tokenAtCursor())
	default:
		c.area, _ = c.area.Update(press)
	}
	return false
}

// OnFirstRow reports whether the cursor can go no further up.
func (c *Composer) OnFirstRow() bool { return c.area.Line() == 0 && c.area.LineInfo().RowOffset == 0 }

// OnLastRow reports whether the cursor can go no further down.
func (c *Composer) OnLastRow() bool {
	row := c.area.LineInfo()
	return c.area.Line() == c.area.LineCount()-1 && row.RowOffset >= row.Height-1
}

func (c *Composer) beforeCursor() string {
	line := []rune(strings.Split(c.Draft(), "\n")[c.area.Line()])
	return string(line[:min(c.area.Column(), len(line))])
}

// Word gives what stands between the last space and the cursor.
func (c *Composer) Word() string {
	before := c.beforeCursor()
	return before[strings.LastIndexByte(before, ' ')+1:]
}

// SetWord replaces the Word.
func (c *Composer) SetWord(word string) {
	c.erase(c.Word())
	c.Insert(word)
}

// erase removes text that stands just before the cursor.
func (c *Composer) erase(text string) {
	for rest := strings.TrimSuffix(c.beforeCursor(), text); len(c.beforeCursor()) > len(rest); {
		c.area, _ = c.area.Update(tea.KeyPressMsg{Code: tea.KeyBackspace})
	}
}

func (c *Composer) recall(back int) {
	if back < 0 || back > len(c.drafts)+len(c.past) {
		return
	}
	if c.back == 0 {
		c.aside = c.Draft()
	}
	switch c.back = back; {
	case back == 0:
		c.SetDraft(c.aside)
	case back <= len(c.drafts):
		c.SetDraft(c.drafts[len(c.drafts)-back])
	default:
		c.SetDraft("")
		c.Insert(c.past[len(c.past)+len(c.drafts)-back])
	}
}

// View gives the rows on screen and the cursor's place in them. An empty draft shows the hint.
func (c *Composer) View(hint string) ([]string, tea.Position) {
	if c.Empty() {
		return []string{look.Faint.On(look.Clip(hint, c.area.Width()))}, tea.Position{}
	}
	lines := strings.Split(c.area.View(), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines, c.area.Cursor().Position
}
