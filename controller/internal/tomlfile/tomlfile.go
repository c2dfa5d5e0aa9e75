// Package tomlfile reads the TOML files that users type. Each mistake is
// reported with its file and line.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads text, the content of the file at path, into a struct. An unknown key is a mistake.
func Decode(path string, text []byte, into any) (File, error) {
	return read(path, text, into, func(File) error { return nil })
}

// DecodeSmall is Decode for a file that someone else may have written, and that needs fewer keys than maxKeys. The
// library's time grows with the square of their number.
func DecodeSmall(path string, text []byte, into any, maxKeys int) (File, error) {
	return read(path, text, into, func(f File) error { return f.checkKeys(maxKeys) })
}

// read decodes a file, unless check refuses it.
func read(path string, text []byte, into any, check func(File) error) (File, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	// TOML keeps CRLF inside a multi-line string, which would break a shell command.
	file := File{path: path, text: bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))}
	if err := check(file); err != nil {
		return file, err
	}
	if err == nil {
		err = decode(file.text, into)
	}
	if err != nil {
		return file, file.locate(err, into)
	}
	// The library passes a number or a boolean to UnmarshalText as if it were text, and it would then be run as a
	// command.
	for _, p := range file.places() {
		if p.bare && strings.HasSuffix(strings.ToLower(p.name), ".command") {
			return file, file.at(p.line, "this command has the wrong type; write text in quotes, or a list of words")
		}
	}
	return file, nil
}

func decode(text []byte, into any) error {
	return toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(into)
}

func (f File) locate(err error, into any) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		first := unknown.Errors[0]
		line, _ := first.Position()
		return f.at(line, fmt.Sprintf("unknown key %s; correct or remove it", strings.Join(first.Key(), ".")))
	}
	lines := bytes.SplitAfter(f.text, []byte("\n"))
	line := 1
	if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = mistake.Position()
	} else {
		// The error for a number or boolean has no position. Find the shortest prefix of the file that fails the same
		// way.
		line += sort.Search(len(lines)-1, func(last int) bool {
			again := decode(bytes.Join(lines[:last+1], nil), into)
			return again != nil && again.Error() == err.Error()
		})
	}
	return f.at(line, explain(strings.TrimPrefix(err.Error(), "toml: "), lines[min(line, len(lines))-1]))
}

var wrongType = regexp.MustCompile(`^cannot decode TOML (.+?) into .*?(\S+)$`)

// explain puts the library's message about a line in the user's terms.
func explain(message string, line []byte) string {
	switch types := wrongType.FindStringSubmatch(message); {
	case types != nil:
		return fmt.Sprintf("this %s has the wrong type; write %s", types[1], spelling(types[2]))
	case strings.Contains(message, "U+00C2") && bytes.ContainsRune(line, '\u00a0'):
		return "this line has a non-breaking space; type a plain one in its place"
	case strings.Contains(message, "escape"):
		return message + "; put text with backslashes in 'single quotes'"
	case strings.Contains(message, "unexpected character") && bytes.ContainsAny(line, "“”„‘’"):
		return `these quotes are curly; use straight ones (")`
	}
	return message
}

// spelling says how a value of a Go type is written.
func spelling(goType string) string {
	switch {
	case goType == "bool":
		return "a boolean, true or false"
	case goType == "[]string":
		return `a list, as in ["a", "b"]`
	case goType == "string":
		return "text in quotes"
	case strings.Contains(goType, "int"):
		return "a whole number"
	}
	return "what the documentation gives for this key"
}

// OneOf sets word to text, in lower case, if that is one of the allowed words.
func OneOf[W ~string](word *W, text []byte, allowed ...W) error {
	*word = W(strings.ToLower(strings.TrimSpace(string(text))))
	if !slices.Contains(allowed, *word) {
		return fmt.Errorf("%q is not one of %v", text, allowed)
	}
	return nil
}

// Version is a file's optional `version` key. There is only version 1.
type Version struct{}

// UnmarshalText refuses a file that is written for a later orca-ctl.
func (*Version) UnmarshalText(text []byte) error {
	if string(text) != "1" {
		return fmt.Errorf("this orca-ctl reads version 1, not %s; upgrade it", text)
	}
	return nil
}
