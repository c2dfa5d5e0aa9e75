package spawn

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxShim is far more than npm writes.
const maxShim = 4096

// shimLines are the lines of npm's shims, old and new, that only find the shim's folder and node.
var shimLines = []string{
	"", "echo off", "goto start", ":find_dp0", "set dp0=%~dp0", "exit /b", ":start", "setlocal", "call :find_dp0",
	`if exist "%dp0%\node.exe" (`, `if exist "%~dp0\node.exe" (`, `set "_prog=%dp0%\node.exe"`, ") else (", `set "_prog=node"`,
	"set pathext=%pathext:;.js;=;%", ")", "endlocal", "exit /b %errorlevel%",
}

// shimPrefix comes before the command, on the same line.
const shimPrefix = "endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "

// parseShim returns the program and first arguments that an npm shim runs. It returns nil for a file that does anything
// more, which only cmd.exe can run.
func parseShim(path string, env []string) []string {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxShim))
	if err != nil || len(text) == maxShim {
		return nil
	}
	var words []string
	for line := range strings.Lines(string(text)) {
		line = strings.TrimPrefix(strings.TrimSpace(line), "@")
		if slices.Contains(shimLines, strings.ToLower(line)) {
			continue
		}
		command, passesAll := strings.CutSuffix(strings.TrimPrefix(line, shimPrefix), " %*")
		// The oldest shims have the command twice, once for each place of node.
		next := shimWords(command, filepath.Dir(path), env)
		if !passesAll || next == nil || words != nil && !slices.Equal(words, next) {
			return nil
		}
		words = next
	}
	return words
}

func shimWords(command, dir string, env []string) []string {
	if strings.ContainsAny(command, "&|<>^!") || strings.ContainsFunc(command, func(r rune) bool { return r > '~' }) {
		return nil // Characters beyond ASCII are in the console's code page.
	}
	var words []string
	for rest := strings.TrimSpace(command); rest != ""; rest = strings.TrimSpace(rest) {
		var word string
		if quoted, ok := strings.CutPrefix(rest, `"`); ok {
			word, rest, _ = strings.Cut(quoted, `"`)
		} else {
			word, rest, _ = strings.Cut(rest, " ")
		}
		local := strings.TrimPrefix(strings.TrimPrefix(word, "%dp0%"), "%~dp0")
		switch {
		case words == nil && (word == "%_prog%" || word == "node" || local == `\node.exe`):
			if word = filepath.Join(dir, "node.exe"); !isFile(word) {
				word, _ = Look("node", env)
			}
		case strings.ContainsAny(local, `%"`):
			return nil
		case local != word:
			word = filepath.Join(dir, local)
		}
		words = append(words, word)
	}
	if words == nil || !filepath.IsAbs(words[0]) || extensionOf(words[0]) != ".exe" {
		return nil
	}
	return words
}
