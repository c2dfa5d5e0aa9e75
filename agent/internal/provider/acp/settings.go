package acp

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"

	"github.com/tailscale/hujson"

	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// readSettings decodes an agent's file of JSON with comments into v. It ignores a file that cannot be opened, as the
// agent does.
func readSettings(path string, v any) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(path)
	return decodeSettings(path, data, v)
}

// decodeSettings refuses what it cannot read, since that may hold a rule to keep.
func decodeSettings(source string, data []byte, v any) error {
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff"))); len(data) == 0 {
		return nil
	}
	data, err := hujson.Standardize(append(data, '\n'))
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		// The parser's message may quote the file, which may hold a key.
		return wire.Errorf(wire.CodeStartFailed, "read your permission rules in %s: it is not valid JSON, or a rule has the wrong type; correct it and start again", source)
	}
	return nil
}

// systemFolder returns the folder of an administrator's settings, which has another name on a Mac.
func systemFolder(env []string, name, onMac string) string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join("/Library/Application Support", onMac)
	case "windows":
		return filepath.Join(environ.Get(env, "ProgramData"), name)
	}
	return filepath.Join("/etc", name)
}
