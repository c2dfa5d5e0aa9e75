// Package review is the host's side of reviewing a session's work: quoting lines for a comment, wording the prompt that
// carries comments, and reverting a change. It reads and writes nothing outside the session's workspace.
package review

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/internal/patch"
	"orca-ctl.invalid/orca-ctl/internal/plain"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Quote returns the comment with its lines, read from the file, and with its path relative to top. The path may be
// absolute, or relative to top or else to cwd.
func Quote(top, cwd string, comment wire.Comment) (wire.Comment, error) {
	root, err := os.OpenRoot(top)
	if err != nil {
		return comment, wire.Errorf(wire.CodeFolderNotFound, "open the session's workspace: %v", err)
	}
	defer root.Close()
	path, err := findFile(root, cwd, comment.Path)
	if err != nil {
		return comment, err
	}
	file, err := root.Open(path)
	if err != nil {
		return comment, err
	}
	defer file.Close()
	last := max(comment.End, comment.Line)
	lines, count, err := readLines(file, comment.Line, last)
	if err != nil {
		return comment, err
	}
	if count < last {
		return comment, wire.Errorf(wire.CodeUsage, "%s has %s, so there is no line %d", comment.Path, plain.Count(count, "line"), last)
	}
	comment.Path, comment.Quote = filepath.ToSlash(path), patch.Quote(lines)
	return comment, nil
}

// findFile returns the path within root of the regular file that the user has named.
func findFile(root *os.Root, cwd, name string) (string, error) {
	candidates := []string{filepath.Join(root.Name(), name), filepath.Join(cwd, name)}
	if filepath.IsAbs(name) {
		candidates = []string{name}
	}
	for _, candidate := range candidates {
		path, _ := filepath.Rel(root.Name(), candidate)
		if info, err := root.Stat(path); err == nil && info.Mode().IsRegular() {
			return path, nil
		} else if errors.Is(err, fs.ErrPermission) {
			return "", err
		}
	}
	return "", wire.Errorf(wire.CodeFileNotFound, "there is no file %s within %s; name it as the diff does", name, root.Name())
}

// readLines returns the lines from first to last, and how many lines it has read. It keeps only as many lines, and as
// much of each, as it takes for patch.Quote to abridge them.
func readLines(file io.Reader, first, last int) (lines []patch.Line, count int, err error) {
	reader := bufio.NewReaderSize(file, 4*wire.MaxQuoteLine)
	for count < last {
		head, more, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			break
		}
		if bytes.IndexByte(head, 0) >= 0 {
			return nil, 0, wire.Errorf(wire.CodeUsage, "that file is binary, and has no lines to quote; write about it in a prompt")
		}
		if count++; count >= first && (len(lines) < wire.MaxQuoteLines || count == last) {
			lines = append(lines, patch.Line{Kind: patch.Context, Text: string(head)})
		}
		for more && err == nil {
			_, more, err = reader.ReadLine()
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, 0, err
		}
	}
	return lines, count, nil
}

// Prompt words comments as one prompt. below is the workspace's top, if the session runs in a folder below that.
func Prompt(comments []wire.Comment, below string) string {
	var text strings.Builder
	text.WriteString("I have reviewed your changes. Please address each comment below. It follows the lines that it is about, as they were when I wrote it.\n")
	if below != "" {
		text.WriteString("The paths are relative to " + below + ".\n")
	}
	for _, comment := range comments {
		quote, language := make([]string, len(comment.Quote)), ""
		for i, line := range comment.Quote {
			if quote[i] = strings.TrimPrefix(line, " "); line[0] == '+' || line[0] == '-' {
				language = "diff"
			}
		}
		if language == "diff" {
			quote = comment.Quote
		}
		code, fence := strings.Join(quote, "\n"), "```"
		for strings.Contains(code, fence) {
			fence += "`"
		}
		text.WriteString("\n" + patch.Place(comment) + "\n" + fence + language + "\n" + code + "\n" + fence + "\n" + strings.TrimSpace(comment.Text) + "\n")
	}
	return text.String()
}
