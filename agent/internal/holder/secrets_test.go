package holder

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/wire"
)

const secret = "sk-sécret-0123"

// said passes text through a redactor in pieces of random length.
func said(t *rapid.T, text string) string {
	r := newRedactor([]string{"API_KEY=" + secret, "LANG=a long visiblePrefix value"}, nil)
	var events []wire.Event
	for rest := []rune(text); len(rest) > 0; {
		n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
		events, rest = append(events, r.pass(wire.Event{Kind: wire.KindText, ID: "block", Text: string(rest[:n])})...), rest[n:]
	}
	var joined strings.Builder
	for _, event := range append(events, r.pass(wire.Event{Kind: wire.KindTurn})...) {
		joined.WriteString(event.Text)
	}
	return joined.String()
}

func TestSecretIsHiddenHoweverItIsSplit(t *testing.T) {
	words := rapid.SampledFrom([]string{secret, "s", "sk-", "sk-sé", "sk-sécret-012", " and ", "a long visiblePrefix value"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(words).Draw(t, "words"), "")
		got := said(t, text)
		if !strings.Contains(text, secret) && got != text {
			t.Fatalf("%q became %q", text, got)
		}
		if strings.Contains(got, secret) || strings.Count(got, "[$API_KEY]") != strings.Count(text, secret) {
			t.Fatalf("%q became %q", text, got)
		}
	})
}

func TestOrdinaryWordsAreNotKeptWaiting(t *testing.T) {
	r := newRedactor([]string{"API_KEY=" + secret}, nil)
	if got := r.pass(wire.Event{Kind: wire.KindText, Text: "one task"}); len(got) != 1 || got[0].Text != "one task" {
		t.Fatalf("got %+v", got)
	}
}
