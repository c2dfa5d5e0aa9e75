package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/internal/environ"
	"orca-ctl.invalid/orca-ctl/wire"
)

// OpenCode is opencode. It asks nothing unless it is launched with rules. It
// talks to itself through a port on the loopback, where any user could reach it.
var OpenCode = preset{
	args:     []string{"acp"},
	password: "OPENCODE_SERVER_PASSWORD",
	modes: map[wire.Permissions][]string{
		wire.PermitAsk: {"build"}, wire.PermitEdits: {"build"}, wire.PermitPlan: {"plan"}, wire.PermitFull: {"build"},
	},
	adapt: adaptOpenCode,
}.complete(provider.Provider{
	Name: "opencode", Program: "opencode", RootVariable: "OPENCODE_CONFIG_DIR", DefaultRoot: ".config/opencode",
	Login: []string{"auth", "login"},
})

const permissionVariable = "OPENCODE_PERMISSION"

// adaptOpenCode gives each mode its rules. The last rule that matches decides,
// and ours come last, so they repeat the user's with "ask" in place of "allow".
func adaptOpenCode(p *preset, spec provider.Spec) error {
	config, err := readOpenCodeConfig(spec)
	var fromEnv rules
	if err = cmp.Or(err, decodeSettings(permissionVariable, []byte(environ.Get(spec.Env, permissionVariable)), &fromEnv)); err != nil {
		return err
	}
	own := config.toolRules().merged(config.Permission.merged(fromEnv))
	asking := func(tools ...string) string {
		all := fromEnv
		for _, tool := range tools {
			// A key that the user already has would keep its position, so use wildcard keys that nobody writes.
			all = all.merged(rules{{key: tool + "**", patterns: own.asking(tool)}})
		}
		return permissionVariable + "=" + string(relay.Encode(all))
	}
	p.rules = map[wire.Permissions]string{wire.PermitAsk: asking("bash", "edit"), wire.PermitPlan: asking("bash", "edit"), wire.PermitEdits: asking("bash")}
	if agent := config.Agent; agent != "" && agent != "build" && agent != "plan" {
		// The user's own agent has rules of its own, which opencode's two would drop.
		p.modes = map[wire.Permissions][]string{wire.PermitAsk: {agent}, wire.PermitEdits: {agent}, wire.PermitFull: {agent}}
	}
	return nil
}

type openCodeConfig struct {
	Permission rules
	Tools      map[string]bool
	Agent      string `json:"default_agent"`
}

// readOpenCodeConfig merges the user's settings in opencode's order.
func readOpenCodeConfig(spec provider.Spec) (all openCodeConfig, err error) {
	add := func(read func(v any) error) {
		layer := openCodeConfig{Tools: all.Tools, Agent: all.Agent}
		err = cmp.Or(err, read(&layer))
		all = openCodeConfig{all.Permission.merged(layer.Permission), layer.Tools, layer.Agent}
	}
	addFile := func(path string) { add(func(v any) error { return readSettings(path, v) }) }
	addFolders := func(dirs ...string) {
		for _, dir := range dirs {
			if dir != "" {
				addFile(filepath.Join(dir, "opencode.json"))
				addFile(filepath.Join(dir, "opencode.jsonc"))
			}
		}
	}
	variable, home := func(name string) string { return environ.Get(spec.Env, name) }, environ.Home(spec.Env)
	var project []string
	if off := variable("OPENCODE_DISABLE_PROJECT_CONFIG"); off != "1" && off != "true" {
		project = upToCheckout(spec.Cwd)
	}

	global := filepath.Join(cmp.Or(variable("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode")
	addFile(filepath.Join(global, "config.json"))
	addFolders(global)
	if file := variable("OPENCODE_CONFIG"); filepath.IsAbs(file) {
		addFile(file)
	} else if file != "" {
		addFile(filepath.Join(spec.Cwd, file))
	}
	for _, dir := range slices.Backward(project) {
		addFolders(dir)
	}
	for _, dir := range project {
		addFolders(filepath.Join(dir, ".opencode"))
	}
	if !slices.Contains(project, home) {
		addFolders(filepath.Join(home, ".opencode"))
	}
	addFolders(variable("OPENCODE_CONFIG_DIR"))
	add(func(v any) error {
		return decodeSettings("OPENCODE_CONFIG_CONTENT", []byte(variable("OPENCODE_CONFIG_CONTENT")), v)
	})
	addFolders(systemFolder(spec.Env, "opencode", "opencode"))
	return all, err
}

// upToCheckout returns dir and its parents, up to the top of its checkout if it is in one.
func upToCheckout(dir string) (dirs []string) {
	for ; ; dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil || dir == filepath.Dir(dir) {
			return dirs
		}
	}
}

// toolRules returns what the older switches for whole tools forbid.
func (c openCodeConfig) toolRules() (off rules) {
	for _, tool := range slices.Sorted(maps.Keys(c.Tools)) {
		if c.Tools[tool] {
			continue
		}
		if tool == "write" || tool == "patch" {
			tool = "edit"
		}
		off = off.merged(rules{{key: tool, action: "deny"}})
	}
	return off
}

// rules are a JSON object whose order matters.
type rules []rule

// rule gives a tool or a pattern an action, or a tool its patterns.
type rule struct {
	key, action string
	patterns    rules
}

func (r *rules) UnmarshalJSON(data []byte) error {
	var action string
	if json.Unmarshal(data, &action) == nil {
		if action != "" {
			*r = rules{{key: "*", action: action}}
		}
		return nil
	}
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return err
	}
	// It is an object, so only the order of its keys is left to read.
	in := json.NewDecoder(bytes.NewReader(data))
	for _, _ = in.Token(); in.More(); _ = in.Decode(new(json.RawMessage)) {
		token, _ := in.Token()
		var next rule
		next.key, _ = token.(string)
		if json.Unmarshal(members[next.key], &next.action) != nil {
			if err := json.Unmarshal(members[next.key], &next.patterns); err != nil {
				return err
			}
		}
		*r = append(*r, next)
	}
	return nil
}

func (r rules) MarshalJSON() ([]byte, error) {
	members := make([][]byte, len(r))
	for i, rule := range r {
		var value any = rule.action
		if rule.action == "" {
			value = rule.patterns
		}
		members[i] = slices.Concat(relay.Encode(rule.key), []byte(":"), relay.Encode(value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), []byte("}")), nil
}

// merged lays higher over r. A key that both have keeps its place.
func (r rules) merged(higher rules) rules {
	r = slices.Clone(r)
	for _, next := range higher {
		i := slices.IndexFunc(r, func(old rule) bool { return old.key == next.key })
		if i < 0 {
			r = append(r, next)
			continue
		}
		if next.action == "" {
			next.patterns = r[i].patterns.merged(next.patterns)
		}
		r[i] = next
	}
	return r
}

// asking returns a tool's patterns, with every action other than "deny" changed to "ask".
func (r rules) asking(tool string) rules {
	asking := rules{{key: "*", action: "ask"}}
	for _, own := range r {
		if applies, _ := path.Match(own.key, tool); !applies {
			continue
		}
		if own.action != "" {
			own.patterns = rules{{key: "*", action: own.action}}
		}
		for _, pattern := range own.patterns {
			if pattern.action != "deny" {
				pattern.action = "ask"
			}
			asking = append(slices.DeleteFunc(asking, func(old rule) bool { return old.key == pattern.key }), pattern)
		}
	}
	return asking
}
