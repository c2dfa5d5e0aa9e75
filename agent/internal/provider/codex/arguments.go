package codex

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// arguments are the user's own, taken apart. The app-server refuses --profile
// and ignores the flags for the model and the permissions, so the adapter
// applies those itself.
type arguments struct {
	profile, model string
	// permissions holds the config keys that the flags for permissions stand for.
	permissions table
	// overrides holds the values of -c, which also stay in rest.
	overrides table
	rest      []string
}

func parseArguments(args []string) arguments {
	parsed := arguments{permissions: table{}, overrides: table{}}
	for len(args) > 0 {
		flag, value, words := nextFlag(args)
		switch flag {
		case "-p", "--profile":
			parsed.profile = value
		case "-m", "--model":
			parsed.model = value
		case "-s", "--sandbox":
			parsed.permissions[keySandbox] = value
		case "-a", "--ask-for-approval":
			parsed.permissions[keyApproval] = value
		case "--yolo", "--dangerously-bypass-approvals-and-sandbox":
			parsed.permissions[keySandbox], parsed.permissions[keyApproval] = sandboxes[fullAccess].mode, "never"
		case "-c", "--config":
			parsed.overrides.merge(parseOverride(value))
			fallthrough
		default:
			parsed.rest = append(parsed.rest, args[:words]...)
		}
		args = args[words:]
	}
	return parsed
}

var flagsWithValue = strings.Fields("-p --profile -m --model -s --sandbox -a --ask-for-approval -c --config")

// nextFlag reads "-p x", "-px", "-p=x", "--profile x" and "--profile=x" alike.
func nextFlag(args []string) (flag, value string, words int) {
	for _, flag := range flagsWithValue {
		switch attached, ok := strings.CutPrefix(args[0], flag); {
		case !ok:
		case attached == "" && len(args) > 1:
			return flag, args[1], 2
		case attached != "" && (attached[0] == '=' || len(flag) == 2):
			return flag, strings.TrimPrefix(attached, "="), 1
		}
	}
	return args[0], "", 1
}

// parseOverride reads KEY.KEY=VALUE. As in Codex, a value that is not TOML is a string.
func parseOverride(text string) table {
	path, literal, _ := strings.Cut(text, "=")
	var parsed struct{ Value any }
	if toml.Unmarshal([]byte("value="+literal), &parsed) != nil || !encodes(parsed.Value) {
		parsed.Value = strings.Trim(strings.TrimSpace(literal), `"'`)
	}
	var nested table
	for _, key := range slices.Backward(strings.Split(strings.TrimSpace(path), ".")) {
		nested = table{key: parsed.Value}
		parsed.Value = map[string]any(nested)
	}
	return nested
}

// encodes is false for the floats that TOML has and JSON lacks.
func encodes(value any) bool {
	_, err := wire.Marshal(value)
	return err == nil
}

// override returns the arguments that set a config key.
func override(key string, value any) []string { return []string{"-c", key + "=" + inline(value)} }

// inline writes a TOML value on one line. JSON's numbers and strings are TOML too, but for a raw DEL.
func inline(value any) string {
	var parts []string
	if fields, ok := asTable(value); ok {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			parts = append(parts, inline(key)+"="+inline(fields[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	if list, ok := value.([]any); ok {
		for _, element := range list {
			parts = append(parts, inline(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	return strings.ReplaceAll(string(relay.Encode(value)), "\x7f", `\u007f`)
}
