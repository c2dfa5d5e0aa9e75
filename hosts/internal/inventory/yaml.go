package inventory

import (
	"errors"
	"fmt"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxEntries stops aliases that expand exponentially, or refer to themselves.
const maxEntries = 100 * maxHosts

// maxDepth is deeper than groups or merges nest on purpose.
const maxDepth = 100

// document walks the syntax tree, which has the lines that decoded values lack.
type document struct {
	path    string
	root    ast.Node
	anchors map[string]ast.Node
	visited int
}

type entry struct {
	Place
	key   string
	value ast.Node
}

func parseYAML(path, content string) (*document, error) {
	file, err := parser.ParseBytes([]byte(content), 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[interface {
		error
		GetToken() *token.Token
		GetMessage() string
	}](err); ok && syntax.GetToken() != nil {
		// The error's own text would quote the file, passwords and all.
		return nil, Place{path, syntax.GetToken().Position.Line}.Errorf("this is not YAML: %s; check its quotes, and indent with spaces", syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("%s is not YAML: %w", path, err)
	}
	d := &document{path: path, anchors: map[string]ast.Node{}}
	for _, doc := range file.Docs {
		if _, directive := doc.Body.(*ast.DirectiveNode); doc.Body == nil || directive {
			continue
		} else if d.root != nil {
			return nil, d.place(doc.Body).Errorf("a second YAML document starts here; keep one in a file")
		}
		d.root = doc.Body
		for _, node := range ast.Filter(ast.AnchorType, doc.Body) {
			anchor := node.(*ast.AnchorNode)
			d.anchors[anchor.Name.GetToken().Value] = anchor.Value
		}
	}
	return d, nil
}

func (d *document) place(node ast.Node) Place { return Place{d.path, node.GetToken().Position.Line} }

// follow resolves anchors, aliases and tags. It returns nil for a null, and an encrypted value unchanged.
func (d *document) follow(node ast.Node) ast.Node {
	for range maxDepth {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.AliasNode:
			if node = d.anchors[n.Value.GetToken().Value]; node == nil {
				return n
			}
		case *ast.TagNode:
			if node = n.Value; n.Start.Value == "!vault" {
				return n
			}
		case *ast.NullNode:
			return nil
		default:
			return node
		}
	}
	return node
}

// entries lists a mapping, with what it merges first.
func (d *document) entries(node ast.Node, what string, depth int) ([]entry, error) {
	if node = d.follow(node); node == nil {
		return nil, nil
	}
	mapping, ok := node.(ast.MapNode)
	if !ok {
		return nil, d.place(node).Errorf("%s must be lines of `NAME:` or `NAME: VALUE`, with plain spaces and no dashes", what)
	}
	var merged, own []entry
	for pairs := mapping.MapRange(); pairs.Next(); {
		at := d.place(pairs.Key())
		if d.visited++; d.visited > maxEntries || depth > maxDepth {
			return nil, at.Errorf("the file nests too deeply, or repeats itself without end")
		}
		if !pairs.Key().IsMergeKey() {
			own = append(own, entry{at, pairs.Key().GetToken().Value, pairs.Value()})
			continue
		}
		sources := []ast.Node{pairs.Value()}
		if list, ok := d.follow(pairs.Value()).(*ast.SequenceNode); ok {
			sources = list.Values
		}
		for _, source := range sources {
			more, err := d.entries(source, "what << merges", depth+1)
			if err != nil {
				return nil, err
			}
			merged = append(more, merged...) // The first source wins.
		}
	}
	return append(merged, own...), nil
}

func (d *document) readVars(node ast.Node, vars Vars) error {
	all, err := d.entries(node, "variables", 0)
	for _, e := range all {
		switch value := d.follow(e.value).(type) {
		case nil:
			vars.set(e.key, text(e.Place, ""))
		case *ast.LiteralNode:
			vars.set(e.key, text(e.Place, value.Value.Value))
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
			vars.set(e.key, text(e.Place, value.GetToken().Value))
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

func (inv *inventory) readGroups(d *document, node ast.Node, parent *group, depth int) error {
	groups, err := d.entries(node, "groups", depth)
	if err != nil {
		return err
	}
	for _, e := range groups {
		g := inv.group(e.key)
		if _, named := e.value.(*ast.StringNode); named && parent == nil && e.key == "plugin" {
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
	if one, ok := d.follow(section.value).(*ast.StringNode); ok {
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
