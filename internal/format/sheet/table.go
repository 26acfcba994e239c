package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// maxTitles is how many rows may stand above a sheet's header.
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

// titleBlock counts the first rows if they are titles that headerOf would not skip: a letterhead with an address, a line such as
// "Printed on | 2 March", or the upper row of a header in two. The header below them is wider and has only words.
// It stands after an empty row, or above a row of data that it fits better than they do.
func titleBlock(records []record) int {
	isData := func(row record) bool { return row.has(anyAddress) || row.has(number) }
	widest, addressed := 0, false
	for i := range min(len(records)-2, maxTitles) {
		row, next, below := records[i], records[i+1], records[i+2]
		widest, addressed = max(widest, row.filled()), addressed || row.has(anyAddress)
		heads := isData(below) && (next.has(columnName) || below.filled() > widest && !row.has(columnName))
		if (widest > 1 || addressed) && next.filled() > widest && !isData(next) && (heads || next.line > row.line+1) {
			return i + 1 + titleBlock(records[i+1:min(len(records), maxTitles+2)]) // A letterhead may stand above further titles.
		}
		if row.filled() > 1 && !isData(row) && next.has(address) && !next.has(columnName) {
			break
		}
	}
	return 0
}

// csvHeaderOf also skips a block of titles, but only above an empty line. In a CSV file a wider row may as well have a stray separator.
func csvHeaderOf(records []record) int {
	at := titleBlock(records)
	if at > 0 && records[at].line > records[at-1].line+1 && len(records[at+1].cells) == len(records[at].cells) && !records[at].spaced {
		return at
	}
	return headerOf(records)
}

// mayBeNames reports whether rows could as well be one column of such as "Smith, John" and "Acme, Inc.".
func mayBeNames(rows []record) bool {
	return len(rows) > 1 && !slices.ContainsFunc(rows, func(row record) bool { return !row.spaced || row.has(address) || row.has(number) })
}

func (r record) has(pattern *regexp.Regexp) bool {
	return slices.ContainsFunc(r.cells, pattern.MatchString)
}

// tabulate makes a table whose header is the record at this index.
func tabulate(records []record, at int) (Table, error) {
	if len(records) == 0 {
		return Table{}, errors.New("it is empty")
	}
	header, body := records[at], records[at+1:]
	if at > 0 && len(body) == 0 && header.columns == nil {
		return Table{}, fmt.Errorf("line %d has more cells than the lines above it, and no rows below it; if it is one cell, put it in quotes", header.line)
	}
	columns, err := columnsOf(header)
	if err != nil {
		return Table{}, err
	}
	table := Table{Columns: columns, Rows: make([][]string, 0, len(body))}
	for _, title := range records[:at] {
		table.Notes = append(table.Notes, fmt.Sprintf("Line %d is taken for a title, and is no row: %s.", title.line, quote(strings.Join(strings.Fields(strings.Join(title.cells, " ")), " "))))
	}
	for _, row := range body {
		cells, err := row.under(header)
		if err != nil {
			return Table{}, err
		}
		table.Rows, table.Lines = append(table.Rows, cells), append(table.Lines, row.line)
	}
	return table, nil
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
			return nil, fmt.Errorf("line %d has the header %s in both column %s and column %s; rename one", header.line, quote(cell), header.column(first), header.column(i))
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
