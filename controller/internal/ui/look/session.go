package look

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// What every list of sessions says of one, as plain text.

// maxLastLine is more than a wide screen shows, in bytes.
const maxLastLine = 400

// Repository names a session's repository, or else its folder. The host may be Windows.
func Repository(s *wire.Session) string {
	folder := s.Cwd
	if s.Workspace != nil && s.Workspace.Repo != "" {
		folder = strings.TrimSuffix(strings.TrimSuffix(s.Workspace.Repo, ".bare"), ".git")
	}
	if trimmed := strings.TrimRight(folder, `/\`); trimmed != "" {
		folder = trimmed[strings.LastIndexAny(trimmed, `/\`)+1:]
	}
	return plain.Line(folder)
}

// Branch is empty where none is checked out.
func Branch(s *wire.Session) string {
	if s.Workspace == nil {
		return ""
	}
	return plain.Line(s.Workspace.Branch)
}

// Where gives the repository and the branch, as in "app (fix/login)".
func Where(s *wire.Session) string {
	if branch := Branch(s); branch != "" {
		return Repository(s) + " (" + branch + ")"
	}
	return Repository(s)
}

// Changes counts the lines that a session has added and removed, or its files if those have no lines. It is empty for no change.
func Changes(s *wire.Session) string {
	switch c := s.Changes; {
	case c == nil || c.Files == 0:
		return ""
	case c.Added == 0 && c.Removed == 0:
		return plain.Count(c.Files, "file")
	default:
		return fmt.Sprintf("+%d -%d", c.Added, c.Removed)
	}
}

// Age is true to the minute, so that an idle screen stands still.
func Age(since time.Time) string {
	if d := time.Since(since); d >= time.Minute {
		return Span(d)
	}
	return "now"
}

// LastLine gives a session's command, or else the provider's last words.
func LastLine(s *wire.Session) string {
	words := s.Command
	if len(words) == 0 {
		return withoutMarkdown(s.Last)
	}
	if len(words) == 3 && words[0] == "/bin/sh" && words[1] == "-c" {
		words = words[2:]
	}
	return plain.Brief("$ "+strings.Join(words, " "), maxLastLine)
}

// Summary gives an item's summary without the Markdown of a model's words, or the JSON around an API's error.
// That of a request is left as it is.
func Summary(item wire.Item) string {
	var body struct{ Error struct{ Message string } }
	switch {
	case item.Kind == wire.ItemFinished, item.Kind == wire.ItemBackground:
		return withoutMarkdown(item.Summary)
	case item.Kind == wire.ItemFailed && json.Unmarshal([]byte(item.Summary), &body) == nil && body.Error.Message != "":
		return plain.Line(body.Error.Message)
	}
	return plain.Line(item.Summary)
}

// withoutMarkdown takes the marks of headings, bullets, quotes and bold text off a line of Markdown.
func withoutMarkdown(line string) string {
	line = plain.Brief(line, maxLastLine)
	if mark, rest, found := strings.Cut(line, " "); found && strings.Trim(mark, "#>*-") == "" {
		line = rest
	}
	if strings.Count(line, "**")%2 == 0 && !strings.Contains(line, "/**") {
		line = strings.ReplaceAll(line, "**", "")
	}
	return line
}
