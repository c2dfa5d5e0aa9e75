package highlight

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
)

func lastLine(language, code string) (coloured string) {
	var c Code
	c.Begin(language)
	for line := range strings.SplitSeq(code, "\n") {
		coloured = c.Line(line)
	}
	return coloured
}

func TestLinesAreColouredInTheirContext(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	for name, c := range map[string]struct{ language, code, want string }{
		"a keyword and a number":     {"go", "return 1", look.Ask.On("return") + " " + look.Warn.On("1")},
		"attributes after the name":  {"rust,ignore", "return", look.Ask.On("return")},
		"inside a comment":           {"go", "x /* a\nb\nreturn", look.Faint.On("return")},
		"after a comment":            {"go", "/* a\nb */\nreturn", look.Ask.On("return")},
		"after a comment of a line":  {"c", "// a\nreturn", look.Ask.On("return")},
		"inside a docstring":         {"python", "def f():\n    \"\"\"Text.\n\nreturn", look.Good.On("return")},
		"after a docstring":          {"python", "\"\"\"Text.\nmore\n\"\"\"\nreturn", look.Ask.On("return")},
		"a comment that opens again": {"js", "/* a\n*/ x = `b\nreturn", look.Good.On("return")},
		"a diff":                     {"diff", "+a\n-b", look.Bad.On("-b")},
		"an unknown language":        {"nonesuch", "return 1", look.Accent.On("return 1")},
		"a minified line":            {"go", strings.Repeat("1+", maxLineBytes), look.Accent.On(strings.Repeat("1+", maxLineBytes))},
		"past the limit of a reply":  {"go", strings.Repeat("// "+strings.Repeat("x", 300)+"\n", maxBytes/300) + "return", look.Accent.On("return")},
	} {
		if got := lastLine(c.language, c.code); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTextIsNeverChanged(t *testing.T) {
	t.Setenv("NO_COLOR", "")
	pieces := rapid.SampledFrom([]string{" ", "\t", "if", "x", "1", `"`, `"""`, "'", "`", "/*", "*/", "#", "<a", "<!--", "${", "}", `\`, "日本", ":"})
	rapid.Check(t, func(t *rapid.T) {
		var c Code
		c.Begin(rapid.SampledFrom([]string{"go", "python", "sh", "js", "html", "yaml", "json"}).Draw(t, "language"))
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 8), 1, 6).Draw(t, "lines") {
			if line := strings.Join(parts, ""); ansi.Strip(c.Line(line)) != line {
				t.Fatalf("%q was changed", line)
			}
		}
	})
}

func BenchmarkLine(b *testing.B) {
	const line = `	if err := run(ctx, "name", 42); err != nil { // Why.`
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		lastLine("go", line)
	}
}
