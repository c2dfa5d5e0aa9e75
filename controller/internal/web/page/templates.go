package page

import (
	"crypto/sha256"
	"fmt"
	"html/template"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/markdown"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/morning"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		// line, text and exact are for what others wrote, which could otherwise reorder the text around it.
		"line":     func(text any) string { return plain.Line(fmt.Sprint(text)) },
		"text":     func(text string) string { return strings.TrimRight(plain.Text(text), "\n") },
		"exact":    exact,
		"advice":   advice,
		"words":    func(name any) string { return strings.ReplaceAll(plain.Line(fmt.Sprint(name)), "_", " ") },
		"markdown": func(text string) template.HTML { return template.HTML(markdown.HTML(text)) },
		"diff":     diffLines,
		"count":    plain.Count,
		"tokens":   look.Tokens,
		"cost":     morning.Cost,
		"outcome":  morning.State,
		"summary":  look.Summary,
		"notice":   noticeOf,
		"path":     sessionPath,
		"key":      key,
		"age":      func(t time.Time) template.HTML { return timeElement(t, "age") },
		"clock":    func(t time.Time) template.HTML { return timeElement(t, "clock") },
		"icon": func(name string) template.HTML {
			return template.HTML(`<svg class="icon" aria-hidden="true"><use href="#i-` + template.HTMLEscapeString(name) + `"/></svg>`)
		},
	}).ParseFS(files, "templates/*.html"))
})

// render shows a mistake in a template in place of its output, so that one odd session cannot end the server.
func render(name string, data any) string {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		return `<p class="banner bad render-error">` + template.HTMLEscapeString(err.Error()) + "</p>"
	}
	return out.String()
}

// timeElement is filled in by the script, which knows the reader's time zone.
func timeElement(t time.Time, style string) template.HTML {
	return template.HTML(`<time datetime="` + t.UTC().Format(time.RFC3339) + `" data-style="` + style + `"></time>`)
}

// key makes an element's id from any texts.
func key(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("k%x", sum[:8])
}

// exact hides nothing of a text that is about to be approved, not even its colours.
func exact(text string) string {
	return strings.TrimRight(plain.Text(strings.ReplaceAll(text, "\x1b", "␛")), "\n")
}

// advice shows what a message has between backticks, such as a command to run, as code.
func advice(message string) template.HTML {
	parts := strings.Split(template.HTMLEscapeString(strings.TrimRight(plain.Text(message), "\n")), "`")
	if len(parts)%2 == 0 {
		return template.HTML(strings.Join(parts, "`"))
	}
	for i := 1; i < len(parts); i += 2 {
		parts[i] = "<code>" + parts[i] + "</code>"
	}
	return template.HTML(strings.Join(parts, ""))
}

// sentence makes an error's message begin with a capital, unless it begins with a name that it would change.
func sentence(message string) string {
	message = plain.Text(message)
	for _, word := range []string{"the ", "this ", "that ", "there ", "a ", "an ", "no ", "it ", "its ", "turn ", "connect "} {
		if first, size := utf8.DecodeRuneInString(message); strings.HasPrefix(message, word) {
			return string(unicode.ToUpper(first)) + message[size:]
		}
	}
	return message
}

type diffLine struct{ Class, Text string }

// diffLines classifies the lines of a provider's diff, which may lack its headers. Their signs stay.
func diffLines(diff string) (lines []diffLine) {
	inHunk := false
	for line := range strings.SplitSeq(exact(diff), "\n") {
		class := ""
		switch {
		case strings.HasPrefix(line, "@@"):
			class, inHunk = "meta", true
		case strings.HasPrefix(line, "diff "):
			class, inHunk = "meta", false
		case !inHunk && (strings.HasPrefix(line, "--- ") || strings.HasPrefix(line, "+++ ")):
			class = "meta"
		case strings.HasPrefix(line, "+"):
			class = "added"
		case strings.HasPrefix(line, "-"):
			class = "removed"
		}
		lines = append(lines, diffLine{class, line})
	}
	return lines
}
