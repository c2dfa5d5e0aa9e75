package spawn

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// The limits of a command line, in UTF-16 units.
const (
	maxLine            = 32766
	maxInterpreterLine = 8191
)

// unquotable lists the characters that cmd.exe interprets even inside quotes. A doubled quotation mark would get
// through, but programs disagree on how to read one.
var unquotable = map[rune]string{'\n': "a line break", '\r': "a line break", '%': "a percent sign", '"': "a quotation mark"}

// commandLine returns the file and the line with which CreateProcess delivers args unchanged.
func commandLine(path string, args, env []string, dir string) (program, line string, err error) {
	if !filepath.IsAbs(path) {
		if path, err = filepath.Abs(filepath.Join(dir, path)); err != nil {
			return path, "", err
		}
	}
	path, _ = Executable(path, env)
	args = args[min(1, len(args)):]
	words := []string{path}
	if ext := extensionOf(path); ext == ".cmd" || ext == ".bat" {
		if words = parseShim(path, env); words == nil {
			line, err = batchLine(path, args)
			return Interpreter(), line, err
		}
	}
	words = slices.Concat(words, args)
	if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "\x00") }) {
		return path, "", fmt.Errorf("an argument of %s holds a NUL", path)
	}
	if line = windows.ComposeCommandLine(words); length(line) > maxLine {
		return path, "", fmt.Errorf("the command line of %s has %d characters, and Windows allows %d", path, length(line), maxLine)
	}
	return words[0], line, nil
}

func batchLine(path string, args []string) (string, error) {
	if _, err := os.Stat(path); err != nil {
		return "", err
	}
	var words []string
	for i, word := range slices.Concat([]string{path}, args) {
		for _, r := range word {
			if name, found := unquotable[r]; found {
				where := fmt.Sprint("argument ", i)
				if i == 0 {
					where = "its path"
				}
				return "", fmt.Errorf("%s runs in cmd.exe, which cannot carry %s (in %s); name the program that it starts in its place", path, name, where)
			}
		}
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			// Backslashes before the closing quote would escape it, for the program that the file starts.
			word = `"` + word + word[len(strings.TrimRight(word, `\`)):] + `"`
		}
		words = append(words, word)
	}
	return interpreterLine(strings.Join(words, " "))
}

func needsQuotes(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && !strings.ContainsRune(`-_.:/\`, r)
}

// interpreterLine has cmd.exe run text: with no AutoRun, no expansion of !, and only the outer quotes dropped.
func interpreterLine(text string) (string, error) {
	line := `cmd.exe /D /V:OFF /S /C "` + text + `"`
	if strings.ContainsAny(text, "\r\n") {
		return "", fmt.Errorf("cmd.exe cannot carry %s; join commands with &, or put them in a file", unquotable['\n'])
	}
	if length(line) > maxInterpreterLine {
		return "", fmt.Errorf("cmd.exe cannot carry more than %d characters, and this command has %d", maxInterpreterLine, length(line))
	}
	return line, nil
}

func length(line string) int { return len(utf16.Encode([]rune(line))) }
