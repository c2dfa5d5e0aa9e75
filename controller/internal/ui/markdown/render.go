package markdown

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// minTextWidth is the width below which quotes and lists are indented no further.
const minTextWidth = 12

// source is the text that a tree's nodes point into.
type source []byte

func render(text source, width int) []string {
	if tree := parse(text); tree != nil {
		return text.blocks(tree, width)
	}
	return look.Wrap(strings.TrimRight(string(text), "\n"), width)
}

func (s source) blocks(parent ast.Node, width int) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if len(lines) > 0 && spaced(node) {
			lines = append(lines, "")
		}
		lines = append(lines, s.block(node, width)...)
	}
	return lines
}

func spaced(node ast.Node) bool {
	block, ok := node.(ast.BlockNode)
	return ok && block.HasBlankPreviousLines()
}

func (s source) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Paragraph:
		return look.Wrap(s.inline(node), width)
	case *ast.Heading:
		title := look.Bold.On(s.inline(node))
		if node.Level <= 2 {
			title = look.Underline.On(title)
		}
		return look.Wrap(title, width)
	case *ast.ThematicBreak:
		return []string{look.Faint.On(strings.Repeat("─", max(min(width, 40), 1)))}
	case *ast.CodeBlock:
		return code(strings.TrimSuffix(node.Value.Str(s), "\n"), width)
	case *ast.HTMLBlock:
		return look.Wrap(strings.TrimSuffix(node.Value.Str(s), "\n"), width)
	case *ast.LinkReferenceDefinition:
		return look.Wrap(look.Faint.On("["+node.Label.Str(s)+"]: "+node.Destination.Str(s)), width)
	case *ast.Blockquote:
		if width >= minTextWidth {
			return look.Indent(look.Faint.On("│")+" ", s.blocks(node, width-2))
		}
	case *ast.List:
		return s.list(node, width)
	case *gfm.Table:
		return s.table(node, width)
	}
	return s.blocks(node, width)
}

func code(text string, width int) []string {
	return look.Indent("  ", look.Accent.Each(look.Fold(text, width-2)))
}

func (s source) list(list *ast.List, width int) []string {
	var lines []string
	number := list.Start
	for item := range list.Children() {
		mark := "• "
		if list.IsOrdered() {
			mark = fmt.Sprintf("%d. ", number)
			number++
		}
		if status, ok := extension.TaskStatusOf(item); status == extension.TaskStatusCompleted {
			mark += "[x] "
		} else if ok {
			mark += "[ ] "
		}
		if len(lines) > 0 && spaced(item) {
			lines = append(lines, "")
		}
		if room := width - look.Width(mark); room < minTextWidth || !item.HasChildren() {
			lines = append(append(lines, look.Clip(mark, width)), s.blocks(item, width)...)
		} else {
			lines = append(lines, look.Hang(mark, s.blocks(item, room))...)
		}
	}
	return lines
}

// inline keeps the line breaks of the source, as models mean them. Decoded
// values are made plain again, since an entity can name a control character.
func (s source) inline(parent ast.Node) string {
	var text strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			text.WriteString(plain.Text(node.Value.Value(s)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				text.WriteByte('\n')
			}
		case *ast.CodeSpan:
			span := plain.Text(node.Value.Value(s))
			if look.Colourless() {
				span = "`" + span + "`"
			}
			text.WriteString(look.Accent.On(span))
		case *ast.Emphasis:
			text.WriteString(look.Italic.On(s.inline(node)))
		case *ast.Strong:
			text.WriteString(look.Bold.On(s.inline(node)))
		case *gfm.Strikethrough:
			text.WriteString(look.Struck.On(s.inline(node)))
		case *ast.Link:
			text.WriteString(link(s.inline(node), node.Destination.Value(s)))
		case *ast.Image:
			text.WriteString(link("image: "+s.inline(node), node.Destination.Value(s)))
		case *ast.AutoLink:
			text.WriteString(link("", node.Label.Value(s)))
		case *ast.RawHTML:
			text.WriteString(node.Value.Str(s))
		default:
			text.WriteString(s.inline(node))
		}
	}
	return text.String()
}

// link always shows where it leads.
func link(label, destination string) string {
	destination = plain.Line(destination)
	if label == "" || label == destination {
		return look.Underline.On(destination)
	}
	return look.Underline.On(label) + look.Faint.On(" ("+destination+")")
}
