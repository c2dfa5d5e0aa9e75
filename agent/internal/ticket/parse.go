// Package ticket reads and writes a workspace's tickets: Markdown files with a
// short header, which people edit by hand and commit.
package ticket

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/wire"
)

const (
	formatVersion = 1
	fence         = "---"
	bom           = "\ufeff"
)

var statuses = []wire.TicketStatus{wire.TicketDraft, wire.TicketReady, wire.TicketStarted, wire.TicketDone}

// document is a ticket's file, kept by lines so that an edit leaves the rest as it was typed.
type document struct {
	lines []string
	// ending is the file's own line ending.
	ending string
	// hasBOM says that the file starts with a byte order mark.
	hasBOM bool
	// end is the index of the header's closing fence; fields gives the index of each key's line.
	end    int
	fields map[string]int

	ticket wire.Ticket
}

// maxMistakes bounds what is said of one ticket, so that a broken one cannot make the list of all too large to send.
const maxMistakes = 20

func (d *document) mistake(index int, format string, args ...any) {
	if len(d.ticket.Mistakes) < maxMistakes {
		d.ticket.Mistakes = append(d.ticket.Mistakes, wire.Mistake{Path: d.ticket.Path, Line: index + 1, Message: fmt.Sprintf(format, args...)})
	}
}

// parse reads a ticket. What is wrong with it is in its Mistakes.
func parse(path string, content []byte) *document {
	d := &document{ending: "\n", fields: map[string]int{}, ticket: wire.Ticket{ID: idOf(path), Path: path}}
	if bytes.Contains(content, []byte("\r\n")) {
		d.ending = "\r\n"
	} else if !bytes.Contains(content, []byte("\n")) && bytes.Contains(content, []byte("\r")) {
		d.ending = "\r"
	}
	content, d.hasBOM = bytes.CutPrefix(content, []byte(bom))
	d.lines = strings.Split(strings.ReplaceAll(string(content), d.ending, "\n"), "\n")
	if at := slices.IndexFunc(d.lines, func(line string) bool { return !utf8.ValidString(line) || strings.Contains(line, "\x00") }); at >= 0 {
		d.mistake(at, "this is not UTF-8 text; save the file as UTF-8")
		return d
	}
	if at := slices.IndexFunc(d.lines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }); at >= 0 {
		d.mistake(at, "a merge conflict begins here; resolve it")
		return d
	}
	if d.readHeader() {
		d.readFields()
	}
	return d
}

func (d *document) readHeader() bool {
	start := slices.IndexFunc(d.lines, func(line string) bool { return strings.TrimSpace(line) != "" })
	if start < 0 || strings.TrimSpace(d.lines[start]) != fence {
		d.mistake(max(start, 0), "the header is missing; start the file with the three lines `---`, `status: draft` and `---`")
		return false
	}
	length := slices.IndexFunc(d.lines[start+1:], func(line string) bool { return strings.TrimSpace(line) == fence })
	if length < 0 {
		d.mistake(start, "this header is never closed; end it with a line `---`")
		return false
	}
	d.end = start + 1 + length
	for margin, at := math.MaxInt, start+1; at < d.end; at++ {
		line := strings.TrimSpace(d.lines[at])
		key, _, isField := strings.Cut(line, ":")
		key = strings.ToLower(strings.TrimSpace(key))
		switch _, repeated := d.fields[key]; {
		case line == "" || line[0] == '#' || line[0] == '-':
		case indent(d.lines[at]) > margin:
		case !isField:
			d.mistake(at, "a header line must be `key: value`")
		case strings.ContainsFunc(key, unicode.IsControl):
			d.mistake(at, "the key %q has a control character; remove it", key)
		case repeated:
			d.mistake(at, "%s is given twice; remove one", key)
		default:
			d.fields[key], margin = at, blockMargin(d.lines[at])
		}
	}
	return true
}

func indent(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// blockMargin is the indentation past which later lines belong to a key's line. None does, unless its value is a YAML block.
func blockMargin(keyLine string) int {
	if _, value, _ := strings.Cut(keyLine, ":"); strings.Trim(value, " \t|>+-") != "" {
		return math.MaxInt
	}
	return indent(keyLine)
}

// block returns the lines below a key that hold its value.
func (d *document) block(key int) []string {
	end, margin := key+1, blockMargin(d.lines[key])
	for at := end; at < d.end; at++ {
		if line := strings.TrimSpace(d.lines[at]); indent(d.lines[at]) > margin {
			end = at + 1
		} else if line != "" && line[0] != '#' && line[0] != '-' {
			break
		}
	}
	return d.lines[key+1 : end]
}

func (d *document) readFields() {
	t := &d.ticket
	if version := d.field("format"); version != "" && version != strconv.Itoa(formatVersion) {
		d.mistake(d.fields["format"], "this orca-ctl reads format %d, not %s; upgrade it", formatVersion, version)
	}
	t.Status = wire.TicketStatus(strings.ToLower(d.field("status")))
	if at, given := d.fields["status"]; !given {
		d.mistake(d.end, "the header has no status; add `status: draft` above this line")
	} else if !slices.Contains(statuses, t.Status) {
		d.mistake(at, "the status %q is not one of %v", t.Status, statuses)
	}
	t.Advice, t.Provider, t.Branch, t.Session = d.field("advice"), strings.ToLower(d.field("provider")), d.field("branch"), d.field("session")
	body := d.lines[d.end+1:]
	t.Body, t.Title = strings.TrimSpace(strings.Join(body, "\n")), d.field("title")
	if at := slices.IndexFunc(body, func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }); t.Title == "" && at >= 0 {
		t.Title = strings.TrimSpace(strings.TrimLeft(strings.TrimSpace(body[at]), "#"))
	}
	if t.Title == "" {
		d.mistake(min(d.end+1, len(d.lines)-1), "the ticket has no title; add a line such as `# Fix the login` below the header")
	}
}

// field returns a key's value, without its quotes or a trailing comment.
func (d *document) field(key string) string {
	at, given := d.fields[key]
	if !given {
		return ""
	}
	if words := strings.Fields(strings.Join(d.block(at), " ")); len(words) > 0 {
		return strings.Join(words, " ")
	}
	_, value, _ := strings.Cut(d.lines[at], ":")
	value = strings.TrimSpace(value)
	if quoted, err := strconv.QuotedPrefix(value); err == nil && value[0] == '"' {
		value, _ = strconv.Unquote(quoted)
		return value
	}
	if end := strings.LastIndexByte(value, '\''); end > 0 && value[0] == '\'' {
		return strings.ReplaceAll(value[1:end], "''", "'")
	}
	value, _, _ = strings.Cut(" "+value, " #")
	return strings.TrimSpace(value)
}

// set gives a key a value, which stays on its one line whatever it holds.
func (d *document) set(key, value string) {
	if strings.Trim(value, "-") == "" || strings.Trim(value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/-_.") != "" {
		value = strconv.Quote(value)
	}
	if at, given := d.fields[key]; given {
		indent := d.lines[at][:len(d.lines[at])-len(strings.TrimLeft(d.lines[at], " \t"))]
		// A comment stays. A # within quotes begins none.
		if before, comment, found := strings.Cut(d.lines[at], " #"); found && strings.Count(before, `"`)%2 == 0 && strings.Count(before, "'")%2 == 0 && !strings.Contains(before, `\`) {
			value += before[len(strings.TrimRight(before, " \t")):] + " #" + comment
		}
		d.lines = slices.Replace(d.lines, at, at+1+len(d.block(at)), indent+key+": "+value)
	} else {
		d.lines = slices.Insert(d.lines, d.end, key+": "+value)
	}
	clear(d.fields)
	d.readHeader()
}

func (d *document) setBody(title, body string) {
	if _, inHeader := d.fields["title"]; inHeader {
		d.set("title", title)
	}
	text := "# " + strings.Join(strings.Fields(title), " ") + "\n"
	if body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n")); body != "" {
		text += "\n" + body + "\n"
	}
	d.lines = append(d.lines[:d.end+1], strings.Split(text, "\n")...)
}

func (d *document) content() []byte {
	text := strings.Join(d.lines, d.ending)
	if d.hasBOM {
		text = bom + text
	}
	return []byte(text)
}
