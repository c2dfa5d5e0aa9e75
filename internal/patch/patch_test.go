package patch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"orca-ctl.invalid/orca-ctl/wire"
)

func describe(lines []Line) (out []string) {
	for _, line := range lines {
		out = append(out, fmt.Sprintf("%d %d %c%s %v", line.Old, line.New, line.Kind, line.Text, line.NoNewline))
	}
	return out
}

// untidy is what git printed for a repository with odd names and contents.
func untidy(t testing.TB) wire.Diff {
	text, err := os.ReadFile(filepath.Join("testdata", "untidy.patch"))
	if err != nil {
		t.Fatal(err)
	}
	return wire.Diff{Patch: text, Files: []wire.FileDiff{
		{Path: "crlf.txt"}, {Path: "tab\t\"é\".txt"}, {Path: "new b/name", From: "old b/name"}, {Path: "run.sh"}, {Path: "data.bin", Binary: true},
		{Path: "link"}, {Path: "latin\ufffd"}, {Path: "empty", Status: "added"}, {Path: "nested.patch"}, {Path: "not in the patch"},
	}}
}

func TestUntidyFilesKeepTheirTextAndNumbers(t *testing.T) {
	diff := untidy(t)
	want := []struct {
		note  string
		lines []string
	}{
		{"", []string{"1 1  one\r false", "2 0 -two\r false", "0 2 +2\r false", "0 3 +three true"}},
		{"", []string{"0 1 +\x1b[31mred false"}},
		{"", nil},
		{"regular file → executable", nil},
		{"binary", nil},
		{"regular file → symbolic link", []string{"1 0 -file false", "0 1 +target true"}},
		{"", []string{"0 1 +x false"}},
		{"empty", nil},
		{"", []string{"1 0 --- a/x false", "0 1 +++ b/x false", "0 2 +diff --git a/crlf.txt b/crlf.txt false", "0 3 +@@ -1 +1 @@ false"}},
		{"", nil},
	}
	size := 0
	for i, file := range Parse(diff) {
		var lines []string
		for _, hunk := range file.Hunks {
			lines = append(lines, describe(hunk.Lines)...)
		}
		if !slices.Equal(lines, want[i].lines) || file.Note() != want[i].note {
			t.Errorf("%q has the note %q and the lines %q, want %q", file.Path, file.Note(), lines, want[i])
		}
		size += len(file.Raw)
	}
	if size != len(diff.Patch) {
		t.Errorf("the files hold %d of the patch's %d bytes", size, len(diff.Patch))
	}
}

func TestChangedWords(t *testing.T) {
	long := strings.Repeat("a ", maxWordBytes)
	for _, c := range []struct{ before, after, want string }{
		{"return total + 1", "return sum + 1", "[total] [sum]"},
		{"call(a)", "call(a, b)", "[] [, b]"},
		{"the old grey cat sat down", "the new black cat sat down", "[old grey] [new black]"},
		{"line", "line\r", "[] [\r]"},
		{"今日は晴れです", "今日は雨です", "[晴れ] [雨]"},
		{"nothing alike here", "x := compute(y)", "[] []"},
		{long + "x", long + "y", "[] []"},
	} {
		hunk := parseHunk("@@ -1 +1 @@\n-" + c.before + "\n+" + c.after + "\n")
		var words [2][]string
		for i, line := range hunk.Lines {
			for _, span := range hunk.Words(i) {
				words[i] = append(words[i], line.Text[span.Start:span.End])
			}
		}
		if got := fmt.Sprint(words[0], words[1]); got != c.want {
			t.Errorf("%.40q to %.40q changes %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	diff := untidy(f)
	f.Add(diff.Patch)
	f.Add([]byte("diff --git a/link b/link\nindex\n@@ -9999999999999 +\n\\\n\n-a b\n+a \xff\u0301"))
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, file := range Parse(wire.Diff{Files: diff.Files, Patch: text}) {
			for _, hunk := range file.Hunks {
				for i, line := range hunk.Lines {
					if line.Pair >= 0 && hunk.Lines[line.Pair].Pair != i {
						t.Fatalf("line %d is paired one way", i)
					}
					end := 0
					for _, span := range hunk.Words(i) {
						if span.Start < end || span.End <= span.Start || span.End > len(line.Text) {
							t.Fatalf("%q has the span %v after %d", line.Text, span, end)
						}
						end = span.End
					}
					shown := Visible(line.Text)
					if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
						t.Fatalf("%q is shown as %q", line.Text, shown)
					}
				}
			}
		}
	})
}

func TestACommentFollowsItsLine(t *testing.T) {
	shown := parseHunk("@@ -7,3 +7,3 @@\n first\n-before\n+after\n }\n").Lines
	later := parseHunk("@@ -7,3 +7,5 @@\n first\n-before\n+}\n+inserted\n+after\n }\n").Lines
	for _, c := range []struct {
		from, to  int
		place     string
		now, then int
	}{{1, 2, "f:8 (removed)", 1, 1}, {0, 3, "f:7-8", 2, 4}, {3, 4, "f:9", 3, -1}} {
		comment := NewComment("f", shown[c.from:c.to])
		if now, then := Locate(comment, shown), Locate(comment, later); Place(comment) != c.place || now != c.now || then != c.then {
			t.Errorf("%s is found at %d and then at %d, want %+v", Place(comment), now, then, c)
		}
	}
}
