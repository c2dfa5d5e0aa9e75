package inventory

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// maxEntries stops aliases that expand exponentially, or refer to themselves.
const maxEntries = 100 * maxHosts

// maxDepth is deeper than groups or merges nest on purpose.
const maxDepth = 100

// document walks the syntax tree, which has the lines that decoded values lack.
type document struct {
	path    string
	root    *yaml.Node
	visited int
}

type entry struct {
	Place
	key   string
	value *yaml.Node
}

// The library refuses a directive for YAML 1.2, and the pairs of escapes by which JSON writes an emoji. Neither
// bears on how a host is reached.
var (
	versionDirective = regexp.MustCompile(`(?m)^%YAML .*`)
	surrogate        = regexp.MustCompile(`(?i)\\ud[89a-f][0-9a-f]{2}`)
)

func parseYAML(path, content string) (*document, error) {
	content = surrogate.ReplaceAllLiteralString(versionDirective.ReplaceAllLiteralString(content, ""), `\ufffd`)
	d := &document{path: path}
	for decoder := yaml.NewDecoder(strings.NewReader(content)); ; {
		var next yaml.Node
		if err := decoder.Decode(&next); errors.Is(err, io.EOF) {
			return d, nil
		} else if err != nil {
			return nil, syntaxError(path, err)
		}
		if body := follow(next.Content[0]); d.root == nil {
			d.root = body
		} else if body != nil {
			return nil, d.place(body).Errorf("a second YAML document starts here; keep one in a file")
		}
	}
}

// syntaxError names the line of the library's error, and quotes nothing of the file, which may have passwords.
func syntaxError(path string, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s is not YAML: %w", path, err)
	}
	at := Place{path, max(syntax.Mark.Line, 1)}
	if strings.HasPrefix(syntax.Message, "unknown anchor") {
		return at.Errorf("this alias has no anchor above it; put quotes around text that starts with *")
	}
	return at.Errorf("this is not YAML: %s; check its quotes, and indent with spaces", syntax.Message)
}

func (d *document) place(node *yaml.Node) Place { return Place{d.path, node.Line} }

// follow resolves an alias. It returns nil for a null.
func follow(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.Tag == "!!null" {
		return nil
	}
	return node
}

// isText reports whether a node is a single value that is not encrypted.
func isText(node *yaml.Node) bool {
	return node != nil && node.Kind == yaml.ScalarNode && node.Tag != "!vault"
}

// entries lists a mapping, with what it merges first.
func (d *document) entries(node *yaml.Node, what string, depth int) ([]entry, error) {
	if node = follow(node); node == nil {
		return nil, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, d.place(node).Errorf("%s must be lines of `NAME:` or `NAME: VALUE`, with plain spaces and no dashes", what)
	}
	var merged [][]entry
	var own []entry
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		at := d.place(key)
		if d.visited++; d.visited > maxEntries || depth > maxDepth {
			return nil, at.Errorf("the file nests too deeply, or repeats itself without end")
		}
		if key.Tag != "!!merge" {
			own = append(own, entry{at, key.Value, value})
			continue
		}
		sources := []*yaml.Node{value}
		if list := follow(value); list != nil && list.Kind == yaml.SequenceNode {
			sources = list.Content
		}
		for _, source := range sources {
			more, err := d.entries(source, "what << merges", depth+1)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more)
		}
	}
	slices.Reverse(merged) // The first source wins.
	return slices.Concat(append(merged, own)...), nil
}

func (d *document) readVars(node *yaml.Node, vars Vars) error {
	all, err := d.entries(node, "variables", 0)
	for _, e := range all {
		switch value := follow(e.value); {
		case value == nil:
			vars.set(e.key, text(e.Place, ""))
		case isText(value):
			vars.set(e.key, text(e.Place, value.Value))
		default:
			vars.set(e.key, Value{Place: e.Place, Opaque: true})
		}
	}
	return err
}

func (v Vars) readYAML(path, content string) error {
	d, err := parseYAML(path, content)
	if err != nil {
		return err
	}
	return d.readVars(d.root, v)
}

func (inv *inventory) readYAML(path, content string) error {
	d, err := parseYAML(path, content)
	if err != nil {
		return err
	}
	return inv.readGroups(d, d.root, nil, 0)
}

func (inv *inventory) readGroups(d *document, node *yaml.Node, parent *group, depth int) error {
	groups, err := d.entries(node, "groups", depth)
	if err != nil {
		return err
	}
	for _, e := range groups {
		g := inv.group(e.key)
		if isText(follow(e.value)) && parent == nil && e.key == "plugin" {
			return e.Errorf(dynamic)
		}
		if parent != nil {
			if err := parent.addChild(e.Place, g); err != nil {
				return err
			}
		}
		sections, err := d.entries(e.value, "group "+g.name, depth)
		if err != nil {
			return err
		}
		for _, section := range sections {
			switch section.key {
			case "hosts":
				err = inv.readHosts(d, section, g)
			case "vars":
				err = d.readVars(section.value, g.vars)
			case "children":
				err = inv.readGroups(d, section.value, g, depth+1)
			default:
				err = section.Errorf("group %q has %q, where only hosts, vars and children may be; check the indentation", g.name, section.key)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (inv *inventory) readHosts(d *document, section entry, g *group) error {
	if one := follow(section.value); isText(one) {
		return inv.add(d.place(one), g, one.Value, nil)
	}
	hosts, err := d.entries(section.value, "hosts", 0)
	if err != nil {
		return err
	}
	for _, host := range hosts {
		vars := Vars{}
		if err := d.readVars(host.value, vars); err != nil {
			return err
		}
		if err := inv.add(host.Place, g, host.key, vars); err != nil {
			return err
		}
	}
	return nil
}
