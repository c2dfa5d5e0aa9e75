package transcript

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"orca-ctl.invalid/orca-ctl/wire"
)

// marked numbers events from 1, and draws them.
func marked(marks Marks, events ...wire.Event) string {
	f := &Feed{Width: 40, Marks: marks}
	for i, e := range events {
		e.Seq = uint64(i + 1)
		f.Add(e)
	}
	return strings.ReplaceAll(ansi.Strip(strings.Join(append(f.Take(), f.Live()...), "\n")), "─", "")
}

func numberedLines(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintln(&text, "line", i+1)
	}
	return text.String()
}

func TestFailedCommandShowsTheEndOfItsOutput(t *testing.T) {
	failed := tool("a", "", wire.StateFailed, wire.Tool{Name: "Bash", Summary: "make", Output: "Exit code 2\n" + numberedLines(100)})
	want(t, marked(Marks{}, failed), `
✗ Bash make failed
  └ Exit code 2
    … 94 more lines (Ctrl-L)
    line 95
    line 96
    line 97
    line 98
    line 99
    line 100`)
	if got := printed(failed); !strings.HasSuffix(got, "line 100\n") {
		t.Errorf("logs has %q", got)
	}
	if got := marked(Marks{Expanded: map[uint64]bool{1: true}}, failed); strings.Count(got, "line") != 100 {
		t.Errorf("expanded:\n%s", got)
	}
}

func TestApprovalShowsItsCommandOnce(t *testing.T) {
	call := wire.Tool{Name: "shell", Summary: "touch x"}
	request := wire.Request{Kind: wire.RequestApproval, Tool: "shell", Summary: "Run: touch x", Detail: "touch x\n# needs the disk"}
	events := []wire.Event{
		tool("a", "", wire.StateStarted, call), tool("b", "", wire.StateStarted, wire.Tool{Name: "shell", Summary: "touch"}),
		{Kind: wire.KindRequest, ID: "r", Request: &request},
		{Kind: wire.KindResolution, ID: "r", State: wire.StateApproved},
		tool("a", "", wire.StateCompleted, call),
	}
	want(t, marked(Marks{}, events[:3]...), "\n○ shell touch")
	want(t, marked(Marks{}, events[:4]...), "\n○ shell touch x\n  ✓ Approved\n\n○ shell touch")
	want(t, marked(Marks{}, events...), "\n✓ shell touch x\n  ✓ Approved\n\n○ shell touch")

	for _, c := range [][3]string{
		{request.Summary, request.Detail, ""},
		{"Run: a b", "a\nb", ""},
		{"Run: a very…", "a very long one", ""},
		{"Connect to example.com: curl", "curl", "Connect to example.com"},
		{"Run: ls", "rm -r x", "Run: ls"},
	} {
		want(t, Headline(wire.Request{Summary: c[0], Detail: c[1]}), c[2])
	}
}

func TestRuleStandsBeforeWhatIsNew(t *testing.T) {
	at := time.Date(2020, 3, 4, 5, 6, 0, 0, time.Local)
	events := []wire.Event{text("1", "old\n\n"), {Kind: wire.KindUsage}, text("1", "new\n\n"), text("1", "newer")}
	events[2].Time = at
	want(t, marked(Marks{NewAfter: 1, NewUntil: 4}, events...), "\n● old\n\n New since Mar 4 05:06 \n\n  new\n\n  newer")
	want(t, marked(Marks{NewAfter: 1, NewUntil: 2}, events...), marked(Marks{}, events...))
}

func TestMatchIsMarkedWhereItsEventIsDrawn(t *testing.T) {
	call := wire.Tool{Name: "Bash", Output: numberedLines(5)}
	events := slices.Concat(queued("p", "next"), []wire.Event{
		tool("a", "", wire.StateStarted, call), text("1", "meanwhile"), {Kind: wire.KindTurn, State: wire.StateStarted},
		tool("a", "", wire.StateCompleted, call), delivery("p", wire.StateSent),
	})
	for found, after := range map[uint64]string{1: "❯ next", 3: "✓ Bash\n  └ line 1\n    line 2\n    line 3\n    line 4\n    line 5", 4: "● meanwhile"} {
		if got := marked(Marks{Found: found}, events...); !strings.Contains(got, " Match \n\n"+after) || strings.Count(got, "Match") != 1 {
			t.Errorf("event %d:\n%s", found, got)
		}
	}
}

func TestPromptsAndLongTurnsShowTheirTimes(t *testing.T) {
	events := append(queued("p", "go"), delivery("p", wire.StateSent),
		wire.Event{Kind: wire.KindTurn, State: wire.StateStarted}, wire.Event{Kind: wire.KindTurn, State: wire.StateCompleted})
	for i := range events {
		events[i].Time = time.Date(2020, 3, 4, 5, i, 0, 0, time.Local)
	}
	want(t, marked(Marks{}, events...), "\n❯ go  Mar 4 05:02\n\n· Worked for 1m0s  Mar 4 05:04")
}

func TestLogsPrintsAPromptWhereItRan(t *testing.T) {
	events := slices.Concat([]wire.Event{text("1", "first ")}, queued("b", "second"), queued("c", "third"), []wire.Event{
		text("1", "reply"), {Kind: wire.KindTurn, State: wire.StateCompleted}, delivery("b", wire.StateSent), text("2", "second reply"),
	})
	want(t, printed(events...), "first reply\n❯ second\nsecond reply\n◌ queued: third\n")
}

func TestFeedThatBeginsBehindTheMatchHasNoRule(t *testing.T) {
	f := &Feed{Width: 40, Marks: Marks{Found: 5}}
	f.AddAll([]wire.Event{{Seq: 9, Kind: wire.KindText, Text: "later\n\n"}, {Seq: 10, Kind: wire.KindText, Text: "still\n\n"}}, 0)
	want(t, strings.Join(f.Take(), "\n"), "\n● later\n\n  still")
}
