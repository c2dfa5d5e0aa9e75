//go:build unix

package holder

import (
	"strconv"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestFirstPromptTitlesOnlyAnUntitledSession(t *testing.T) {
	for _, c := range []struct {
		untitled               bool
		renamed, prompt, title string
	}{
		{true, "", "\n# Fix the login\nIt is slow.", "Fix the login"},
		{true, "", strings.Repeat("several ", 20), strings.Repeat("several ", 6) + "several…"},
		{true, "mine", "Fix it", "mine"},
		{true, "fake-1", "Fix it", "fake-1"},
		{false, "", "Fix it", "fake-1"},
	} {
		r := newRig(t)
		r.record.Untitled = c.untitled
		if c.renamed != "" {
			r.ok(wire.Call{Op: wire.OpTab, ID: "rename", Tab: &wire.TabChange{Title: &c.renamed}})
		}
		for id, text := range []string{c.prompt, "a later prompt"} {
			r.ok(wire.Call{Op: wire.OpPrompt, ID: strconv.Itoa(id), Prompt: &wire.Prompt{Text: text}})
		}
		want(t, "the title", r.published().Tab.Title, c.title)
	}
}
