package cli

import (
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/transcript"
	"orca-ctl.invalid/orca-ctl/wire"
)

func TestGrepPrintsAMatchingPromptAtOnce(t *testing.T) {
	var out strings.Builder
	newGrepPrinter(transcript.NewPrinter(&out, false), "needle").Print(wire.Event{Kind: wire.KindPrompt, ID: "p", Text: "a needle"})
	if out.String() != "❯ a needle\n" {
		t.Errorf("got %q", out.String())
	}
}
