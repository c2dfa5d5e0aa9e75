package cli

import (
	"strings"
	"testing"
	"time"

	"orca-ctl.invalid/orca-ctl/wire"
)

func TestSinceIsReadAsPeopleTypeIt(t *testing.T) {
	now := time.Date(2025, 3, 14, 8, 30, 0, 0, time.FixedZone("", 2*3600)) // A Friday.
	for text, want := range map[string]string{
		"90m": "03-14 07:00", "1h30m": "03-14 07:00", "1.5 hours": "03-14 07:00", "-2h": "03-14 06:30", "3d": "03-11 08:30",
		"2 Weeks ago": "02-28 08:30", "1d 2h": "03-13 06:30", "now": "03-14 08:30",
		"7:15": "03-14 07:15", "18:30": "03-13 18:30", "6 PM": "03-13 18:00",
		"today": "03-14 00:00", "Yesterday": "03-13 00:00", "yesterday at 6pm": "03-13 18:00", "mon": "03-10 00:00", "last friday": "03-07 00:00",
		"2025-03-01": "03-01 00:00", "2025/3/1": "03-01 00:00", "2025-03-01 17:00": "03-01 17:00", "2025-03-01T17:00:00.5Z": "03-01 19:00",
		"": "", "8": "", "3 parsecs": "", "2025-02-30": "", "today 25:00": "", "tomorrow": "",
	} {
		moment, err := parseSince(text, now)
		got := moment.In(now.Location()).Format("01-02 15:04")
		if err != nil {
			got = ""
		}
		if got != want {
			t.Errorf("%q is %q (%v), want %q", text, got, err, want)
		}
	}
	if moment, err := parseSince("99999999999999999999y", now); err != nil || moment.Year() != 1925 {
		t.Errorf("a huge duration gives %v, %v", moment, err)
	}
}

func FuzzTypedWords(f *testing.F) {
	for _, word := range []string{"1.5 hours ago", "last friday at 6pm", "2025-03-01T17:00Z", "a:b.go:3-7", "2..5"} {
		f.Add(word)
	}
	now := time.Date(2025, 3, 14, 8, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, word string) {
		_, _ = parseSince(word, now)
		if span, ok := parseSpan(word); ok && span < 0 {
			t.Errorf("%q is the span %v", word, span)
		}
		if comment, err := parsePlace(word); err == nil && (comment.Line < 1 || !strings.HasPrefix(word, comment.Path+":")) {
			t.Errorf("%q is the place %+v", word, comment)
		}
		if turns, err := wire.ParseTurnRange(word); err == nil && (turns.First < 0 || turns.Last < turns.First) {
			t.Errorf("%q is the turns %+v", word, turns)
		}
	})
}
