package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"orca-ctl.invalid/orca-ctl/wire"
)

const sample = `# Réglages
version = 1
provider = "codex"
permissions = "edits"

[providers.claude]
path = "/opt/claude"
args = ["--general"]
model = "opus"

[hosts.gpu1]
provider = "claude"
cwd = "~/café"

[hosts.gpu1.providers.claude]
root = "~/work"
args = []
`

func loadText(t *testing.T, text string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(Paths{File: path})
}

func TestHostSettingsLieOverGeneralOnesHoweverTheFileIsSaved(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean":    sample,
		"CRLF":     strings.ReplaceAll(sample, "\n", "\r\n"),
		"BOM":      "\ufeff" + sample,
		"UTF-16":   utf16,
		"spaced":   strings.ReplaceAll(sample, "\n", " \t\n\n  "),
		"capitals": strings.NewReplacer("gpu1", "GPU1", "edits", "Edits", `"codex"`, `"Codex"`, ".claude", ".Claude").Replace(sample),
	} {
		config, err := loadText(t, text)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		var own, other wire.Start
		given := wire.Start{Cwd: "x", Options: wire.Options{Model: "haiku"}}
		config.Complete("gpu1", &own)
		config.Complete("gpu2", &other)
		config.Complete("gpu1", &given)
		got := []any{own, other, given, config.Programs("gpu1")["claude"], config.Programs("gpu2")["claude"]}
		want := []any{
			wire.Start{Provider: "claude", Cwd: "~/café", Options: wire.Options{Model: "opus", Permissions: wire.PermitEdits}},
			wire.Start{Provider: "codex", Options: wire.Options{Permissions: wire.PermitEdits}},
			wire.Start{Provider: "claude", Cwd: "x", Options: wire.Options{Model: "haiku", Permissions: wire.PermitEdits}},
			wire.Program{Path: "/opt/claude", Args: []string{}, Root: "~/work"},
			wire.Program{Path: "/opt/claude", Args: []string{"--general"}},
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v\nwant %+v", name, got, want)
		}
	}
}

func TestWithoutAFileClaudeAsksFirst(t *testing.T) {
	config, err := Load(Paths{File: filepath.Join(t.TempDir(), "none")})
	if err != nil {
		t.Fatal(err)
	}
	var start wire.Start
	if config.Complete("gpu1", &start); start.Provider != "claude" || start.Options.Permissions != wire.PermitAsk || config.Preference("").Off {
		t.Errorf("got %+v and %+v", start, config.Preference(""))
	}
}

func TestNewerFileIsRefused(t *testing.T) {
	if _, err := loadText(t, "version = 2\n"); wire.CodeOf(err) != wire.CodeBadConfig || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	for loadErr, cause := range map[string]string{
		"chat_view = false":   "unknown key chat_view",
		`structured = "no"`:   "bool",
		`permissions = "all"`: "ask edits plan full",
		`view = "tui"`:        "chat terminal",
		`cwd = "unclosed`:     "string",
		"[host.gpu1]":         "unknown key host.gpu1",
		"cwd = \"caf\xe9\"":   "UTF-8",
	} {
		_, err := loadText(t, "# mine\n\n"+loadErr+"\n")
		if wire.CodeOf(err) != wire.CodeBadConfig || !strings.Contains(err.Error(), "config.toml:3:") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v, want line 3 and %q", loadErr, err, cause)
		}
	}
}
