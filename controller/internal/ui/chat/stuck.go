package chat

import (
	"sync/atomic"

	tea "charm.land/bubbletea/v2"

	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// draftKeeper keeps a copy of the draft, which can be read while the model is stuck in an update.
type draftKeeper struct {
	*model
	last string
	text atomic.Pointer[string]
}

func (k *draftKeeper) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	_, cmd := k.model.Update(msg)
	if draft := k.composer.Draft(); draft != k.last {
		k.last = draft
		k.text.Store(new(k.composer.Prompt(draft).Text))
	}
	return k, cmd
}

// unsent gives the lines to leave in the scrollback.
func (k *draftKeeper) unsent() []string {
	if text := k.text.Load(); text != nil && *text != "" {
		return []string{"", "Not sent:", plain.Text(*text)}
	}
	return nil
}
