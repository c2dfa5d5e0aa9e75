package providers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/internal/shell"
)

// Key is the dummy API key that both providers send.
const Key = "orca-ctl-dummy-key"

// A Home describes a fresh home folder, in paths as the providers will see them.
type Home struct {
	Dir     string
	Path    string   // The whole of PATH.
	API     string   // The model API's URL, without /v1.
	Trusted []string // Folders besides Dir in which the TUIs ask no question.
	Login   Login    // DefaultLogin if empty.
}

func (h Home) login() Login { return cmp.Or(h.Login, DefaultLogin) }

// Prepare fills the empty folder dir as a home on this machine and returns the
// complete environment for programs that use it. bin comes from Fetch.
func Prepare(dir, bin, api string, trusted ...string) ([]string, error) {
	return Home{Dir: dir, API: api, Trusted: trusted}.Prepare(bin)
}

// Prepare is the function Prepare for a Home with other settings. It sets Path itself.
func (h Home) Prepare(bin string) ([]string, error) {
	tools, err := Tools()
	if err != nil {
		return nil, err
	}
	h.Path = bin + ":" + tools
	return append(h.vars(), "HOME="+h.Dir, "SHELL=/bin/sh", "LANG=C.UTF-8"), h.Write(h.Dir)
}

// Env is Prepare for a test, in a temporary folder. Go looks for a command in
// the caller's PATH, not in this one: run filepath.Join(Bin(t), name).
func Env(t testing.TB, api string, trusted ...string) (home string, env []string) {
	t.Helper()
	home = t.TempDir()
	t.Cleanup(func() { killProcessesOf(home) })
	env, err := Prepare(home, Bin(t), api, trusted...)
	if err != nil {
		t.Fatal(err)
	}
	return home, env
}

// Write stores both providers' settings in dir, which is or will be mounted at
// h.Dir, with a .profile that gives login shells PATH and the API's variables.
func (h Home) Write(dir string) error {
	if err := h.login().check(); err != nil {
		return err
	}
	claude, err := h.claudeState()
	if err != nil {
		return err
	}
	files := map[string]string{
		".profile":              h.profile(),
		".claude.json":          claude,
		".claude/settings.json": claudeSettings,
		".codex/config.toml":    h.codexConfig(),
	}
	if h.login() == Subscription {
		files[".codex/auth.json"] = codexAuth()
	}
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (h Home) vars() []string {
	return append([]string{
		"PATH=" + h.Path,
		"ANTHROPIC_BASE_URL=" + h.API,
		"CLAUDE_CODE_MAX_RETRIES=1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"DISABLE_TELEMETRY=1",
		"DISABLE_ERROR_REPORTING=1",
		"DISABLE_AUTOUPDATER=1",
	}, h.login().vars(h.API)...)
}

func (h Home) profile() string {
	var b strings.Builder
	for _, v := range h.vars() {
		name, value, _ := strings.Cut(v, "=")
		fmt.Fprintf(&b, "export %s=%s\n", name, shell.Quote(value))
	}
	return b.String()
}

func (h Home) trusted() map[string]bool {
	dirs := map[string]bool{h.Dir: true}
	for _, dir := range h.Trusted {
		dirs[dir] = true
	}
	return dirs
}

// Claude's TUI would start in auto mode, where a model decides on approvals.
const claudeSettings = `{"permissions":{"defaultMode":"default"}}`

func (h Home) claudeState() (string, error) {
	type project struct {
		Trusted bool `json:"hasTrustDialogAccepted"`
	}
	var state struct {
		Onboarded bool `json:"hasCompletedOnboarding"`
		Keys      struct {
			Approved []string `json:"approved"`
		} `json:"customApiKeyResponses"`
		Projects map[string]project `json:"projects"`
	}
	state.Onboarded = true
	state.Keys.Approved = []string{Key} // Claude compares a key's last 20 characters.
	state.Projects = map[string]project{}
	for dir := range h.trusted() {
		state.Projects[dir] = project{Trusted: true}
	}
	data, err := json.Marshal(state)
	return string(data), err
}

// The built-in model provider would try WebSockets first, and a model that
// Codex knows would get a JavaScript tool in place of plain functions. The
// TUI's daemon would outlive the test and look for updates.
const codexConfig = `model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
chatgpt_base_url = %q

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false

[model_providers.mock]
name = "mock"
base_url = %q
wire_api = "responses"
%s
request_max_retries = 1
stream_max_retries = 1
`

func (h Home) codexConfig() string {
	auth := `env_key = "MOCK_KEY"`
	if h.login() == Subscription {
		auth = "requires_openai_auth = true"
	}
	config := fmt.Sprintf(codexConfig, h.API+"/backend-api", h.API+"/v1", auth)
	for dir := range h.trusted() {
		config += fmt.Sprintf("\n[projects.%q]\ntrust_level = \"trusted\"\n", dir)
	}
	return config
}
