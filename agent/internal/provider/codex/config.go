package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"orca-ctl.invalid/orca-ctl/agent/internal/provider"
	"orca-ctl.invalid/orca-ctl/agent/internal/provider/internal/relay"
	"orca-ctl.invalid/orca-ctl/wire"
)

// Keys of config.toml.
const (
	keySandbox  = "sandbox_mode"
	keyProfile  = "default_permissions"
	keyApproval = "approval_policy"
	keyReviewer = "approvals_reviewer"
)

// permissionKeys are the keys that say what a thread may do. They hold no secrets.
var permissionKeys = []string{keySandbox, keyProfile, keyApproval, keyReviewer, "sandbox_workspace_write", "permissions"}

// notForProjects are the keys that Codex ignores in a project's config.
var notForProjects = strings.Fields("model_provider model_providers openai_base_url chatgpt_base_url notify otel projects")

// table is one layer of Codex's config, or a table within one. Its keys are the user's.
type table map[string]any

func asTable(value any) (table, bool) {
	if t, ok := value.(table); ok {
		return t, true
	}
	t, ok := value.(map[string]any)
	return t, ok
}

// merge lays a copy of higher over t.
func (t table) merge(higher table) {
	for key, value := range higher {
		if inner, ok := asTable(value); ok {
			merged := table{}
			lower, _ := asTable(t[key])
			merged.merge(lower)
			merged.merge(inner)
			value = merged
		}
		t[key] = value
	}
}

// remove takes from t the values that higher would replace.
func (t table) remove(higher table) {
	for key, value := range higher {
		inner, both := asTable(value)
		if lower, ok := asTable(t[key]); ok && both {
			lower.remove(inner)
		} else {
			delete(t, key)
		}
	}
}

func (t table) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return t[key] != nil })
}

// config holds the keys that we use, from all layers together.
type config struct {
	Model     string
	Provider  string `json:"model_provider"`
	Providers map[string]struct {
		Login bool `json:"requires_openai_auth"`
	} `json:"model_providers"`
	Summary  string `json:"model_reasoning_summary"`
	Projects map[string]struct {
		Trust string `json:"trust_level"`
	}

	// Sandbox and Profile are both set only if a read-only sandbox was laid over a profile.
	Sandbox   string          `json:"sandbox_mode"`
	Profile   string          `json:"default_permissions"`
	Workspace *workspace      `json:"sandbox_workspace_write"`
	Approval  json.RawMessage `json:"approval_policy"`
	Reviewer  string          `json:"approvals_reviewer"`
	Profiles  map[string]struct {
		Extends    string
		Filesystem table
	} `json:"permissions"`
}

// combine takes layers from the lowest to the highest. The highest that names
// a sandbox or a permission profile decides which of the two is used.
func combine(layers ...table) (c config) {
	all := table{}
	for _, layer := range layers {
		all.merge(layer)
		if layer.has(keyProfile) {
			delete(all, keySandbox)
		} else if layer.has(keySandbox) && layer[keySandbox] != sandboxes[readOnly].mode {
			delete(all, keyProfile)
		}
	}
	data, _ := wire.Marshal(all)
	relay.Decode(data, &c)
	return c
}

// localConfig is what the files and arguments say. The TUI cannot be asked for
// its config, and the app-server only once it runs.
type localConfig struct {
	arguments
	system, user table
	// named is the layer that --profile names.
	named    table
	projects []table
	// undecided is a project's config that sets permissions, in a folder whose trust Codex has yet to ask about.
	undecided string
}

func readLocalConfig(spec provider.Spec) (local localConfig, err error) {
	local.arguments = parseArguments(spec.Args)
	read := func(path string) table {
		layer, failure := readLayer(path)
		err = cmp.Or(err, failure)
		return layer
	}
	system := "/etc/codex"
	if runtime.GOOS == "windows" {
		system = filepath.Join(os.Getenv("ProgramData"), "OpenAI", "Codex")
	}
	local.system, local.user = read(filepath.Join(system, "config.toml")), read(filepath.Join(spec.Root, "config.toml"))
	if local.profile != "" {
		path := filepath.Join(spec.Root, local.profile+".config.toml")
		if local.named = read(path); local.named == nil && err == nil {
			err = wire.Errorf(wire.CodeBadOption, "codex has no profile %q; create %s, or take --profile out of its args", local.profile, path)
		}
	}
	known := combine(local.system, local.user, local.named, local.overrides)
	for _, dir := range projectFolders(spec.Cwd) {
		path, trust := filepath.Join(dir, ".codex", "config.toml"), known.trust(dir)
		if filepath.Dir(path) == filepath.Clean(spec.Root) || trust == "untrusted" {
			continue
		}
		if trust == "trusted" {
			layer := read(path)
			maps.DeleteFunc(layer, func(key string, _ any) bool { return slices.Contains(notForProjects, key) })
			local.projects = append(local.projects, layer)
		} else if layer, _ := readLayer(path); layer.has(permissionKeys...) {
			local.undecided = path
		}
	}
	return local, err
}

// readLayer returns nil for a file that is not there.
func readLayer(path string) (table, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return nil, nil
	} else if dir, _ := os.Stat(filepath.Dir(path)); dir != nil && !dir.IsDir() {
		return nil, nil
	}
	layer := map[string]any{}
	data, err := os.ReadFile(path)
	if err == nil {
		err = toml.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &layer)
	}
	if err == nil {
		_, err = wire.Marshal(layer)
	}
	if err != nil {
		return nil, wire.Errorf(wire.CodeStartFailed, "read codex's settings in %s: %v", path, err)
	}
	return layer, nil
}

func (l localConfig) combined() config {
	return combine(slices.Concat([]table{l.system, l.user, l.named}, l.projects, []table{l.overrides, l.permissions})...)
}

// namedLayer returns what --profile adds, in two parts. Its permissions go on
// the app-server's command line, since older versions reload only those when a
// mode changes. The rest may hold secrets, and goes to each thread through the pipe.
// Both would outrank the project's config and -c, so what those set is left out.
func (l localConfig) namedLayer(root string) (args []string, thread table) {
	thread = table{}
	thread.merge(l.named)
	for _, higher := range append(slices.Clone(l.projects), l.overrides) {
		if thread.remove(higher); higher.has(keySandbox, keyProfile) {
			thread.remove(table{keySandbox: nil, keyProfile: nil})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(thread)) {
		switch path, _ := thread[key].(string); {
		case slices.Contains(permissionKeys, key):
			args = append(args, override(key, thread[key])...)
			delete(thread, key)
		case l.overrides.has(key):
			// A thread's table replaces that of -c, and is not merged with it.
			thread.merge(table{key: l.overrides[key]})
		case (strings.HasSuffix(key, "_file") || key == "model_catalog_json") && !filepath.IsAbs(path) && !strings.HasPrefix(path, "~"):
			thread[key] = filepath.Join(root, path)
		}
	}
	return args, thread
}

// projectFolders returns the folders from the top of cwd's checkout down to cwd.
func projectFolders(cwd string) []string {
	var dirs []string
	for dir := filepath.Clean(cwd); ; dir = filepath.Dir(dir) {
		dirs = slices.Insert(dirs, 0, dir)
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil {
			return dirs
		}
		if dir == filepath.Dir(dir) {
			return dirs[len(dirs)-1:]
		}
	}
}

// trust returns the trust level that the user has set for a folder, for its checkout, or for the repository that the
// checkout is a worktree of.
func (c config) trust(dir string) string {
	top := projectFolders(dir)[0]
	candidates := []string{dir, top}
	link, _ := os.ReadFile(filepath.Join(top, ".git"))
	if target, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok {
		if !filepath.IsAbs(target) {
			target = filepath.Join(top, target)
		}
		if worktrees := filepath.Dir(target); filepath.Base(worktrees) == "worktrees" {
			candidates = append(candidates, filepath.Dir(filepath.Dir(worktrees)))
		}
	}
	for _, candidate := range candidates {
		resolved, _ := filepath.EvalSymlinks(candidate)
		for path, project := range c.Projects {
			if project.Trust != "" && (path == candidate || path == resolved || runtime.GOOS == "windows" && strings.EqualFold(path, candidate)) {
				return project.Trust
			}
		}
	}
	return ""
}

// needsLogin corrects the app-server's answer, which does not know the model provider that --profile names.
func (l localConfig) needsLogin(answer bool) bool {
	if !l.named.has("model_provider") {
		return answer
	}
	c := l.combined()
	return c.Provider == "openai" || c.Providers[c.Provider].Login
}
