// Package inventory reads static Ansible inventories, in INI or YAML, with the
// group_vars and host_vars folders beside them. It runs nothing and expands no templates.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxHosts refuses a mistyped range before it fills memory.
	maxHosts = 10000
	// maxFile is far above any inventory of that many hosts.
	maxFile = 8 << 20

	allGroup = "all"
)

// Place is a line of a file.
type Place struct {
	File string
	Line int
}

// Errorf is a mistake at the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", p.File, p.Line, fmt.Sprintf(format, args...))
}

// Value is a variable's text. Opaque marks one that is a template, a list or encrypted.
type Value struct {
	Place
	Text   string
	Opaque bool
}

func text(at Place, s string) Value {
	return Value{Place: at, Text: s, Opaque: strings.Contains(s, "{{") || strings.Contains(s, "{%")}
}

// Vars are variables by name.
type Vars map[string]Value

// Vault is the name under which Vars have a file that is encrypted as a whole.
const Vault = "$ANSIBLE_VAULT"

// set stores a variable, and maps its older spellings to its current name. It keeps only Ansible's own, since each
// host gets a copy of its groups' variables.
func (v Vars) set(name string, value Value) {
	if !strings.HasPrefix(strings.ToLower(name), "ansible_") {
		return
	}
	switch name {
	case "ansible_ssh_host", "ansible_ssh_user", "ansible_ssh_port":
		name = "ansible_" + strings.TrimPrefix(name, "ansible_ssh_")
	}
	v[name] = value
}

// Host has those of Ansible's own variables that apply to it.
type Host struct {
	Place
	Name   string
	Groups []string
	Vars   Vars
}

type group struct {
	name    string
	parents []*group
	vars    Vars
	depth   int // the longest way up to all
}

type inventory struct {
	hosts  []*Host // in the file's order
	byName map[string]*Host
	groups map[string]*group
}

// Read returns the hosts in the order in which the file first names them.
func Read(path string) ([]*Host, error) {
	content, err := readText(path)
	if err != nil {
		return nil, err
	}
	inv, err := parse(path, content)
	if err != nil {
		return nil, err
	}
	return inv.hosts, inv.resolveVars(filepath.Dir(path))
}

func parse(path, content string) (*inventory, error) {
	inv := &inventory{byName: map[string]*Host{}, groups: map[string]*group{}}
	inv.group(allGroup)
	switch {
	case strings.HasPrefix(content, Vault):
		return nil, Place{path, 1}.Errorf("the file is encrypted; decrypt a copy with ansible-vault")
	case strings.HasPrefix(content, "#!"):
		return nil, Place{path, 1}.Errorf(dynamic)
	case isYAML(path, content):
		return inv, inv.readYAML(path, content)
	}
	return inv, inv.readINI(path, content)
}

const dynamic = "this inventory is dynamic; save its hosts with `ansible-inventory --list --yaml`, and name that file"

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxFile+1))
	if len(content) > maxFile {
		return "", fmt.Errorf("%s is larger than %d MiB; split it", path, maxFile>>20)
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), err
}

func hasYAMLName(path string) bool {
	return slices.Contains([]string{".yml", ".yaml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

func isYAML(path, content string) bool {
	for line := range strings.Lines(content) {
		if words := strings.Fields(line); len(words) > 0 && words[0][0] != '#' && words[0][0] != ';' {
			return hasYAMLName(path) || words[0] == "---" || words[0][0] == '{' || strings.HasSuffix(words[0], ":")
		}
	}
	return false
}

func (inv *inventory) group(name string) *group {
	if inv.groups[name] == nil {
		inv.groups[name] = &group{name: name, vars: Vars{}}
	}
	return inv.groups[name]
}

// addAncestors adds g and all the groups above it to found.
func (g *group) addAncestors(found map[*group]bool) map[*group]bool {
	if !found[g] {
		found[g] = true
		for _, parent := range g.parents {
			parent.addAncestors(found)
		}
	}
	return found
}

func (g *group) addChild(at Place, child *group) error {
	if child.name == allGroup || g.addAncestors(map[*group]bool{})[child] {
		return at.Errorf("group %q would contain itself", child.name)
	}
	child.parents = append(child.parents, g)
	return nil
}

func (g *group) level() int {
	if g.depth == 0 && g.name != allGroup {
		g.depth = 1
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.level()+1)
		}
	}
	return g.depth
}

func (g *group) priority() int {
	n, _ := strconv.Atoi(cmp.Or(g.vars["ansible_group_priority"].Text, "1"))
	return n
}

// add puts the hosts of a pattern into a group.
func (inv *inventory) add(at Place, g *group, pattern string, vars Vars) error {
	names, port, err := expand(pattern)
	if err != nil {
		return at.Errorf("%q: %v", pattern, err)
	}
	for _, name := range names {
		host := inv.byName[name]
		if host == nil {
			host = &Host{Place: at, Name: name, Vars: Vars{}}
			inv.byName[name], inv.hosts = host, append(inv.hosts, host)
		}
		if port != "" {
			host.Vars["ansible_port"] = text(at, port)
		}
		host.Groups = append(host.Groups, g.name)
		maps.Copy(host.Vars, vars)
	}
	if len(inv.hosts) > maxHosts {
		return at.Errorf("%v", errTooMany)
	}
	return nil
}

// resolveVars applies Ansible's precedence, lowest first: groups in the file, group_vars, the host in the file,
// host_vars.
func (inv *inventory) resolveVars(dir string) error {
	groupVars := map[*group]Vars{}
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		var err error
		if groupVars[inv.groups[name]], err = readVars(filepath.Join(dir, "group_vars"), name); err != nil {
			return err
		}
	}
	for _, host := range inv.hosts {
		found := map[*group]bool{inv.groups[allGroup]: true}
		for _, name := range host.Groups {
			inv.groups[name].addAncestors(found)
		}
		groups := slices.SortedFunc(maps.Keys(found), func(a, b *group) int {
			return cmp.Or(a.level()-b.level(), cmp.Compare(a.priority(), b.priority()), cmp.Compare(a.name, b.name))
		})
		vars := Vars{}
		host.Groups = nil
		for _, g := range groups {
			maps.Copy(vars, g.vars)
			if g.name != allGroup && g.name != "ungrouped" {
				host.Groups = append(host.Groups, g.name)
			}
		}
		slices.Sort(host.Groups)
		for _, g := range groups {
			maps.Copy(vars, groupVars[g])
		}
		own, err := readVars(filepath.Join(dir, "host_vars"), host.Name)
		if err != nil {
			return err
		}
		maps.Copy(vars, host.Vars)
		maps.Copy(vars, own)
		host.Vars = vars
	}
	return nil
}

// readVars reads the file or folder in dir that is named after a group or host.
func readVars(dir, name string) (Vars, error) {
	vars := Vars{}
	if !filepath.IsLocal(name) {
		return vars, nil
	}
	base := filepath.Join(dir, name)
	paths := []string{base, base + ".yml", base + ".yaml", base + ".json"}
	entries, _ := os.ReadDir(base)
	for _, entry := range entries {
		if file := entry.Name(); file[0] != '.' && !strings.HasSuffix(file, "~") && (hasYAMLName(file) || filepath.Ext(file) == "") {
			paths = append(paths, filepath.Join(base, file))
		}
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		content, err := readText(path)
		if strings.HasPrefix(content, Vault) {
			vars[Vault] = Value{Place: Place{path, 1}, Opaque: true}
		} else if err := errors.Join(err, vars.readYAML(path, content)); err != nil {
			return nil, err
		}
	}
	return vars, nil
}
