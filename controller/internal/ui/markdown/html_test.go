package markdown

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestHTMLShowsMarkdown(t *testing.T) {
	for source, want := range map[string]string{
		"a **b** `<c>`\nd":          "<p>a <strong>b</strong> <code>&lt;c&gt;</code><br>d</p>",
		"3. a\n\n4. b":              `<ol start="3"><li><p>a</p></li><li><p>b</p></li></ol>`,
		"- [x] a":                   `<li class="task done">`,
		"|a|b|\n|-|-:|\n|1|2|":      `<tr><td class="none">1</td><td class="right">2</td></tr>`,
		"```go\nreturn 1\n```":      `<pre><code><span class="keyword">return</span> <span class="number">1</span>`,
		"[a](https://b.example/c)":  `<a href="https://b.example/c" target="_blank" rel="noopener noreferrer">a</a> <span class="destination">(b.example)</span>`,
		"![a](https://b.example/c)": `>image: a</a>`,
		"[a](/api/stop)":            `<p>a <span class="destination">(/api/stop)</span></p>`,
		"<div>\nx</div>":            "<p class=\"verbatim\">&lt;div&gt;\nx&lt;/div&gt;</p>",
	} {
		if got := HTML(source); !strings.Contains(got, want) {
			t.Errorf("%q gives %s, which lacks %s", source, got, want)
		}
	}
}

var ownTag = regexp.MustCompile(`</?(p|hr|br|pre|code|span|blockquote|ol|ul|li|div|table|tr|td|th|em|strong|del)( (class|start|tabindex)="[a-z0-9 ]*")*>|` +
	`<a href="(https?://|mailto:)[^"<>]*" target="_blank" rel="noopener noreferrer">|</a>`)

func TestHTMLHasOnlyItsOwnTagsHoweverTheTextIsSplit(t *testing.T) {
	words := []string{
		"\n", "\n\n", "```", "```html\n", "- ", "1. ", "> ", "  ", "# ", "|", "|-|\n", "*", "`", "[", "](", ")", "![", "<", ">", `"`, "&lt;", "&#27;",
		"<script>", "<img src=x onerror=y>", "javascript:a", "https://a.example/", "data:text/html,", "word", "\x1b[2J", "\u202e",
	}
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.SampledFrom(words), 0, 60).Draw(t, "parts")
		whole := HTML(strings.Join(parts, ""))
		if rest := ownTag.ReplaceAllString(whole, ""); strings.ContainsAny(rest, "<>\x1b\u202e") {
			t.Fatalf("%q is not just text: %q", whole, rest)
		}
		var s HTMLStream
		var pieces []string
		for _, part := range parts {
			pieces = append(pieces, s.Write(part)...)
			s.Peek()
		}
		if split := strings.Join(append(pieces, s.Close()...), ""); split != whole {
			t.Fatalf("in parts: %q\nwhole: %q", split, whole)
		}
	})
}

func TestLongCodeComesInBoundedPieces(t *testing.T) {
	var s HTMLStream
	pieces := s.Write("```\n" + strings.Repeat("x\n", 3*pieceLines+1))
	continued := slices.IndexFunc(pieces, func(piece string) bool { return strings.Contains(piece, "continued") })
	if len(pieces) != 3 || continued != 1 || strings.Count(s.Peek(), "x") != 1 {
		t.Errorf("got %d pieces, continued from %d, and then %q", len(pieces), continued, s.Peek())
	}
}
