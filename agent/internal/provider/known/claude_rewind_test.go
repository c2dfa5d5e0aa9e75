//go:build unix

package known_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/known"
	"orca-ctl.invalid/orca-ctl/testenv/modelapi"
	"orca-ctl.invalid/orca-ctl/testenv/tmux"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestClaudeHistoryFollowsARewind(t *testing.T) {
	conform(t, claudeOnly, func(h *host) {
		r := h.start(wire.PermitAsk)
		r.say("the kumquat")
		r.say("regretted")
		r.stop()

		// With a defaultMode there, the TUI would open with an offer of auto mode.
		h.put(filepath.Join(h.root, "settings.json"), "{}")
		args, _, err := h.TUI(provider.Spec{Cwd: h.cwd, Root: h.root, Conversation: r.conversation, Options: wire.Options{Permissions: wire.PermitAsk}})
		h.must(err)
		term := tmux.Start(h.T, tmux.Options{Argv: append([]string{h.program}, args...), Env: h.env, Dir: h.cwd})
		// Claude ignores keys for a moment after a dialog opens, so these are keys that may be repeated.
		pressWhile := func(key, text string) {
			term.Wait(text)
			term.WaitUntil("the end of "+text, func(screen string) bool {
				shown := strings.Contains(screen, text)
				if shown {
					term.Keys(key)
				}
				return !shown
			})
		}
		term.Wait(modelapi.Echo("regretted"))
		term.Paste("/rewind")
		term.Wait("/rewind")
		term.Keys("Enter")
		pressWhile("Up", "❯ (current)")
		term.Keys("Enter")
		pressWhile("1", "Restore conversation")
		term.Paste(" no more")
		term.Wait(" no more")
		term.Keys("Enter")
		term.WaitUntil("the reply in the transcript", func(string) bool {
			got := h.history(r.conversation)
			return strings.HasPrefix(got[len(got)-1], "text: ") && strings.Contains(got[len(got)-1], "no more")
		})
		// History reads the file twice, and that look may have begun before Claude wrote the new branch.
		got := h.history(r.conversation)
		// A repeated key may have gone back one prompt further. The history is what the model was given.
		var kept []string
		if h.modelReceived(modelapi.Echo("the kumquat")) {
			kept = []string{"prompt: the kumquat", "text: " + modelapi.Echo("the kumquat")}
		}
		if len(got) != len(kept)+3 || !slices.Equal(got[:len(kept)], kept) || !strings.Contains(got[len(kept)], "rewound") {
			h.Errorf("history = %q, want it to keep %q", got, kept)
		}
	})
}

func TestClaudeHistoryKeepsAllButAbandonedTurns(t *testing.T) {
	// A row's text is its id. Prompts start with p.
	row := func(id, parent string) string {
		kind := "assistant"
		if id[0] == 'p' {
			kind = "user"
		}
		if parent != "null" {
			parent = `"` + parent + `"`
		}
		return fmt.Sprintf(`{"type":%q,"uuid":%q,"parentUuid":%s,"timestamp":"2026-01-02T03:04:05Z","message":{"content":%[2]q}}`, kind, id, parent)
	}
	start := []string{row("p1", "null"), row("a1", "p1"), row("p2", "a1"), row("a2", "p2")}
	for name, c := range map[string]struct {
		more []string
		want string
	}{
		"calls in parallel":    {[]string{row("a3", "a2"), row("a4", "a2"), row("p3", "a4")}, "p1 a1 p2 a2 a3 a4 p3"},
		"a compaction":         {[]string{`{"type":"system","subtype":"compact_boundary","uuid":"c","parentUuid":null}`, row("p3", "c")}, "p1 a1 p2 a2 p3"},
		"a missing parent":     {[]string{row("p3", "gone")}, "p1 a1 p2 a2 p3"},
		"two rewinds":          {[]string{row("p3", "a1"), row("a3", "p3"), row("p4", "a1")}, "p1 a1 rewound p4"},
		"back to the start":    {[]string{row("p3", "null")}, "rewound p3"},
		"no prompt after that": {[]string{`{"type":"last-prompt","leafUuid":"a1","explicit":true,"rewound":true}`}, "p1 a1 rewound"},
	} {
		h := &host{T: t, root: t.TempDir()}
		h.Provider, _ = known.Lookup("claude", wire.Program{})
		h.put(filepath.Join(h.root, "projects/app", key(1)+".jsonl"), strings.Join(slices.Concat(start, c.more), "\n"))
		var got []string
		for _, line := range h.history(key(1)) {
			if _, line, _ = strings.Cut(line, ": "); strings.Contains(line, "rewound") {
				line = "rewound"
			}
			got = append(got, line)
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: history = %q, want %s", name, got, c.want)
		}
	}
}
