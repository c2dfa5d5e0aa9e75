package markdown

import (
	"fmt"
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/highlight"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

// htmlWriter writes one block as HTML. Every tag and attribute is its own: the source's HTML stays text, an image
// becomes a link, and only web and mail addresses are links.
type htmlWriter struct {
	renderer
	strings.Builder
}

func blockHTML(source string, highlighter *highlight.Code) string {
	w := &htmlWriter{renderer: renderer{[]byte(source), highlighter}}
	if tree := w.parse(); tree != nil {
		w.children(tree)
	} else {
		w.verbatim(source)
	}
	return w.String()
}

func (w *htmlWriter) children(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		w.node(node)
	}
}

func (w *htmlWriter) element(tag, attributes string, node ast.Node) {
	w.WriteString("<" + tag + attributes + ">")
	w.children(node)
	w.WriteString("</" + tag + ">")
}

// text makes decoded values plain again, since an entity can name a control character.
func (w *htmlWriter) text(text string) { w.WriteString(html.EscapeString(plain.Text(text))) }

func (w *htmlWriter) verbatim(text string) {
	w.WriteString(`<p class="verbatim">`)
	w.text(strings.TrimRight(text, "\n"))
	w.WriteString("</p>")
}

func (w *htmlWriter) node(node ast.Node) {
	switch node := node.(type) {
	case *ast.Paragraph:
		w.element("p", "", node)
	case *ast.Heading:
		// A reply's headings are no part of the outline of the page around it.
		w.element("p", fmt.Sprintf(` class="heading level%d"`, min(node.Level, 3)), node)
	case *ast.ThematicBreak:
		w.WriteString("<hr>")
	case *ast.CodeBlock:
		w.beginCode(node.Info.Str(w.source))
		w.WriteString("<pre>")
		for line := range strings.SplitSeq(strings.TrimSuffix(node.Value.Str(w.source), "\n"), "\n") {
			w.WriteString(codeLineHTML(line, w.highlighter))
		}
		w.WriteString("</pre>")
	case *ast.HTMLBlock:
		w.verbatim(node.Value.Str(w.source))
	case *ast.LinkReferenceDefinition:
		w.verbatim("[" + node.Label.Str(w.source) + "]: " + node.Destination.Str(w.source))
	case *ast.Blockquote:
		w.element("blockquote", "", node)
	case *ast.List:
		if node.IsOrdered() {
			w.element("ol", fmt.Sprintf(` start="%d"`, node.Start), node)
		} else {
			w.element("ul", "", node)
		}
	case *ast.ListItem:
		w.element("li", taskClass(node), node)
	case *gfm.Table:
		w.WriteString(`<div class="scrolls" tabindex="0">`)
		w.element("table", "", node)
		w.WriteString("</div>")
	case *gfm.TableHeader, *gfm.TableRow:
		w.element("tr", "", node)
	case *gfm.TableCell:
		tag := "td"
		if _, header := node.Parent().(*gfm.TableHeader); header && node.HasChildren() {
			tag = "th"
		}
		w.element(tag, ` class="`+node.Alignment.String()+`"`, node)
	default:
		w.inlineNode(node)
	}
}

func (w *htmlWriter) inlineNode(node ast.Node) {
	switch node := node.(type) {
	case *ast.Text:
		w.text(node.Value.Value(w.source))
		if node.SoftLineBreak() || node.HardLineBreak() {
			w.WriteString("<br>")
		}
	case *ast.CodeSpan:
		w.WriteString("<code>")
		w.text(node.Value.Value(w.source))
		w.WriteString("</code>")
	case *ast.Emphasis:
		w.element("em", "", node)
	case *ast.Strong:
		w.element("strong", "", node)
	case *gfm.Strikethrough:
		w.element("del", "", node)
	case *ast.Link:
		w.link(node, "", node.Destination.Value(w.source))
	case *ast.Image:
		w.link(node, "image: ", node.Destination.Value(w.source))
	case *ast.AutoLink:
		w.link(node, "", node.Label.Value(w.source))
	case *ast.RawHTML:
		w.text(node.Value.Str(w.source))
	default:
		w.children(node)
	}
}

// link always shows where it leads: a web address's host, or the whole of any other.
func (w *htmlWriter) link(label ast.Node, prefix, destination string) {
	destination = plain.Line(destination)
	shown := destination
	address, err := url.Parse(destination)
	web := err == nil && (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
	if web {
		shown = address.Host
	}
	linked := web || err == nil && address.Scheme == "mailto"
	if linked {
		w.WriteString(`<a href="` + html.EscapeString(address.String()) + `" target="_blank" rel="noopener noreferrer">`)
	}
	if w.text(prefix); label.HasChildren() {
		w.children(label)
	} else {
		w.text(destination)
	}
	if linked {
		w.WriteString("</a>")
	}
	if label.HasChildren() {
		w.WriteString(` <span class="destination">(` + html.EscapeString(plain.Line(shown)) + ")</span>")
	}
}

func taskClass(item *ast.ListItem) string {
	switch status, is := extension.TaskStatusOf(item); {
	case !is:
		return ""
	case status == extension.TaskStatusCompleted:
		return ` class="task done"`
	}
	return ` class="task"`
}

// codeLineHTML takes plain text, and ends the line.
func codeLineHTML(line string, highlighter *highlight.Code) string {
	spans, ok := highlighter.Spans(line)
	if !ok {
		spans = []highlight.Span{{Text: line}}
	}
	var out strings.Builder
	out.WriteString("<code>")
	for _, span := range spans {
		if text := html.EscapeString(span.Text); span.Class == "" {
			out.WriteString(text)
		} else {
			out.WriteString(`<span class="` + string(span.Class) + `">` + text + "</span>")
		}
	}
	return out.String() + "\n</code>"
}
