package markdown

import (
	"fmt"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

var repeat = strings.Repeat

func nestedLists(n int) string {
	var text strings.Builder
	for depth := 0; text.Len() < 8*n; depth++ {
		text.WriteString(repeat("  ", depth) + "- a\n")
	}
	return text.String()
}

// pastLimits are replies whose size is about proportional to n, and that are drawn as plain text when n is large.
var pastLimits = map[string]func(n int) string{
	"nested emphasis":   func(n int) string { return repeat("*a **a ", n) + "b" + repeat(" a** a*", n) },
	"one run of stars":  func(n int) string { return repeat("*", n) + "a" + repeat("*", n) },
	"unmatched closers": func(n int) string { return repeat("*a_ ", n) },
	"strikethrough":     func(n int) string { return repeat("~~a ", n) + repeat(" a~~", n) },
	"nested brackets":   func(n int) string { return repeat("[", n) + "a" + repeat("]", n) },
	"nested images":     func(n int) string { return repeat("![", n) + "a" + repeat("](b)", n) },
	"unclosed links":    func(n int) string { return repeat("[a](b", n) },
	"unclosed comments": func(n int) string { return repeat("a <!--", n) },
	"marks over lines":  func(n int) string { return "- a\n" + repeat("*a_ |\n", n) },
	"nested quotes":     func(n int) string { return repeat(">", n) + "a" },
	"quotes and lists":  func(n int) string { return repeat("> 1. -\t", n) + "a" },
	"indented lists":    func(n int) string { return nestedLists(n) },
	"wide table":        func(n int) string { return repeat("|a", n) + "\n" + repeat("|-", n) + "\n" + repeat("|\n", n) },
	"quoted table": func(n int) string {
		return "> " + repeat("|a", n) + "\n> " + repeat("|-", n) + "\n" + repeat("> |\n", n)
	},
	"sparse table": func(n int) string { return repeat("|a", 60) + "\n" + repeat("|-", 60) + "\n" + repeat("|\n", n) },
	"shared link":  func(n int) string { return "- [a]: " + repeat("b", n) + "\n" + repeat("\n  [a]\n", n/4) },
}

// withinLimits are costly replies that are still drawn as Markdown.
var withinLimits = map[string]func(n int) string{
	"long table": func(n int) string { return "|a|b|\n|-|-|\n" + repeat("|`x_y`|**z**|\n", n) },
	"long header": func(n int) string {
		return repeat("|"+repeat("word ", n/8), 9) + "\n" + repeat("|-", 9) + "\n" + repeat("|a|b|c|d|e|f|g|h|i\n", n/4)
	},
	"long list":       func(n int) string { return "- a\n" + repeat("  - `x_y` **z**\n", n) },
	"long word":       func(n int) string { return "**" + repeat("abcdefgh", n) + "**" },
	"combining marks": func(n int) string { return "**a" + repeat("\u0301", 4*n) + "**" },
	"long code line":  func(n int) string { return "```\n" + repeat("abc\tdefg", n) },
	"many paragraphs": func(n int) string { return repeat(repeat("*a ", 8)+"b"+repeat(" a*", 8)+"\n\n", n/8) },
}

func TestBlockPastTheLimitsIsPlainText(t *testing.T) {
	for name, reply := range pastLimits {
		text := reply(1000)
		if got, want := bare(Render("# Title\n\n"+text+"\n\n**end**", 80)), bare(look.Wrap(strings.TrimRight(text, "\n"), 80)); !strings.HasPrefix(got, "Title\n\n"+want) || !strings.HasSuffix(got, "\nend") {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
	for name, reply := range withinLimits {
		if got := bare(Render(reply(1000), 80)); strings.ContainsAny(got, "*|") {
			t.Errorf("%s: got %.200q", name, got)
		}
	}
}

func BenchmarkCostlyReplies(b *testing.B) {
	for _, replies := range []map[string]func(int) string{pastLimits, withinLimits} {
		for name, reply := range replies {
			for _, n := range []int{4000, 40_000} {
				text := reply(n)
				b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					for b.Loop() {
						Render(text, 80)
					}
				})
			}
		}
	}
}
