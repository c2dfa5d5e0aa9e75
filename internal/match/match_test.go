package match

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/wire"
)

var epoch = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// encode numbers events, and writes them as a journal does.
func encode(events ...wire.Event) (lines [][]byte) {
	for i, event := range events {
		event.Seq, event.Cursor, event.Time = uint64(i+1), wire.Cursor(fmt.Sprint("9f2c41d07a6be513.", i+1)), epoch.Add(time.Duration(i)*time.Second)
		line, _ := wire.Marshal(event)
		lines = append(lines, append(line, '\n'))
	}
	return lines
}

// scan gives each line that is found, behind its event's kind. The events come perBatch at a time, in a buffer that is reused.
func scan(t interface{ Fatal(...any) }, pattern *Pattern, perBatch int, events ...wire.Event) (found []string) {
	s := Scanner{Pattern: pattern, Found: func(event *wire.Event, line string) { found = append(found, string(event.Kind)+" "+line) }}
	for batch := range slices.Chunk(encode(events...), perBatch) {
		buffer := bytes.Join(batch, nil)
		if err := s.JSON(buffer); err != nil {
			t.Fatal(err)
		}
		clear(buffer)
	}
	s.Flush()
	return found
}

func said(id string, pieces ...string) (events []wire.Event) {
	for _, piece := range pieces {
		events = append(events, wire.Event{Kind: wire.KindText, ID: id, Text: piece})
	}
	return events
}

func TestScannerFindsWhatANaiveSearchFinds(t *testing.T) {
	letters := []rune("abkK\u212aéÉσςΣжЖ \"\\\n\t<\u2028🙂:,}")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOfN(rapid.SampledFrom(slices.DeleteFunc(slices.Clone(letters), func(r rune) bool { return r == '\n' })), 1, 3, -1).Draw(t, "text")
		naive := regexp.MustCompile("(?i)" + regexp.QuoteMeta(text))
		part := rapid.OneOf(rapid.StringOfN(rapid.SampledFrom(letters), 0, 4, -1), rapid.Just(strings.ToUpper(text)), rapid.Just(`","text":"`))
		var events []wire.Event
		var want []string
		for block := range rapid.IntRange(1, 6).Draw(t, "blocks") {
			whole := strings.Join(rapid.SliceOfN(part, 0, 8).Draw(t, "parts"), "")
			kind := rapid.SampledFrom([]wire.Kind{wire.KindText, wire.KindThinking, wire.KindPrompt, wire.KindTool}).Draw(t, "kind")
			switch kind {
			case wire.KindPrompt:
				events = append(events, wire.Event{Kind: kind, ID: "p", Text: whole})
			case wire.KindTool:
				events = append(events, wire.Event{Kind: kind, ID: "t", Tool: &wire.Tool{Output: whole}})
			default:
				for rest := []rune(whole); len(rest) > 0; {
					n := rapid.IntRange(1, min(len(rest), 5)).Draw(t, "piece")
					events, rest = append(events, wire.Event{Kind: kind, ID: fmt.Sprint("b", block), Text: string(rest[:n])}), rest[n:]
					if rapid.IntRange(0, 9).Draw(t, "interruption") == 0 {
						events = append(events, wire.Event{Kind: wire.KindDelivery, State: wire.StateQueued})
					}
				}
			}
			for line := range strings.SplitSeq(whole, "\n") {
				if bounds := naive.FindStringIndex(line); bounds != nil {
					want = append(want, string(kind)+" "+line)
					if start, end, _ := Text(text).Find(line); start != bounds[0] || end != bounds[1] {
						t.Fatalf("the match in %q is at %d to %d, not %v", line, start, end, bounds)
					}
				}
			}
		}
		asExpression, err := Compile(wire.Search{Text: regexp.QuoteMeta(text), Regexp: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, pattern := range []*Pattern{Text(text), asExpression} {
			got := scan(t, pattern, rapid.IntRange(1, 9).Draw(t, "batch"), events...)
			// A line that another event interrupts is reported as far as it had come.
			if !slices.EqualFunc(want, got, strings.HasPrefix) {
				t.Fatalf("found %q, want %q", got, want)
			}
		}
	})
}

func TestTextIsFoundAsItIsShown(t *testing.T) {
	terminal := func(output string) wire.Event { return wire.Event{Kind: wire.KindText, Terminal: true, Text: output} }
	for _, c := range []struct {
		text   string
		events []wire.Event
		want   int
	}{
		{"STRASSE", said("b", "Stra", "ße"), 1},
		{"istanbul", said("b", "İSTANBUL"), 1},
		{"onetwo", slices.Concat(said("b1", "one"), said("b2", "two")), 0},
		{"seq", said("b", "nothing"), 0},
		{"output", []wire.Event{{Kind: wire.KindTool, Tool: &wire.Tool{Output: "x"}}}, 0},
		{"error: no", []wire.Event{{Kind: wire.KindTool, Tool: &wire.Tool{Output: "\x1b[31merror\x1b[m: no file"}}}, 1},
		{"sqlite", []wire.Event{{Kind: wire.KindRequest, Request: &wire.Request{Questions: []wire.Question{{Choices: []wire.Choice{{Label: "SQLite"}}}}}}}, 1},
		{"build failed", []wire.Event{terminal("\x1b[1mbui\x1b["), terminal("0mld\x1b[Cfailed\r\n")}, 1},
		{"title", []wire.Event{terminal("\x1b]0;title\a$ ")}, 0},
		{"%", []wire.Event{terminal("1%\r2%\r\n")}, 2},
	} {
		if got := scan(t, Text(c.text), 1, c.events...); len(got) != c.want {
			t.Errorf("%q is found in %q, want %d lines", c.text, got, c.want)
		}
	}
}

func TestEndlessLineIsSearchedInBoundedMemory(t *testing.T) {
	found := 0
	s := Scanner{Pattern: Text("needle"), Found: func(*wire.Event, string) { found++ }}
	filler := strings.Repeat("x", maxLine)
	for _, event := range said("b", filler, filler, filler, filler+"nee", "dle", filler, "needle") {
		if s.Event(&event); len(s.text.line) > maxLine {
			t.Fatalf("%d bytes are kept", len(s.text.line))
		}
	}
	if s.Flush(); found != 1 {
		t.Errorf("the line was found %d times", found)
	}
}

func TestExcerptOfALongLineShowsTheMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		filler := rapid.StringOfN(rapid.SampledFrom([]rune("aİ\u212a🙂\x07")), 0, 200, -1)
		got := Text("NÉEDLE").Excerpt(filler.Draw(t, "before")+"néedle"+filler.Draw(t, "after"), 60)
		if !strings.Contains(got, "néedle") || len(got) > 70 || strings.ContainsAny(got, "\x07\ufffd") {
			t.Fatalf("the excerpt is %q", got)
		}
	})
}

// The speed of a search rests on the order of an event's fields.
func TestStreamedTextIsNotDecoded(t *testing.T) {
	lines := bytes.Join(encode(said("b", slices.Repeat([]string{"some words "}, 1000)...)...), nil)
	s := Scanner{Pattern: Text("needle")}
	if allocations := testing.AllocsPerRun(3, func() { _ = s.JSON(lines) }); allocations > 20 {
		t.Errorf("1,000 events took %v allocations", allocations)
	}
}

func BenchmarkScanner(b *testing.B) {
	var events []wire.Event
	for i := range 500 {
		events = append(events, said(fmt.Sprintf("b%d-a1b2c3", i), slices.Repeat([]string{"some words "}, 20)...)...)
	}
	lines := bytes.Join(encode(events...), nil)
	s := Scanner{Pattern: Text("needle")}
	b.SetBytes(int64(len(lines)))
	for b.Loop() {
		if err := s.JSON(lines); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(events)), "ns/event")
}
