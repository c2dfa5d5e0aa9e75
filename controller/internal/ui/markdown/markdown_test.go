package markdown

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/testenv/fuzzing"
)

func bare(lines []string) string { return ansi.Strip(strings.Join(lines, "\n")) }

func TestRender(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for name, c := range map[string][2]string{
		"inline":           {"**a** *b* `c` ~~d~~ \\* &amp; <T>", "a b c d * & <T>"},
		"link":             {"[docs](http://x.test)", "docs (http://x.test)"},
		"wrapping":         {"one two three four five six seven eight", "one two three four five six\nseven eight"},
		"heading":          {"text\n## Title\nmore", "text\n\nTitle\nmore"},
		"lists":            {"- a\n  - b\n- [x] c\n\n7. d\n8. e", "• a\n  • b\n• [x] c\n\n7. d\n8. e"},
		"code":             {"see\n```go\n# x\n\n\t*y*\n```\nend", "see\n\n  # x\n\n      *y*\n\nend"},
		"code in code":     {"````\n```\na\n```\n````", "  ```\n  a\n  ```"},
		"code in an item":  {"1. run\n\n   ```\n   a\n\n   - b\n   ```\n2. done", "1. run\n\n     a\n\n     - b\n2. done"},
		"quote":            {"> a\n> b", "│ a\n│ b"},
		"table":            {"| 名前 | n |\n|---|--:|\n| a | 100 |", "名前 │   n\n─────┼────\na    │ 100"},
		"table, too wide":  {"|a|b|c|\n|-|-|-|\n|first thing|second thing|third thing|", "a: first thing\nb: second thing\nc: third thing"},
		"windows newlines": {"a\r\n\r\n- b\r\n", "a\n\n• b"},
		"escape as entity": {"&#27;[2J \x1b]0;t\a", "␛[2J ␛]0;t␇"},
	} {
		if got := bare(Render(c[0], 30)); got != c[1] {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, c[1])
		}
	}
}

func TestNoColourKeepsCodeApart(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	if got := Render("run `make`", 30); !slices.Equal(got, []string{"run `make`"}) {
		t.Errorf("got %q", got)
	}
}

func TestTallBlocksAreFinishedWhileTheyStream(t *testing.T) {
	for name, c := range map[string][2]string{"code": {"```\n", ""}, "list": {"", "- "}, "paragraph": {"", ""}} {
		var s Stream
		lines := s.Write(c[0], 40)
		for i := range 200 {
			lines = append(lines, s.Write(fmt.Sprintf("%sline %d\n", c[1], i), 40)...)
		}
		if len(lines) < 200-longParagraph {
			t.Errorf("%s: only %d lines were finished", name, len(lines))
		}
		if lines = append(lines, s.Close(40)...); len(lines) != 200 {
			t.Fatalf("%s: %d lines in all", name, len(lines))
		}
		for i, line := range lines {
			if !strings.HasSuffix(ansi.Strip(line), fmt.Sprint("line ", i)) {
				t.Fatalf("%s: line %d is %q", name, i, line)
			}
		}
	}
}

var pieces = []string{
	"\n", "\n", "\n\n", "\r\n", " ", "  ", "\t", "word", "a-long-word-with-many-hyphens", "日本語の文章です", "👩‍👩‍👧", "é",
	"```", "~~~", "`", "**", "_", "- ", "12. ", "> ", "# ", "|", "|a|b|\n|-|-|\n", "---", "[a](b)", "[a]: b", "<div>", "[ ] ",
	"\x1b[31m", "\x1b[2J", "&#27;", "&#13;", "\u202e",
}

func check(t interface{ Fatalf(string, ...any) }, lines []string, width int) {
	styles := strings.NewReplacer("\x1b[m", "")
	for _, line := range lines {
		if look.Width(line) > width {
			t.Fatalf("%q is wider than %d", line, width)
		}
		for _, sequence := range strings.Split(styles.Replace(line), "\x1b")[1:] {
			if !strings.HasPrefix(strings.TrimLeft(sequence, "[0123456789;"), "m") {
				t.Fatalf("%q holds a sequence that is no style", line)
			}
		}
		if strings.ContainsFunc(line, func(r rune) bool { return r != '\x1b' && unicode.IsControl(r) }) {
			t.Fatalf("%q holds a control character", line)
		}
	}
}

func TestOutputDoesNotDependOnHowTextIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 10, 80).Draw(t, "text"), "")
		width := rapid.IntRange(20, 100).Draw(t, "width")
		want := Render(text, width)
		check(t, want, width)

		var s Stream
		var got, peeked []string
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, min(len(rest), 12)).Draw(t, "bytes")
			got, rest = append(got, s.Write(rest[:n], width)...), rest[n:]
			peeked = s.Peek(width)
		}
		closed := s.Close(width)
		if !slices.Equal(peeked, closed) {
			t.Fatalf("peeked %q, but closed with %q", peeked, closed)
		}
		if got = append(got, closed...); !slices.Equal(got, want) {
			t.Fatalf("split: %q\nwhole: %q", got, want)
		}
	})
}

func FuzzRender(f *testing.F) {
	f.Add(strings.Join(pieces, ""))
	f.Add(strings.Repeat("> - ", 200) + "deep")
	f.Fuzz(func(t *testing.T, text string) {
		fuzzing.Bound(t, 2*time.Second)
		check(t, Render(text, 40), 40)
		if rest := ownTag.ReplaceAllString(HTML(text), ""); strings.ContainsAny(rest, "<>\x1b") {
			t.Errorf("the HTML is not just text: %q", rest)
		}
	})
}

func TestFencedCodeIsHighlighted(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for _, text := range []string{"```go\nreturn x\n```", "1. do\n   ```go\n   return x\n   ```"} {
		if got := strings.Join(Render(text, 40), "\n"); !strings.HasSuffix(got, look.Ask.On("return")+" x") {
			t.Errorf("got %q", got)
		}
	}
}
