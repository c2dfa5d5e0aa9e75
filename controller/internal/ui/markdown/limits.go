package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/text"
	"github.com/yuin/goldmark/v2/util"
)

// The parser's work, or the size of its result, grows faster than the text in each of these.
// A block past any of them is drawn as plain text, which keeps drawing linear.
const (
	maxBlockBytes = 256 << 10
	maxBlockLines = 5000
	// maxDepth bounds quotes, lists, emphasis and links inside one another.
	maxDepth = 16
	// maxIndent is twice the columns that maxDepth lists need.
	maxIndent = 128
	// maxMarks bounds the inlineMarks of one paragraph, heading or table cell.
	maxMarks   = 500
	maxColumns = 64
	// maxLinkGrowth bounds the links' destinations as a multiple of the block's size, since many links can refer to one.
	maxLinkGrowth = 8
)

// inlineMarks are the characters at which the parser may search the whole paragraph.
const inlineMarks = "*_~`[]<"

var syntax = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithExtensions(extension.NewTableParser(), extension.NewStrikethroughParser(), extension.NewTaskListItemParser()),
		parser.WithInlineParsers(util.Prioritized[parser.InlineParser](markCounter{}, -1)),
	)
})

// parse gives nil for a block that is past the limits.
func (r renderer) parse() ast.Node {
	block := r.source
	if !linesWithinLimits(string(block)) {
		return nil
	}
	count, context := new(markCount), parser.NewContext()
	context.Set(markCountKey, count)
	tree := syntax().Parse(block, parser.WithContext(context))
	linkRoom := maxLinkGrowth * len(block)
	if count.exceeded || !r.treeWithinLimits(tree, 0, &linkRoom) {
		return nil
	}
	return tree
}

// linesWithinLimits checks what must be known before the parser runs. It may take a line for more than it is.
func linesWithinLimits(block string) bool {
	lines := strings.Count(block, "\n")
	if len(block) > maxBlockBytes || lines > maxBlockLines {
		return false
	}
	for line := range strings.Lines(block) {
		if markers, indent := containers(line); markers > maxDepth || indent > maxIndent {
			return false
		}
		// Every row of a table is filled up to the columns of the rule under its header.
		if rule := strings.Trim(line, "> \t\n|"); strings.Contains(rule, "-") && strings.Trim(rule, "|-: \t") == "" {
			if columns := strings.Count(rule, "|") + 1; columns > maxColumns || columns*lines > len(block) {
				return false
			}
		}
	}
	return true
}

// containers counts the quote and list markers that start a line, and the columns of white space before its text.
func containers(line string) (markers, indent int) {
	for line != "" {
		item := strings.TrimLeft(line[:min(len(line), 12)], "0123456789")
		switch {
		case line[0] == ' ':
			indent++
		case line[0] == '\t':
			indent += 4
		case line[0] == '>':
			markers++
		case len(item) > 1 && strings.Contains("-+*.)", item[:1]) && (item[1] == ' ' || item[1] == '\t'):
			line, markers = line[min(len(line), 12)-len(item):], markers+1
		default:
			return markers, indent
		}
		line = line[1:]
	}
	return markers, indent
}

func (r renderer) treeWithinLimits(node ast.Node, depth int, linkRoom *int) bool {
	switch node := node.(type) {
	case *ast.Link:
		*linkRoom -= len(node.Destination.Value(r.source))
	case *ast.Image:
		*linkRoom -= len(node.Destination.Value(r.source))
	}
	switch node.(type) {
	case *ast.Document, *ast.ListItem, *ast.Paragraph, *ast.Text:
	default:
		depth++
	}
	if depth > maxDepth || *linkRoom < 0 {
		return false
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		if !r.treeWithinLimits(child, depth, linkRoom) {
			return false
		}
	}
	return true
}

var markCountKey = parser.NewContextKey()

type markCount struct {
	// in is the paragraph whose marks are being counted.
	in       ast.Node
	marks    int
	exceeded bool
}

// markCounter sees each inline mark before the other parsers. Past maxMarks it skips the rest of the block.
type markCounter struct{}

func (markCounter) Trigger() []byte { return []byte(inlineMarks) }

func (markCounter) Parse(parent ast.Node, block text.Reader, context parser.Context) ast.Node {
	count := context.Get(markCountKey).(*markCount)
	if count.in != parent {
		count.in, count.marks = parent, 0
	}
	if count.marks++; count.marks <= maxMarks && !count.exceeded {
		return nil
	}
	count.exceeded = true
	block.AdvanceLine()
	return ast.NewText(text.SingleLineValue{})
}
