package markdown

import (
	"fmt"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/highlight"
	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// minTextWidth is the width below which quotes and lists are indented no further.
const minTextWidth = 12

// renderer draws one block of a reply.
type renderer struct {
	// source is the text that the tree's nodes point into.
	source []byte
	// highlighter is nil to draw code in one colour.
	highlighter *highlight.Code
}

func (r renderer) render(width int) []string {
	if tree := r.parse(); tree != nil {
		return r.blocks(tree, width)
	}
	return look.Wrap(strings.TrimRight(string(r.source), "\n"), width)
}

func (r renderer) blocks(parent ast.Node, width int) []string {
	var lines []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		if len(lines) > 0 && spaced(node) {
			lines = append(lines, "")
		}
		lines = append(lines, r.block(node, width)...)
	}
	return lines
}

func spaced(node ast.Node) bool {
	block, ok := node.(ast.BlockNode)
	return ok && block.HasBlankPreviousLines()
}

func (r renderer) block(node ast.Node, width int) []string {
	switch node := node.(type) {
	case *ast.Paragraph:
		return look.Wrap(r.inline(node), width)
	case *ast.Heading:
		title := look.Bold.On(r.inline(node))
		if node.Level <= 2 {
			title = look.Underline.On(title)
		}
		return look.Wrap(title, width)
	case *ast.ThematicBreak:
		return []string{look.Faint.On(strings.Repeat("─", max(min(width, 40), 1)))}
	case *ast.CodeBlock:
		r.beginCode(node.Info.Str(r.source))
		var lines []string
		for line := range strings.SplitSeq(strings.TrimSuffix(node.Value.Str(r.source), "\n"), "\n") {
			lines = append(lines, r.codeLine(line, width)...)
		}
		return lines
	case *ast.HTMLBlock:
		return look.Wrap(strings.TrimSuffix(node.Value.Str(r.source), "\n"), width)
	case *ast.LinkReferenceDefinition:
		return look.Wrap(look.Faint.On("["+node.Label.Str(r.source)+"]: "+node.Destination.Str(r.source)), width)
	case *ast.Blockquote:
		if width >= minTextWidth {
			return look.Indent(look.Faint.On("│")+" ", r.blocks(node, width-2))
		}
	case *ast.List:
		return r.list(node, width)
	case *gfm.Table:
		return r.table(node, width)
	}
	return r.blocks(node, width)
}

func (r renderer) beginCode(info string) {
	if r.highlighter != nil {
		r.highlighter.Begin(info)
	}
}

func (r renderer) codeLine(line string, width int) []string {
	if r.highlighter == nil {
		return look.Indent("  ", look.Accent.Each(look.Fold(line, width-2)))
	}
	return look.Indent("  ", look.Fold(r.highlighter.Line(line), width-2))
}

func (r renderer) list(list *ast.List, width int) []string {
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
			lines = append(append(lines, look.Clip(mark, width)), r.blocks(item, width)...)
		} else {
			lines = append(lines, look.Hang(mark, r.blocks(item, room))...)
		}
	}
	return lines
}

// inline keeps the line breaks of the source, as models mean them. Decoded
// values are made plain again, since an entity can name a control character.
func (r renderer) inline(parent ast.Node) string {
	var text strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			text.WriteString(plain.Text(node.Value.Value(r.source)))
			if node.SoftLineBreak() || node.HardLineBreak() {
				text.WriteByte('\n')
			}
		case *ast.CodeSpan:
			span := plain.Text(node.Value.Value(r.source))
			if look.Colourless() {
				span = "`" + span + "`"
			}
			text.WriteString(look.Accent.On(span))
		case *ast.Emphasis:
			text.WriteString(look.Italic.On(r.inline(node)))
		case *ast.Strong:
			text.WriteString(look.Bold.On(r.inline(node)))
		case *gfm.Strikethrough:
			text.WriteString(look.Struck.On(r.inline(node)))
		case *ast.Link:
			text.WriteString(link(r.inline(node), node.Destination.Value(r.source)))
		case *ast.Image:
			text.WriteString(link("image: "+r.inline(node), node.Destination.Value(r.source)))
		case *ast.AutoLink:
			text.WriteString(link("", node.Label.Value(r.source)))
		case *ast.RawHTML:
			text.WriteString(node.Value.Str(r.source))
		default:
			text.WriteString(r.inline(node))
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
