//go:build unix

package review

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"orca-ctl.invalid/orca-ctl/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), 0o644))
}

func TestAQuoteComesFromAFileWithinTheWorkspace(t *testing.T) {
	home := t.TempDir()
	top := filepath.Join(home, "app")
	write(t, filepath.Join(home, "outside"), "private\n")
	write(t, filepath.Join(top, "sub", "a:b é.txt"), "one\r\n"+strings.Repeat("é", 9000)+"\nlast")
	write(t, filepath.Join(top, "many"), strings.Repeat("x\n", 999)+"end\n")
	write(t, filepath.Join(top, "binary"), "\x00")
	check(t, os.Symlink("../outside", filepath.Join(top, "link")))
	check(t, syscall.Mkfifo(filepath.Join(top, "pipe"), 0o600))
	quote := func(path string, line, end int) (wire.Comment, error) {
		return Quote(top, filepath.Join(top, "sub"), wire.Comment{Path: path, Line: line, End: end, Text: "text"})
	}

	for _, path := range []string{"sub/a:b é.txt", "./a:b é.txt", filepath.Join(top, "sub", "a:b é.txt")} {
		got, err := quote(path, 1, 3)
		check(t, err)
		check(t, (&wire.Call{Comment: &got}).Check())
		if got.Path != "sub/a:b é.txt" || len(got.Quote) != 3 || got.Quote[0] != " one" || !strings.HasSuffix(got.Quote[1], "é…") || got.Quote[2] != " last" {
			t.Errorf("%s gives %+v", path, got)
		}
	}
	got, err := quote("many", 1, 1000)
	if check(t, err); len(got.Quote) != wire.MaxQuoteLines || strings.Join(got.Quote[wire.MaxQuoteLines-3:], "|") != " x|…| end" {
		t.Errorf("a long range is quoted as %q", got.Quote)
	}
	for path, code := range map[string]wire.Code{
		"../outside": wire.CodeFileNotFound, filepath.Join(home, "outside"): wire.CodeFileNotFound, "link": wire.CodeFileNotFound,
		"pipe": wire.CodeFileNotFound, "sub": wire.CodeFileNotFound, "binary": wire.CodeUsage, "many": wire.CodeUsage,
	} {
		if _, err := quote(path, 1, 1001); wire.CodeOf(err) != code {
			t.Errorf("%s gives %v, want %s", path, err, code)
		}
	}
}

func TestQuotedLinesCannotCloseTheirFence(t *testing.T) {
	prompt := Prompt([]wire.Comment{{Path: "a\n.md", Line: 2, End: 3, Quote: []string{" ```", " text"}, Text: "why?"}}, "")
	if want := "\na␊.md:2-3\n````\n```\ntext\n````\nwhy?\n"; !strings.HasSuffix(prompt, want) {
		t.Errorf("the prompt is %q, and should end with %q", prompt, want)
	}
}
