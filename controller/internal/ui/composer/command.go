package composer

import "strings"

// Command gives the shell command that the draft is, if it starts with a ! that the user typed. A prompt
// that starts with ! has a backslash before it in the draft, which Insert adds and Prompt removes.
func (c *Composer) Command() (command string, is bool) {
	draft, is := strings.CutPrefix(c.Draft(), "!")
	if !is || !c.Commands {
		return "", false
	}
	return strings.TrimSpace(c.Prompt(" " + draft).Text), true
}

func (c *Composer) needsEscape(text string) bool {
	return c.Commands && strings.HasPrefix(strings.TrimLeft(text, `\`), "!")
}

func (c *Composer) escape(prompt string) string {
	if c.needsEscape(prompt) {
		return `\` + prompt
	}
	return prompt
}

func (c *Composer) unescape(draft string) string {
	if c.needsEscape(draft) {
		return strings.TrimPrefix(draft, `\`)
	}
	return draft
}
