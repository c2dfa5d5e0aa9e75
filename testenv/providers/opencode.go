package providers

import (
	"fmt"
	"path/filepath"
	"testing"

	"orca-ctl.invalid/orca-ctl/testenv/need"
)

// OpenCodeVersion is the pinned version of the ACP agent that tests run.
const OpenCodeVersion = "1.19.5"

// OpenCode returns the path of the opencode program. The test is left out if
// it cannot be fetched.
func OpenCode(t testing.TB) string {
	t.Helper()
	need.Integration(t)
	src := source{"opencode-" + platform + "@" + OpenCodeVersion, "bin/opencode"}
	dir, err := need.Cached("opencode-"+OpenCodeVersion, func(dir string) error { return src.unpack(t.Context(), dir) })
	if err != nil {
		need.Missing(t, "opencode", err)
	}
	return filepath.Join(dir, src.entry)
}

const openCodeConfig = `{"model":"mock/first","autoupdate":false,"share":"disabled","snapshot":false,` +
	`"enabled_providers":["mock"],"provider":{"mock":{"npm":"@ai-sdk/anthropic",` +
	`"options":{"baseURL":%q,"apiKey":%q},"models":{"second":{"reasoning":true},` +
	`"first":{"limit":{"context":200000,"output":8000},"modalities":{"input":["text","image"],"output":["text"]}}}}}}`

// OpenCodeEnv returns what to add to Env's environment so that opencode uses
// the model API, with the models mock/first and mock/second, and downloads nothing.
func OpenCodeEnv(api string) []string {
	return []string{
		"OPENCODE_CONFIG_CONTENT=" + fmt.Sprintf(openCodeConfig, api+"/v1", Key),
		"OPENCODE_PURE=1",
		"OPENCODE_DISABLE_MODELS_FETCH=1",
		"OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1",
		"OPENCODE_DISABLE_LSP_DOWNLOAD=1",
		"npm_config_offline=true",
		"npm_config_registry=" + api,
	}
}
