package htmltext

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
)

const (
	// shortCell is the most characters in a cell that looks like a value and not like a column of a page.
	shortCell = 120
	// maxCellDepth is how many tables deep a row is still written as one line.
	maxCellDepth = 2
	// maxSpan is the most rows or columns that one cell covers.
	maxSpan = 1000
	// baseSpanBytes is how much text merged cells may add to a page, with a little more for each cell. Past that they count as not merged, with a
	// note.
	baseSpanBytes    = 1 << 20
	spanBytesPerCell = 32
	// maxRepeatedBytes is the longest text that is repeated in each place that its cell covers.
	maxRepeatedBytes = 100
)

// classifyTable turns a table of one cell, which is only a box, into blocks. It gives a role to one that says it holds data.
func classifyTable(table *html.Node) {
	rows := rowsOf(table)
	if len(rows) == 1 && len(cellsOf(rows[0])) == 1 {
		for n := cellsOf(rows[0])[0]; n != table.Parent; n = n.Parent {
			n.Data = "div"
		}
		return
	}
	border, stated := number(attribute(table, "border"))
	declared := border > 0 || !stated && has(table, "border")
	for part := range table.ChildNodes() {
		declared = declared || is(part, "caption", "thead")
	}
	for _, row := range rows {
		// Some makers of layout mail use <th> for every column.
		declared = declared || slices.ContainsFunc(cellsOf(row), func(n *html.Node) bool { return n.Data == "th" && !measure(n).structured && len(rows) > 1 })
	}
	if declared && !has(table, "role") {
		table.Attr = append(table.Attr, html.Attribute{Key: "role", Val: "table"})
	}
}

// rowsOf returns the rows of a table or a part of one, in the order in which they are shown.
func rowsOf(table *html.Node) []*html.Node {
	var head, body, foot []*html.Node
	for part := range table.ChildNodes() {
		rows := &body
		switch {
		case is(part, "tr"):
			body = append(body, part)
			continue
		case is(part, "thead") && head == nil:
			rows = &head
		case is(part, "tfoot"):
			rows = &foot
		case !is(part, "tbody", "thead"):
			continue
		}
		for row := range part.ChildNodes() {
			if is(row, "tr") {
				*rows = append(*rows, row)
			}
		}
	}
	if table.Data != "table" && !onlyTableParts(table) {
		return nil
	}
	return slices.Concat(head, body, foot)
}

func onlyTableParts(n *html.Node) bool {
	for child := range n.ChildNodes() {
		if !is(child, "caption", "thead", "tbody", "tfoot", "tr") {
			return false
		}
	}
	return true
}

func cellsOf(row *html.Node) []*html.Node {
	return slices.Collect(row.ChildNodes())
}

// extent is how much a cell holds.
type extent struct {
	characters, lines int
	digits            bool
	// structured is set if it holds a table, a heading or a quotation, which ends the measuring.
	structured bool
	inLine     bool
}

func measure(cell *html.Node) extent {
	var e extent
	e.add(cell)
	return e
}

func (e *extent) add(parent *html.Node) {
	for n := parent.FirstChild; n != nil && !e.structured; n = n.NextSibling {
		text := strings.TrimSpace(n.Data)
		switch {
		case n.Type == html.TextNode && text != "":
			e.characters += utf8.RuneCountInString(text)
			e.digits = e.digits || strings.ContainsFunc(text, unicode.IsDigit)
			if !e.inLine {
				e.lines++
			}
			e.inLine = true
		case n.Type != html.ElementNode:
		case is(n, "table", "blockquote") || headings[n.Data]:
			e.structured = true
		default:
			breaks := blocks[n.Data] || n.Data == "br"
			e.inLine = e.inLine && !breaks
			e.add(n)
			e.inLine = e.inLine && !breaks
		}
	}
}

// row is a table's row, with what its cells suggest about it.
type row struct {
	node  *html.Node
	cells []*html.Node
	// filled counts the cells with text, and tall those with several lines.
	filled, tall int
	// terse is set if the cells are short, and at most one has several lines.
	terse              bool
	structured, digits bool
}

func newRow(n *html.Node) row {
	r := row{node: n, cells: cellsOf(n), terse: true}
	for _, cell := range r.cells {
		e := measure(cell)
		if e.characters > 0 {
			r.filled++
		}
		if e.lines > 1 {
			r.tall++
		}
		r.structured, r.digits = r.structured || e.structured, r.digits || e.digits
		r.terse = r.terse && e.characters <= shortCell && r.tall <= 1 && !e.structured
	}
	return r
}

// table writes a table of data as a line for each row. Most tables in mail only lay out a page, and their cells are blocks.
func (w *writer) table(table *html.Node, rowNodes []*html.Node) {
	role := strings.ToLower(attribute(table, "role"))
	declared, layout := role == "table" || role == "grid", role == "presentation" || role == "none"
	rows := make([]row, len(rowNodes))
	full, terse, even, wide := 0, 0, true, false
	for i, n := range rowNodes {
		rows[i] = newRow(n)
		if rows[i].filled > 1 && !rows[i].structured {
			full++
		}
		if rows[i].filled > 1 && rows[i].terse {
			terse++
		}
		even = even && len(rows[i].cells) == len(rows[0].cells) && !rows[i].structured
		wide = wide || len(rows[i].cells) > 1
	}
	data := len(rows) > 1 && (declared && wide || terse > 0 && (full > 1 || even && !layout)) && w.cellDepth < maxCellDepth
	w.endLine(data)
	for part := range table.ChildNodes() {
		if !is(part, "thead", "tbody", "tfoot", "tr") {
			w.node(part)
		}
	}
	asLine := func(r row) bool {
		if len(r.cells) == 1 {
			return r.terse && r.tall == 0 || declared && !has(r.cells[0], "colspan")
		}
		return declared || r.terse || !layout && !r.structured
	}
	var grid [][]string
	if data {
		grid = w.grid(rows, asLine)
	}
	for i, r := range rows {
		switch {
		case data && asLine(r):
			w.rowLine(grid[i])
		case r.filled > 1 && w.cellDepth < maxCellDepth && r.terse && (!layout || r.digits || bulletSigns[w.cellText(r.cells[0])]):
			var texts []string
			for _, cell := range r.cells {
				if text := w.cellText(cell); text != "" {
					texts = append(texts, text)
				}
			}
			w.rowLine(texts)
		default:
			w.children(r.node)
		}
	}
	w.endLine(data)
}

var bulletSigns = set("• · ● ▪ ■ ◦ ‣")

func (w *writer) rowLine(texts []string) {
	if !slices.ContainsFunc(texts, func(text string) bool { return text != "" }) {
		return
	}
	text := strings.Join(strings.Fields(strings.Join(texts, " | ")), " ")
	switch {
	case len(texts) == 2 && bulletSigns[texts[0]]:
		text = bullet + strings.TrimPrefix(text, texts[0]+" |")
	case w.cellDepth > 0:
		text = strings.Join(texts, ", ")
	}
	w.endLine(false)
	w.word(text)
	w.endLine(false)
}

// cellText returns a cell's content as one line.
func (w *writer) cellText(cell *html.Node) string {
	inner := writer{cellDepth: w.cellDepth + 1, spanBytes: w.spanBytes}
	inner.node(cell)
	var text strings.Builder
	separator := ""
	for line := range strings.Lines(inner.finish()) {
		if line = strings.TrimSpace(line); line != "" {
			text.WriteString(separator + line)
			if separator = "; "; strings.ContainsAny(line[len(line)-1:], ".,;:!?") {
				separator = " "
			}
		}
	}
	return text.String()
}

// grid places the text of the cells in their columns, and leaves out the columns that only make space.
func (w *writer) grid(rows []row, asLine func(row) bool) [][]string {
	type place struct {
		text string
		// taken is set if a cell covers the place, and spanned if that cell began further left.
		taken, spanned bool
	}
	places, used, unmerged, groupEnd := make([][]place, len(rows)), map[int]bool{}, false, 0
	for y, r := range rows {
		for groupEnd < len(rows) && rows[groupEnd].node.Parent == r.node.Parent {
			groupEnd++
		}
		x := 0
		for _, cell := range r.cells {
			for x < len(places[y]) && places[y][x].taken {
				x++
			}
			text := ""
			if asLine(r) {
				text = strings.ReplaceAll(w.cellText(cell), "|", `\|`)
			}
			used[x] = used[x] || text != ""
			width, height := span(cell, "colspan", 1), min(span(cell, "rowspan", maxSpan), groupEnd-y)
			*w.spanBytes += spanBytesPerCell
			if cost := (height-1)*x + (width*height-1)*(len(" | ")+min(len(text), maxRepeatedBytes)); cost <= *w.spanBytes {
				*w.spanBytes -= cost
			} else {
				width, height, unmerged = 1, 1, true
			}
			for down := range height {
				places[y+down] = append(places[y+down], make([]place, max(x+width-len(places[y+down]), 0))...)
				for right := range width {
					places[y+down][x+right] = place{covering(text, x, right, down), true, right > 0}
				}
			}
			x += width
		}
	}
	if unmerged {
		w.rowLine([]string{noteUnmerged})
	}
	grid := make([][]string, len(rows))
	for y, inRow := range places {
		for len(inRow) > 0 && inRow[len(inRow)-1].spanned && inRow[len(inRow)-1].text == "" {
			inRow = inRow[:len(inRow)-1]
		}
		for x, p := range inRow {
			if used[x] {
				grid[y] = append(grid[y], p.text)
			}
		}
	}
	return grid
}

// span reads how many columns or rows a cell covers. Zero has a meaning of its own for each.
func span(cell *html.Node, key string, ifZero int) int {
	count, stated := number(attribute(cell, key))
	if stated && count == 0 {
		return ifZero
	}
	return min(max(count, 1), maxSpan)
}

// covering returns what stands in a place that is covered by a cell of the given column, so far to its right and below it.
// A heading or a value holds for every place. A row's label is not repeated along its row, nor is a number, which would be counted twice.
func covering(text string, column, right, down int) string {
	switch {
	case right == 0 && down == 0:
		return text
	case right > 0 && (column == 0 || len(text) > maxRepeatedBytes || !strings.ContainsFunc(text, unicode.IsLetter)):
		return ""
	case len(text) > maxRepeatedBytes:
		return "[as above]"
	default:
		return text
	}
}
