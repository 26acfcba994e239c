package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign/countersign/domain"
)

// maxTitles is how many rows may stand above the header.
const maxTitles = 10

// columnName is a first line that heads a column of people, and is no title.
var columnName = regexp.MustCompile(`(?i)^((full |last )?names?|(e-?)?mails?( address(es)?)?|address(es)?|recipients?|to)$`)

// headerOf skips titles: rows that fill only their first cell, above one that fills more.
// In a sheet of one column, a comma in a row makes neither that row the header nor the rows above it titles.
func headerOf(records []record) int {
	named := slices.IndexFunc(records[:min(len(records), maxTitles+1)], func(row record) bool { return row.filled() > 1 || row.has(columnName) || row.has(anyAddress) })
	if named < 0 || records[named].filled() > 1 || !records[named].has(columnName) {
		named = -1
	}
	for i, row := range records[:min(len(records), maxTitles+1)] {
		switch wide := row.filled() > 1; {
		case row.has(anyAddress) && (wide || i > 0 || row.has(address) || row.has(namedAddress)):
			return max(named, 0)
		case wide && !row.has(columnName) && (named >= 0 || mayBeNames(records[i:])):
			return max(named, 0)
		case wide:
			return i
		}
	}
	return max(named, 0)
}

// mayBeNames reports whether rows could as well be one column of such as "Smith, John" and "Acme, Inc.".
func mayBeNames(rows []record) bool {
	return len(rows) > 1 && !slices.ContainsFunc(rows, func(row record) bool { return !row.spaced || row.has(address) || row.has(number) })
}

func (r record) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(r.cells, pattern.MatchString)
}

func tabulate(records []record) (Table, error) {
	if len(records) == 0 {
		return Table{}, errors.New("it is empty")
	}
	at := headerOf(records)
	header, body := records[at], records[at+1:]
	if at > 0 && len(body) == 0 {
		return Table{}, fmt.Errorf("line %d has more cells than the lines above it, and no rows below it; if it is one cell, put it in quotes", header.line)
	}
	columns, err := columnsOf(header)
	if err != nil {
		return Table{}, err
	}
	table := Table{Columns: columns, Rows: make([][]string, 0, len(body))}
	for i, row := range body {
		cells, err := row.under(header)
		if err != nil {
			return Table{}, err
		}
		table.Rows, body[i].cells = append(table.Rows, cells), cells
	}
	return table, checkStrays(columns, body)
}

var address = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.[^@\s]+$`)

var anyAddress = regexp.MustCompile(`\S@\S+\.\S`)

var number = regexp.MustCompile(`^\PL*\d\PL*$`)

var namedAddress = regexp.MustCompile(`^[^@<]*<[^@\s]+@[^@\s]+>$`)

func columnsOf(header record) (columns []string, err error) {
	seen := map[string]int{}
	for i, cell := range header.cells {
		if cell == "" {
			continue
		}
		if address.MatchString(cell) || namedAddress.MatchString(cell) {
			return nil, fmt.Errorf("line %d should name the columns, but has the address %s; add a header above it", header.line, quote(cell))
		}
		if first, repeated := seen[Fold(cell)]; repeated {
			return nil, fmt.Errorf("line %d has the header %s in both column %d and column %d; rename one", header.line, quote(cell), first+1, i+1)
		}
		seen[Fold(cell)] = i
		columns = append(columns, strings.Join(strings.Fields(cell), " "))
	}
	return columns, nil
}

// under returns the cells that have a header. The others must be empty.
func (r record) under(header record) (cells []string, err error) {
	if whole := strings.Join(r.cells, ", "); len(header.cells) == 1 && namedAddress.MatchString(whole) {
		return []string{whole}, nil // As in Smith, John <j@example.org>.
	}
	if len(r.cells) < len(header.cells) && slices.ContainsFunc(header.cells[len(r.cells):], func(name string) bool { return name != "" }) {
		return nil, fmt.Errorf("line %d has %d cells, but the header on line %d has %d; add a separator for each empty cell, or remove the line",
			r.line, len(r.cells), header.line, len(header.cells))
	}
	for i, cell := range r.cells {
		switch {
		case i < len(header.cells) && header.cells[i] != "":
			cells = append(cells, cell)
		case cell != "":
			return nil, fmt.Errorf("line %d has %s in column %d, which has no header on line %d; name the column, quote a cell that holds the separator, or remove what stands above the header",
				r.line, quote(cell), i+1, header.line)
		}
	}
	return cells, nil
}

func quote(cell string) string { return fmt.Sprintf("%q", domain.Excerpt(cell, 60)) }

var (
	total      = regexp.MustCompile(`(?i)^((grand |sub-? ?)?totals?|sum|summe|gesamt(summe)?|totaal|totale|合計|合计)\s*(:.*|\(.*\))?$`)
	mailHeader = regexp.MustCompile(`(?i)^(e-?)?mail( address)?$`)
	// figure is a number, an amount or a date in digits.
	figure    = regexp.MustCompile(`^\PL*\pN\PL*$`)
	bracketed = regexp.MustCompile(`^(\(.*\)|\[.*\])$`)
)

// checkStrays refuses a row that is part of the sheet's layout, and in a merge would become a mail.
// None is dropped, since that would lose a real row that only looks like one. The rows are all equally wide.
func checkStrays(columns []string, rows []record) error {
	for i, row := range rows {
		if slices.ContainsFunc(row.cells, hasAddress) {
			continue
		}
		var kind, fix string
		switch above, below := rows[:i], rows[i+1:]; {
		case total.MatchString(cmp.Or(row.cells...)) && (len(below) == 0 || row.filled() < len(columns)):
			kind, fix = "a total", "remove it"
		case len(columns) > 1 && slices.Equal(row.cells, columns):
			kind, fix = "the header again", "remove it"
		case i < maxTitles && isHeader(row, above, below):
			kind, fix = "the header", "remove the lines above it, or this one if it is not the header"
		case i == 0 && isUnits(row, below):
			kind, fix = "a row of units", "remove it, or put the units in the header"
		case len(below) == 0 && isFooter(row, above):
			kind, fix = "a footer or a total", "remove it, or fill another of its cells if it is data"
		default:
			continue
		}
		return fmt.Errorf("line %d looks like %s (%s), which would be counted as one more row; %s", row.line, kind, quote(cmp.Or(row.cells...)), fix)
	}
	return nil
}

func hasAddress(cell string) bool { return strings.Contains(cell, "@") }

// isHeader finds the cell over the first address, where titles are as wide as the table and one was taken for its header.
func isHeader(row record, above, below []record) bool {
	for i, cell := range row.cells {
		first := len(below) > 0 && hasAddress(below[0].cells[i]) && !slices.ContainsFunc(above, func(r record) bool { return hasAddress(r.cells[i]) })
		if first && (len(row.cells) == 1 || mailHeader.MatchString(cell)) {
			return true
		}
	}
	return false
}

// isUnits holds if each of a row's cells is empty, or has no digit and is in brackets or over a column of figures.
func isUnits(row record, below []record) bool {
	for i, cell := range row.cells {
		overFigures := len(below) > 0 && figure.MatchString(below[0].cells[i]) &&
			!slices.ContainsFunc(below, func(r record) bool { return r.cells[i] != "" && !figure.MatchString(r.cells[i]) })
		if cell != "" && (hasDigit(cell) || !overFigures && !bracketed.MatchString(cell)) {
			return false
		}
	}
	return len(row.cells) > 1
}

// isFooter holds for a lone cell that is neither a name nor a row's number, if only the last rows are so bare.
func isFooter(row record, above []record) bool {
	bare := func(r record) bool { return r.filled() == 1 }
	for len(above) > 0 && bare(above[len(above)-1]) {
		above = above[:len(above)-1]
	}
	if len(row.cells) < 3 || !bare(row) || len(above) == 0 || slices.ContainsFunc(above, bare) {
		return false
	}
	cell := cmp.Or(row.cells...)
	return !figure.MatchString(row.cells[0]) && (hasDigit(cell) || len(strings.Fields(cell)) > 3)
}

func hasDigit(cell string) bool { return strings.ContainsFunc(cell, unicode.IsDigit) }
