package pdf

import (
	"regexp"
	"slices"
	"strings"
)

// tableLength returns how many of the first rows belong together. After a row with one cell, or a wider gap than
// before, the table goes on only if the next row lines up with it.
func tableLength(rows []row) int {
	const remembered = 20
	length, usualGap, interrupted := 1, 0.0, false
	for i := 1; len(rows[0]) > 1 && i < len(rows) && i <= length+1; i++ {
		this, above := bounds(rows[i]), bounds(rows[i-1])
		gap := this.gapY(above)
		if this.top > above.top || gap > 3*min(this.height(), above.height()) {
			break
		}
		earlier := slices.Concat(rows[max(0, length-remembered):length]...)
		isNew := func(cell piece) bool { return !slices.ContainsFunc(earlier, cell.linesUp) }
		if len(rows[i]) == 1 && (this.left < bounds(rows[0]).left+this.height() || isNew(rows[i][0])) {
			interrupted = true
			continue
		}
		if (interrupted || i > 1 && gap > usualGap+5) && slices.ContainsFunc(rows[i][1:], isNew) {
			break
		}
		length, usualGap, interrupted = i+1, gap, false
	}
	return length
}

// writeTable keeps empty cells, so that no value slips into the column to its left.
// It returns the table's columns, which are those of the page before if it goes on from there.
func writeTable(rows []row, borders shapes, before []box) (lines []string, columns []box) {
	if len(rows) == 1 && (len(rows[0]) < 3 || before == nil) {
		return []string{writeRow(rows[0], nil)}, nil
	}
	for _, r := range rows {
		r.widenTo(borders)
	}
	own := columnsOf(rows)
	switch filled, goesOn := withEmptyColumns(own, before); {
	case goesOn:
		own, columns = filled, before
	case len(rows) == 1:
		own = nil
	default:
		columns = own
	}
	for _, r := range rows {
		lines = append(lines, writeRow(r, own))
	}
	return lines, columns
}

// withEmptyColumns adds the columns of the page before that are empty on all of this one, such as the debits on a page of credits.
// It reports false unless the table is narrower, and each of its columns stands under another of those.
func withEmptyColumns(own, before []box) (filled []box, goesOn bool) {
	if len(own) >= len(before) {
		return nil, false
	}
	for _, column := range own {
		first, count := columnsUnder(before, column)
		if count == 0 || first < len(filled) {
			return nil, false
		}
		for len(filled) < first {
			filled = append(filled, box{left: column.left, right: column.left})
		}
		filled = append(filled, column)
	}
	return filled, true
}

func writeRow(r row, columns []box) string {
	var cells []string
	next := 0
	for _, cell := range r {
		first, count := columnsUnder(columns, cell.box)
		for ; next < first; next++ {
			cells = append(cells, "")
		}
		cells, next = append(cells, cell.text), max(next, first+count)
	}
	return strings.TrimSpace(strings.Join(cells, " | "))
}

// widenTo makes each cell that is alone between two borders as wide as they are apart.
func (r row) widenTo(borders shapes) {
	for i, cell := range r {
		left, right, found := borders.around(cell.box)
		if found && len(r) > 1 && (i == 0 || r[i-1].right <= left) && (i+1 == len(r) || right <= r[i+1].left) {
			r[i].left, r[i].right = left+1, right-1
		}
	}
}

// amount matches a figure with decimals or groups, or a short whole number, but not a year.
var amount = regexp.MustCompile(`\d[.,]\d|^[^\pL\d]?\d{1,3}\D?$`)

// columnsOf takes the columns from the fullest rows first, so that a cell that spans several does not join them.
func columnsOf(rows []row) (columns []box) {
	const mostColumns = 200
	for _, r := range slices.SortedStableFunc(slices.Values(rows), func(a, b row) int { return len(b) - len(a) }) {
		for _, cell := range r {
			switch first, count := columnsUnder(columns, cell.box); {
			case count == 0 && len(columns) < mostColumns:
				columns = slices.Insert(columns, first, cell.box)
			case count == 1:
				columns[first] = columns[first].union(cell.box)
			}
		}
	}
	// A heading at one side of a wide column and its values at the other do not overlap.
	has := func(rows []row, column box) bool {
		return slices.ContainsFunc(rows, func(r row) bool {
			return slices.ContainsFunc(r, func(cell piece) bool { return cell.gapX(column) < 0 })
		})
	}
	// A table that goes on from the last page has no headings, and its first amount is not one.
	headings := []row{slices.DeleteFunc(slices.Clone(rows[0]), func(cell piece) bool { return amount.MatchString(cell.text) })}
	belongTogether := func(heading, values box) bool {
		return has(headings, heading) && !has(rows[1:], heading) && !has(rows[:1], values)
	}
	for i := len(columns) - 1; i > 0; i-- {
		// Values with no heading before the first one are the rows' names.
		if belongTogether(columns[i-1], columns[i]) || i > 1 && belongTogether(columns[i], columns[i-1]) {
			columns = slices.Replace(columns, i-1, i+1, columns[i-1].union(columns[i]))
		}
	}
	return columns
}

// columnsUnder returns the columns that a cell overlaps or, with a count of zero, where it falls between them.
func columnsUnder(columns []box, cell box) (first, count int) {
	for first < len(columns) && columns[first].right <= cell.left {
		first++
	}
	for first+count < len(columns) && columns[first+count].left < cell.right {
		count++
	}
	return first, count
}
