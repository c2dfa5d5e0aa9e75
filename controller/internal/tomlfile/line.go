package tomlfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"orca-ctl.invalid/orca-ctl/wire"
)

// File is a file that has been decoded, kept to find the line of an invalid value.
type File struct {
	path string
	text []byte
}

// Mistake is an error at the nth table, from 0, of a name such as "quick.review", or at the key of that name.
func (f File) Mistake(name string, nth int, format string, args ...any) error {
	return f.MistakeIn(name, nth, "", format, args...)
}

// MistakeIn is Mistake at one key of that table, if the table has it.
func (f File) MistakeIn(table string, nth int, key, format string, args ...any) error {
	line := 1
	for _, p := range f.places() {
		name := strings.ToLower(p.name) + "."
		if strings.EqualFold(p.name, table) {
			if nth--; nth < -1 {
				break
			}
			line = p.line
		} else if nth == -1 && strings.HasPrefix(name, strings.ToLower(table+"."+key+".")) {
			line = p.line
			break
		}
	}
	return f.at(line, fmt.Sprintf(format, args...))
}

func (f File) at(line int, message string) error {
	return wire.Errorf(wire.CodeBadConfig, "%s:%d: %s", f.path, line, message)
}

// place is where a table or key stands, with its whole name.
type place struct {
	name string
	line int
	// bare says that its value is a number, a boolean or a date.
	bare bool
}

// places lists them in order, up to any mistake in the syntax. A list of inline tables counts once for each.
func (f File) places() (all []place) {
	var parser unstable.Parser
	// Nodes come in the file's order, so the lines are counted once. The parser would count from the top for each.
	line, counted := 1, uint32(0)
	lineOf := func(node *unstable.Node) int {
		if node.Raw.Offset > counted {
			line, counted = line+bytes.Count(f.text[counted:node.Raw.Offset], []byte("\n")), node.Raw.Offset
		}
		return line
	}
	var visit func(table string, node *unstable.Node) string
	visit = func(table string, node *unstable.Node) string {
		p := place{name: table}
		for keys := node.Key(); keys.Next(); {
			p.name, p.line = strings.TrimPrefix(p.name+"."+string(keys.Node().Data), "."), lineOf(keys.Node())
		}
		var inline []*unstable.Node
		if node.Kind == unstable.KeyValue {
			inline = inlineTables(node.Value())
			p.bare = !slices.Contains([]unstable.Kind{unstable.String, unstable.Array, unstable.InlineTable}, node.Value().Kind)
		}
		if len(inline) == 0 {
			all = append(all, p)
		}
		for _, each := range inline {
			all = append(all, place{name: p.name, line: lineOf(each)})
			for pairs := each.Children(); pairs.Next(); {
				visit(p.name, pairs.Node())
			}
		}
		return p.name
	}
	parser.Reset(f.text)
	for table := ""; parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(table, node)
		} else {
			table = visit("", node)
		}
	}
	return all
}

func inlineTables(value *unstable.Node) (tables []*unstable.Node) {
	if value.Kind == unstable.InlineTable {
		return []*unstable.Node{value}
	}
	for items := value.Children(); items.Next(); {
		tables = append(tables, inlineTables(items.Node())...)
	}
	return tables
}

// countKeys counts the keys and table names below a node, with each part of a dotted one.
func countKeys(node *unstable.Node) (count int) {
	if node.Kind == unstable.Key {
		return 1
	}
	for children := node.Children(); children.Next(); {
		count += countKeys(children.Node())
	}
	return count
}

// checkKeys refuses a file with more keys than most.
func (f File) checkKeys(most int) error {
	var parser unstable.Parser
	parser.Reset(f.text)
	for count := 0; parser.NextExpression(); {
		if count += countKeys(parser.Expression()); count > most {
			return wire.Errorf(wire.CodeBadConfig, "%s has more than %d keys; remove those that the documentation does not give", f.path, most)
		}
	}
	return nil
}
