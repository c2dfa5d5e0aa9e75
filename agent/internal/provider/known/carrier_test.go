//go:build unix

package known_test

import (
	"os"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/testenv/providers"
	"orca-ctl.invalid/orca-ctl/wire"
)

// another is a host with the same model API, and with a home and a folder of its own.
func (h *host) another() *host {
	other := *h
	var err error
	other.cwd, err = filepath.EvalSymlinks(h.TempDir())
	h.must(err)
	other.home, other.env = providers.Env(h.T, h.faults.URL, other.cwd)
	other.root, other.prompts = filepath.Join(other.home, h.DefaultRoot), 100
	return &other
}

// carry copies a conversation's files to another host, and continues it there.
func (h *host) carry(conversation string, to *host) *run {
	h.Helper()
	for _, file := range h.Carrier.Files(h.root, conversation) {
		content, err := os.ReadFile(filepath.Join(h.root, file.Name))
		h.must(err)
		path := filepath.Join(to.root, h.Carrier.Place(to.root, to.cwd, conversation, file.Name))
		h.must(os.MkdirAll(filepath.Dir(path), 0o700))
		h.must(os.WriteFile(path, content, 0o600))
	}
	conversation, err := h.Carrier.Reopen(to.root, to.cwd, conversation)
	h.must(err)
	r := to.open(provider.Spec{Conversation: conversation, Prompted: true})
	if r.conversation != conversation {
		h.Fatalf("the conversation %s went on as %s", conversation, r.conversation)
	}
	return r
}

func (h *host) wantModelToKnow(known, unknown []string) {
	h.Helper()
	for _, text := range known {
		if !h.modelReceived(text) {
			h.Errorf("the model was not given %q", text)
		}
	}
	for _, text := range unknown {
		if h.modelReceived(text) {
			h.Errorf("the model was given %q", text)
		}
	}
}

func TestCarriedForkGoesOnElsewhereAndBackOverItsStaleCopy(t *testing.T) {
	conform(t, native, func(h *host) {
		parent := h.start(wire.PermitAsk)
		parent.say("said-in-the-parent")
		parent.stop()
		r := h.open(provider.Spec{Conversation: parent.conversation, Fork: true})
		r.say("said-at-home")
		r.stop()

		away := h.another()
		r = h.carry(r.conversation, away)
		r.say("said-away")
		h.wantModelToKnow([]string{"said-in-the-parent", "said-at-home"}, nil)
		if h.name == "codex" {
			// An edit continues the thread in a new file, while the database at home still names the old one.
			r.say("taken-back")
			r.rewind(1)
		}
		r.say("said-last")
		r.stop()

		h.cwd = away.cwd
		r = away.carry(r.conversation, h)
		r.say("home again")
		h.wantModelToKnow([]string{"said-in-the-parent", "said-at-home", "said-away", "said-last"}, []string{"taken-back"})
		r.stop()
		if got := h.promptsOf(r.conversation); got != "said-in-the-parent said-at-home said-away said-last home again" {
			h.Errorf("the transcript has %q", got)
		}
	})
}
