package acp

import (
	"cmp"
	"maps"
	"path/filepath"
	"strings"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Gemini is gemini-cli.
var Gemini = preset{args: []string{"--acp"}, modes: commonModes, adapt: adaptGemini}.complete(provider.Provider{
	Name: "gemini", Program: "gemini", RootVariable: "GEMINI_CLI_HOME",
})

// adaptGemini takes away the full mode if the user's settings forbid it.
// gemini enforces that on its command line, and not through ACP.
func adaptGemini(p *preset, spec provider.Spec) error {
	system := cmp.Or(environ.Get(spec.Env, "GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemFolder(spec.Env, "gemini-cli", "GeminiCli"), "settings.json"))
	var settings struct {
		Security struct{ DisableYoloMode bool }
		Admin    struct{ SecureModeEnabled bool }
	}
	for _, path := range []string{
		cmp.Or(environ.Get(spec.Env, "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(system), "system-defaults.json")),
		filepath.Join(cmp.Or(environ.Get(spec.Env, "GEMINI_CLI_HOME"), environ.Home(spec.Env)), ".gemini", "settings.json"),
		filepath.Join(spec.Cwd, ".gemini", "settings.json"),
		system,
	} {
		if err := readSettings(path, &settings); err != nil {
			return err
		}
		if settings.Security.DisableYoloMode || settings.Admin.SecureModeEnabled {
			p.modes = maps.Clone(p.modes)
			delete(p.modes, wire.PermitFull)
			break
		}
	}
	return nil
}

// modeUpdate reads the text chunk with which gemini reports a change of mode.
func modeUpdate(u update) (mode string, ok bool) {
	if u.SessionUpdate != "agent_message_chunk" {
		return "", false
	}
	var c content
	relay.Decode(u.Content, &c)
	mode, ok = strings.CutPrefix(c.Text, "[MODE_UPDATE] ")
	return mode, ok && mode != "" && !strings.ContainsAny(mode, " \n")
}

// usage returns a turn's tokens. gemini, which is recognised by its quota field, already counts cached tokens as input,
// and its older versions report only the quota.
func (r promptReply) usage() wire.Usage {
	u := r.Usage
	spent := wire.Usage{InputTokens: u.InputTokens + u.CachedReadTokens + u.CachedWriteTokens, CachedTokens: u.CachedReadTokens, OutputTokens: u.OutputTokens + u.ThoughtTokens}
	if quota := r.Meta.Quota.Count; quota != nil {
		spent.InputTokens, spent.OutputTokens = quota.Input, quota.Output+u.ThoughtTokens
	}
	return spent
}
