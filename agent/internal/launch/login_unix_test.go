//go:build unix

package launch

import (
	"bufio"
	"bytes"
	"slices"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/internal/environ"
)

// Start-up files may print anything, and a variable may hold anything.
func FuzzLoginOutput(f *testing.F) {
	const nonce = "orca-5eed-"
	f.Add("Welcome\x1b[1m, no newline", "two\nlines='\xff")
	f.Add(nonce+"not hex\nalias claude='\nclaude\t(\nclaude=\n", "")
	f.Fuzz(func(t *testing.T, noise, value string) {
		if strings.Contains(value, "\x00") || strings.Contains(strings.ReplaceAll(noise, nonce+"not", ""), nonce) {
			t.Skip()
		}
		t.Setenv(nonceVariable, nonce)
		t.Setenv("VALUE", value)
		output := bytes.NewBufferString(noise)
		if _, err := readReport(bufio.NewReader(bytes.NewReader(output.Bytes())), nonce); err == nil {
			t.Fatal("noise passed for a report")
		}
		if err := PrintEnv(output); err != nil {
			t.Fatal(err)
		}
		output.WriteString(noise)
		found, err := readReport(bufio.NewReader(output), nonce)
		if err != nil || !slices.Contains(found.Env, "VALUE="+value) || environ.Get(found.Env, nonceVariable) != "" {
			t.Fatalf("read the value %q, %v", environ.Get(found.Env, "VALUE"), err)
		}
		if words := (login{printed: found.printed}).alias("claude"); words != nil && len(words) == 0 {
			t.Fatal("an alias has no program")
		}
	})
}

func TestAliasesAsEachShellListsThem(t *testing.T) {
	flagged := []string{"~/bin/claude", "--flag"}
	for printed, want := range map[string][]string{
		"alias claude='~/bin/claude --flag'\n":       flagged,
		"ll='ls -l'\nclaude='~/bin/claude --flag'\n": flagged,
		"alias claude '~/bin/claude --flag'\r\n":     flagged,
		"claude\t(~/bin/claude --flag)\n":            flagged,
		"claude=/opt/claude\n":                       {"/opt/claude"},
		`alias claude='"/my apps/claude"'`:           {"/my apps/claude"},
		"alias claude2='other'\n":                    nil,
		"claude is installed\n":                      nil,
		"alias claude='unclosed\n":                   nil,
	} {
		if got := (login{printed: printed}).alias("claude"); !slices.Equal(got, want) {
			t.Errorf("%q gave %q, want %q", printed, got, want)
		}
	}
}
