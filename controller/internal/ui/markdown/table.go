package markdown

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark/v2/ast"
	gfm "github.com/yuin/goldmark/v2/extension/ast"

	"orca-ctl.invalid/orca-ctl/controller/internal/ui/look"
	"orca-ctl.invalid/orca-ctl/internal/plain"
)

const (
	gutter = " │ "
	// minColumnWidth is the width below which a table is better read as records.
	minColumnWidth = 10
	// maxLabel bounds the bytes of a header that each record repeats. The first record has all of it.
	maxLabel = 200
)

type cell struct {
	text  string
	right bool
}

func (r renderer) table(table *gfm.Table, width int) []string {
	rows := r.rows(table)
	if len(rows) == 0 {
		return nil
	}
	widths := columns(rows, width)
	if widths == nil {
		return records(rows, width)
	}
	rules := make([]string, len(widths))
	for i, w := range widths {
		rules[i] = strings.Repeat("─", w)
	}
	lines := append(tableRow(rows[0], widths), look.Faint.On(strings.Join(rules, "─┼─")))
	for _, row := range rows[1:] {
		lines = append(lines, tableRow(row, widths)...)
	}
	return lines
}

// rows gives the header first. The parser makes all rows equally long.
func (r renderer) rows(parent ast.Node) [][]cell {
	var rows [][]cell
	var row []cell
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		c, ok := node.(*gfm.TableCell)
		if !ok {
			rows = append(rows, r.rows(node)...)
			continue
		}
		text := r.inline(c)
		if _, header := parent.(*gfm.TableHeader); header {
			text = look.Bold.On(text)
		}
		row = append(row, cell{text, c.Alignment == gfm.AlignRight})
	}
	if row != nil {
		rows = append(rows, row)
	}
	return rows
}

// columns narrows the widest columns until all fit. It is nil if they cannot.
func columns(rows [][]cell, width int) []int {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, c := range row {
			widths[i] = max(widths[i], min(look.Width(c.text), width), 2)
		}
	}
	total := look.Width(gutter) * (len(widths) - 1)
	for _, w := range widths {
		total += w
	}
	for ; total > width; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= minColumnWidth {
			return nil
		}
		widths[widest]--
	}
	return widths
}

func tableRow(row []cell, widths []int) []string {
	wrapped, height := make([][]string, len(row)), 0
	for i, c := range row {
		wrapped[i] = look.Wrap(c.text, widths[i])
		height = max(height, len(wrapped[i]))
	}
	lines := make([]string, height)
	for y := range lines {
		parts := make([]string, len(row))
		for i, c := range row {
			if y < len(wrapped[i]) {
				parts[i] = wrapped[i][y]
			}
			if c.right {
				parts[i] = look.Pad("", widths[i]-look.Width(parts[i])) + parts[i]
			}
			parts[i] = look.Pad(parts[i], widths[i])
		}
		lines[y] = strings.TrimRight(strings.Join(parts, look.Faint.On(gutter)), " ")
	}
	return lines
}

func records(rows [][]cell, width int) []string {
	header, body := rows[0], rows[1:]
	if len(body) == 0 {
		body = [][]cell{make([]cell, len(header))}
	}
	var lines []string
	for _, row := range body {
		lines = append(lines, "")
		for i, c := range row {
			lines = append(lines, look.Wrap(header[i].text+": "+c.text, width)...)
			if len(header[i].text) > maxLabel {
				header[i].text = look.Bold.On(plain.Brief(ansi.Strip(header[i].text), maxLabel/2))
			}
		}
	}
	return lines[1:]
}
