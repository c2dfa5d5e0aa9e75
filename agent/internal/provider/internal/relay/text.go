package relay

import (
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode"

	"orca-ctl.invalid/orca-ctl/wire"
)

// briefLength is how many bytes of a summary fill two lines of a terminal.
const briefLength = 200

// Brief returns the start of text on one line.
func Brief(text string) string {
	var line strings.Builder
	gap := false
	for _, r := range text {
		switch {
		case unicode.IsSpace(r):
			gap = line.Len() > 0
		case line.Len() >= briefLength:
			return line.String() + "…"
		default:
			if gap {
				line.WriteByte(' ')
			}
			gap = false
			line.WriteRune(r)
		}
	}
	return line.String()
}

// Decode reads as much of data as fits v, since a newer provider may give a
// field another type. It reports whether data is JSON.
func Decode(data []byte, v any) bool {
	err := json.Unmarshal(data, v)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return err == nil || mismatch
}

// Encode is for an adapter's own messages, which always encode.
func Encode(v any) []byte {
	line, err := wire.Marshal(v)
	if err != nil {
		panic(err)
	}
	return line
}

// Arguments returns a tool's arguments for a person to read, and nothing if there are none.
func Arguments(data json.RawMessage) string {
	if text := string(data); text != "null" && text != "{}" {
		return text
	}
	return ""
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// ShellLine returns a command line that any POSIX shell reads as argv.
func ShellLine(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(words, " ")
}

// Command splits a prompt such as "/review the tests" into its name and the rest.
func Command(prompt string) (name, rest string) {
	name, isCommand := strings.CutPrefix(strings.TrimSpace(prompt), "/")
	if !isCommand {
		return "", ""
	}
	if end := strings.IndexFunc(name, unicode.IsSpace); end >= 0 {
		return name[:end], strings.TrimSpace(name[end:])
	}
	return name, ""
}

// Unix returns a provider's time in seconds, and the zero time for one that an event could not carry.
func Unix(seconds int64) time.Time {
	const year9000 = 221_845_392_000
	if seconds <= 0 || seconds > year9000 {
		return time.Time{}
	}
	return time.Unix(seconds, 0).UTC()
}

// Todo makes an entry of a to-do list from any provider's word for its state.
func Todo(text, status string) wire.Todo {
	switch status {
	case "in_progress", "inProgress":
		return wire.Todo{Text: text, State: wire.StateStarted}
	case "completed":
		return wire.Todo{Text: text, State: wire.StateCompleted}
	}
	return wire.Todo{Text: text, State: wire.StateQueued}
}

// Stamp reads a transcript's time. It is zero for one that could not be written to a journal, and so would fail every commit.
func Stamp(text string) time.Time {
	when, _ := time.Parse(time.RFC3339, text)
	if when = when.UTC(); when.Year() < 0 || when.Year() > 9999 {
		return time.Time{}
	}
	return when
}
