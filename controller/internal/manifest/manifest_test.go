package manifest

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/controller/internal/config"
	"orca-ctl.invalid/orca-ctl/controller/runtimes"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Loading a manifest checks only that its runtime has a name.
func init() {
	runtimes.Register("orca", func(runtimes.Options) (runtimes.Runtime, error) { return nil, errors.ErrUnsupported })
}

func load(t *testing.T, dir, text string) (*Manifest, error) {
	t.Helper()
	path := filepath.Join(dir, "agents.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, &config.Config{Groups: map[string][]string{"gpus": {"gpu1"}}})
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	const two = "[[agents]]\nname = 'a'\nenv = { A = 'b' }\n\n[[agents]]\n"
	const named = two + "name = 'b'\n"
	for text, want := range map[string]string{
		"":                                 ":1: there are no agents",
		"\nversion = 2\n" + named:          ":2: this orca-ctl reads version 1",
		"\nruntime = 'tmux'\n" + named:     ":2: there is no runtime",
		"[defaults]\nprovider='x'\n" + two: ":2: [defaults] has the unknown provider",
		two:                                ":5: this agent has no name",
		two + "name = 'a'":                 `:6: the name "a" is used twice`,
		two + "name = 'a/b'":               `:6: "a/b" cannot name`,
		two + "name = 3":                   ":6: this integer has the wrong type; write text",
		two + "name = “b”":                 ":6: these quotes are curly",
		two + "name =\u00a0'b'":            ":6: this line has a non-breaking space",
		named + "name = 'c'":               ":7: key name is already defined",
		named + "promt = 'x'":              ":7: unknown key agents.promt",
		named + "prompt = ' '":             ":7: the prompt is empty",
		named + "provider = 'clod'":        ":7: this agent has the unknown provider",
		named + "host = 'gpus'":            ":7: this agent has the host",
		named + "command = 5":              ":7: this command has the wrong type",
		named + "command = ''":             ":7: this agent has an empty command",
		named + "command = []":             ":7: this agent has an empty command",
		named + "command='x'\nmodel='y'":   ":8: this agent has a command, and so takes no model",
		named + "permissions = true\n#":    `:7: "true" is not one of`,
		named + "pass_env = 'A'":           ":7: this string has the wrong type; write a list",
		named + "pass_env = ['$A']":        `:7: this agent has "$A" in pass_env`,
		named + "env = { 'A=B' = 'c' }":    `:7: this agent has "A=B" in env`,
		named + `cwd = "C:\Users"`:         "'single quotes'",

		"agents = [\n{name = 'a'},\n{name = 'a'},\n{name = 'b'}]": `:3: the name "a" is used twice`,
	} {
		if _, err := load(t, t.TempDir(), text); wire.CodeOf(err) != wire.CodeBadConfig || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAgentsTakeTheDefaultsThatFitHoweverTheFileIsSaved(t *testing.T) {
	const text = `[defaults]
provider = "claude"
model = "opus"
cwd = "café"
env = { A = "default" }

[[agents]]
name = "same"

[[agents]]
name = "other"
host = "gpu1"
provider = "codex"

[[agents]]
name = "script"
pass_env = ["A"]
command = """
one
two"""
`
	dir := t.TempDir()
	here := filepath.Join(dir, "café")
	want := []any{
		wire.Start{Provider: "claude", Cwd: here, Options: wire.Options{Model: "opus"}}, []string{"A=default"},
		wire.Start{Provider: "codex", Cwd: "café"}, []string{"A=default"},
		wire.Start{Command: []string{"/bin/sh", "-c", "one\ntwo"}, Cwd: here}, []string{"A=passed"},
	}
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
		m, err := load(t, dir, saved)
		if err != nil {
			t.Fatal(err)
		}
		var got []any
		for _, agent := range m.Agents {
			env, _ := agent.Environment(func(string) (string, bool) { return "passed", true })
			got = append(got, agent.Start(), env)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
}

func TestTheExampleLoads(t *testing.T) {
	if _, err := Load("../../../examples/agents.toml", new(config.Config)); err != nil {
		t.Fatal(err)
	}
}
