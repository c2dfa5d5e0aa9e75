package providers

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// GeminiVersion is the pinned version of gemini-cli.
const GeminiVersion = "0.72.0"

// FetchGemini returns the path of gemini's script, which needs Node.
func FetchGemini(ctx context.Context) (string, error) {
	src := source{"@google/gemini-cli@" + GeminiVersion, "bundle/gemini.js"}
	dir, err := need.Cached("gemini-"+GeminiVersion, func(dir string) error { return src.unpack(ctx, dir) })
	return filepath.Join(dir, src.entry), err
}

// With a model named, gemini asks no other which model to use.
const geminiSettings = `{"model":{"name":"gemini-2.5-pro"},"privacy":{"usageStatisticsEnabled":false},` +
	`"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false},"tools":{"useRipgrep":false},` +
	`"security":{"auth":{"selectedType":"gemini-api-key"},"folderTrust":{"enabled":false}}}`

// Gemini sets up gemini in a home from Env, to use the model API and download
// nothing. It returns the program, and what to add to the environment.
func Gemini(t testing.TB, home, api string) (program string, env []string) {
	t.Helper()
	script, err := FetchGemini(t.Context())
	if err != nil {
		need.Missing(t, "gemini", err)
	}
	dir := filepath.Join(home, ".gemini")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	// A folder with Node alone, since Node's own may hold this machine's providers.
	node := filepath.Join(t.TempDir(), "node")
	installed, err := exec.LookPath("node")
	if err == nil {
		err = os.Symlink(installed, node)
	}
	if err != nil {
		need.Missing(t, "Node", err)
	}
	tools, err := Tools()
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "settings.json"), []byte(geminiSettings), 0o600); err != nil {
		t.Fatal(err)
	}
	return script, []string{
		"PATH=" + tools + ":" + filepath.Dir(node), "GOOGLE_GEMINI_BASE_URL=" + api, "GEMINI_API_KEY=" + Key, "GEMINI_CLI_NO_RELAUNCH=1",
	}
}
