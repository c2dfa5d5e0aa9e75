package attachment

import (
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	shlex "github.com/anmitsu/go-shlex"
)

// longestDrop is more than the paths of any drop; a longer paste is text.
const longestDrop = 16 << 10

// Dropped gives the image files that pasted text names, as terminals write a
// drop: bare, quoted, escaped or as file URLs. It is nil unless the text is nothing else.
func Dropped(text string) []string {
	if text = strings.TrimSpace(text); len(text) > longestDrop {
		return nil
	}
	if path, ok := imageFile(text); ok {
		return []string{path}
	}
	if runtime.GOOS == "windows" { // There a backslash escapes nothing, and Windows takes either slash.
		text = strings.ReplaceAll(text, `\`, "/")
	}
	lexer := shlex.NewLexerString(text, true, true)
	lexer.SetTokenizer(&shellTokenizer{})
	words, err := lexer.Split()
	if err != nil {
		return nil
	}
	var paths []string
	for _, word := range words {
		path, ok := imageFile(word)
		if !ok {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

// shellTokenizer splits words only where a shell does. Terminals leave other
// spaces unescaped, such as the U+202F in the name of a Mac's screenshot.
type shellTokenizer struct{ shlex.DefaultTokenizer }

func (*shellTokenizer) IsWhitespace(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }

// imageFile takes no relative path, which is far more likely to name a file on the host.
func imageFile(path string) (string, bool) {
	if address, err := url.Parse(path); err == nil && address.Scheme == "file" {
		if path = address.Path; filepath.VolumeName(strings.TrimPrefix(path, "/")) != "" { // file:///C:/x
			path = strings.TrimPrefix(path, "/")
		}
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	extension := strings.ToLower(filepath.Ext(path))
	if !filepath.IsAbs(path) || !slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, extension) {
		return "", false
	}
	info, err := os.Stat(path)
	return filepath.FromSlash(path), err == nil && info.Mode().IsRegular()
}
