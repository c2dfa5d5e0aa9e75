package transcript

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/wire"
)

func text(id, s string) wire.Event { return wire.Event{Kind: wire.KindText, ID: id, Text: s} }

func delivery(id string, state wire.State) wire.Event {
	return wire.Event{Kind: wire.KindDelivery, ID: id, State: state}
}

func tool(id, parent string, state wire.State, t wire.Tool) wire.Event {
	return wire.Event{Kind: wire.KindTool, ID: id, Parent: parent, State: state, Tool: &t}
}

func queued(id, s string) []wire.Event {
	return []wire.Event{{Kind: wire.KindPrompt, ID: id, Text: s}, delivery(id, wire.StateQueued)}
}

// everyKind has every kind of event, with extra at the end of each text.
func everyKind(extra string) []wire.Event {
	return append(queued("p", "fix it"+extra),
		delivery("p", wire.StateSent), delivery("p", wire.StateAccepted),
		wire.Event{Kind: wire.KindTurn, State: wire.StateStarted},
		wire.Event{Kind: wire.KindThinking, ID: "1", Text: "Hm." + extra},
		text("2", "I will **look**."+extra),
		wire.Event{Kind: wire.KindTodo, Todos: []wire.Todo{{Text: "read" + extra, State: wire.StateCompleted}, {Text: "edit", State: wire.StateStarted}}},
		tool("a", "", wire.StateStarted, wire.Tool{Name: "Agent", Summary: "search" + extra}),
		tool("b", "a", wire.StateCompleted, wire.Tool{Name: "Grep" + extra, Summary: "x", Output: extra + "1\n2\n3\n4\n5\n6\n"}),
		wire.Event{Kind: wire.KindSubagent, Parent: "a", Text: "Found." + extra},
		tool("a", "", wire.StateCompleted, wire.Tool{Name: "Agent", Summary: "search"}),
		wire.Event{Kind: wire.KindRequest, ID: "r" + extra, Request: &wire.Request{Kind: wire.RequestApproval, Summary: "Edit: a.go" + extra, Detail: extra, Diff: "-a\n+b" + extra}},
		wire.Event{Kind: wire.KindResolution, ID: "r" + extra, State: wire.StateApproved, Text: extra},
		tool("c", "", wire.StateCompleted, wire.Tool{Name: "Edit", Summary: "a.go", Diff: "-a\n+b" + extra}),
		wire.Event{Kind: wire.KindStatus, State: wire.StateRetrying, Text: "overloaded" + extra},
		wire.Event{Kind: "novel", Text: "from a newer agent" + extra},
		wire.Event{Kind: wire.KindRaw, Text: `{"type":"not understood"}` + extra},
		wire.Event{Kind: wire.KindUsage, Usage: &wire.Usage{InputTokens: 5}},
		wire.Event{Kind: wire.KindTurn, State: wire.StateFailed, Reason: "API error" + extra},
		wire.Event{Kind: wire.KindGap, Reason: "trimmed" + extra},
		wire.Event{Kind: wire.KindExit, Reason: "crashed" + extra, ExitCode: new(3)},
	)
}

func fed(width int, events ...wire.Event) string {
	f := &Feed{Width: width}
	var lines []string
	for _, e := range events {
		f.Add(e)
		f.Live()
		lines = append(lines, f.Take()...)
	}
	return strings.Join(append(lines, f.Live()...), "\n")
}

func printed(events ...wire.Event) string {
	var out strings.Builder
	p := NewPrinter(&out, false)
	for _, e := range events {
		p.Print(e)
	}
	p.Close()
	return out.String()
}

func exported(events ...wire.Event) string {
	var out strings.Builder
	m := NewMarkdown(&out, wire.Session{Host: "gpu1", Name: "fix", Provider: "claude", Cwd: "/app"})
	for _, e := range events {
		m.Print(e)
	}
	m.Close()
	return out.String()
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFeed(t *testing.T) {
	want(t, ansi.Strip(fed(40, everyKind("")...)), `
❯ fix it

∴ Hm.

● I will look.

≡ To do
  [x] read
  [>] edit

○ Agent search
  ✓ Grep x
    └ 1
      2
      3
      4
      … 2 more lines (Ctrl-L)
  ↳ Found.

✓ Agent search

? Edit: a.go
  ✓ Approved

✓ Edit a.go
  └ -a
    +b

! Retrying: overloaded

· from a newer agent

✗ The turn failed: API error

! Some history is missing here: trimmed

■ Exited with code 3: crashed`)
}

func TestPrinter(t *testing.T) {
	want(t, printed(everyKind("")...), `❯ fix it
∴ Hm.
I will **look**.
· [x] read
· [>] edit
○ Agent search
  ✓ Grep x
  ↳ Found.
✓ Agent search
? Edit: a.go (approval r)
  -a
  +b
✓ Approved
✓ Edit a.go
! Retrying: overloaded
· from a newer agent
✗ The turn failed: API error
! Some history is missing here: trimmed
■ Exited with code 3: crashed
`)
}

func TestExportKeepsOutputInsideItsFence(t *testing.T) {
	events := append(queued("p", "# hi"), delivery("p", wire.StateSent), text("1", "Yes."), tool("a", "", wire.StateFailed, wire.Tool{Name: "Bash", Summary: "cat *", Output: "```\nx"}))
	want(t, exported(events...), "# gpu1/fix\n\nclaude in /app\n\n## You\n\n> # hi\n\n## claude\n\nYes.\n\n**Bash** cat \\* (failed)\n\n``````\n```\nx\n``````\n")
}

func TestPromptStandsWhereTheProviderGotIt(t *testing.T) {
	events := append([]wire.Event{text("1", "```\nfirst\n")}, queued("p", "next")...)
	events = append(append(events, queued("s", "steer")...), delivery("s", wire.StateSent), text("1", "*second*\n```"),
		wire.Event{Kind: wire.KindTurn, State: wire.StateCompleted}, delivery("p", wire.StateSent),
		delivery("p", wire.StateUnknown), delivery("p", wire.StateAccepted))
	want(t, ansi.Strip(fed(60, events...)), `
●   first
    *second*

❯ steer

❯ next

! DELIVERY UNKNOWN, and not sent again (“next”)

✓ Delivered after all (“next”)`)
}

func TestAdoptedPromptsNeedNoDelivery(t *testing.T) {
	want(t, ansi.Strip(fed(40, wire.Event{Kind: wire.KindPrompt, Text: "old"}, text("1", "reply"))), "\n❯ old\n\n● reply")
}

func TestControlSequencesAreDisarmed(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	events := everyKind("\x1b]0;x\a\x1b[2J\x1b[31m\r\u009b")
	styles := strings.NewReplacer("\x1b[1m", "", "\x1b[2m", "", "\x1b[3m", "", "\x1b[22m", "", "\x1b[23m", "", "\x1b[m", "")
	for form, out := range map[string]string{"feed": styles.Replace(fed(200, events...)), "printer": printed(events...), "export": exported(events...)} {
		if strings.ContainsAny(out, "\x1b\a\r\u009b") || !strings.Contains(out, "␛[2J") {
			t.Errorf("%s: %q", form, out)
		}
	}
}

func TestFeedFitsANarrowScreen(t *testing.T) {
	for line := range strings.Lines(fed(39, everyKind(strings.Repeat(" 日本語🙂\tlong-word", 9))...)) {
		if look.Width(line) > 39 {
			t.Errorf("too wide: %q", line)
		}
	}
}

func TestOutputDoesNotDependOnHowTextIsSplit(t *testing.T) {
	pieces := []string{"\n", "\n\n", "\r\n", "\r", " ", "word", "日本", "```", "**", "- ", "\x1b[31m", "\x1b[", "\x1b"}
	rapid.Check(t, func(t *rapid.T) {
		var whole, split []wire.Event
		for _, kind := range []wire.Kind{wire.KindThinking, wire.KindText} {
			said := []rune(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 5, 40).Draw(t, "text"), ""))
			whole = append(whole, wire.Event{Kind: kind, Text: string(said)})
			for len(said) > 0 {
				n := rapid.IntRange(1, min(len(said), 6)).Draw(t, "runes")
				split, said = append(split, wire.Event{Kind: kind, Text: string(said[:n])}), said[n:]
			}
		}
		for _, form := range []func(...wire.Event) string{printed, exported, func(e ...wire.Event) string { return fed(40, e...) }} {
			if a, b := form(whole...), form(split...); a != b {
				t.Fatalf("whole: %q\nsplit: %q", a, b)
			}
		}
	})
}

func BenchmarkFeedOfABacklog(b *testing.B) {
	events := everyKind(" and a few more words of `text`")
	for b.Loop() {
		f := &Feed{Width: 100}
		for i := range 20_000 {
			f.Add(events[i%len(events)])
		}
	}
}
