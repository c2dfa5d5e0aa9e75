package holder

import (
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// maxPromptTitle bounds a title that is made from a prompt, in bytes.
const maxPromptTitle = 60

// titleFromPrompt titles a session that has no title yet after the first line of a prompt.
func (h *holder) titleFromPrompt(text string) {
	s := &h.state
	if !h.record.Untitled || s.Titled || s.Tab.Title != h.record.Session.Name {
		return
	}
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	title := plain.Brief(strings.TrimSpace(strings.TrimLeft(line, "#")), maxPromptTitle)
	if space := strings.LastIndexByte(title, ' '); len(title) > maxPromptTitle && space > maxPromptTitle/2 {
		title = title[:space] + "…"
	}
	if title != "" {
		s.Tab.Title, s.Titled, s.dirty = title, true, true
	}
}
