// Package workbook reads Excel and OpenDocument spreadsheets as their cells show them. Read gives the sheets with only
// the cells that are filled, so a workbook costs what it holds, and not what its farthest cell spans. Text writes them
// out for a model; the package sheet makes rows for a mail merge of them.
//
// xlsx.go and ods.go read the two formats. An .ods file stores what each cell shows. An .xlsx file stores a value and a
// number format, which format.go puts together.
//
// Nothing is computed. An .xlsx file does not store its author's separators, so its numbers get a decimal point and commas between
// thousands. Conditional formats, and the headers and footers of printed pages, are not read.
package workbook

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/countersign/countersign/internal/format/archive"
)

const (
	// MaxCells is the most filled cells in a workbook. A cell that is repeated or merged counts each time.
	MaxCells = 2_000_000
	// MaxTextBytes is the size of a workbook's text.
	MaxTextBytes = 64 << 20
)

var (
	errTooManyCells = fmt.Errorf("it has more than %d cells, which is the limit; split it", MaxCells)
	errTooMuchText  = fmt.Errorf("its cells hold more than %d MiB of text, which is the limit; split it", MaxTextBytes>>20)
	errOldFormat    = errors.New("it is in the old format of Excel (.xls); save it as .xlsx")
	errOtherFormat  = errors.New("it is not an .xlsx or .ods workbook; open it and save it as .xlsx")
)

// Sheet is one sheet of a workbook.
type Sheet struct {
	Name   string
	Hidden bool
	// Rows are those that hold something, in order.
	Rows []Row
	// Notes tell of what is not in a cell, such as a text box, in whole sentences.
	Notes []string

	hiddenColumns columnSet
}

// Row is a row's filled cells, in order. Rows and columns are numbered from 1.
type Row struct {
	Number int
	// Hidden is also set for a row that a filter leaves out.
	Hidden bool
	Cells  []Cell
}

// Cell is what a cell shows, and what is attached to it.
type Cell struct {
	Column int
	Text   string
	// Link is where it leads, unless the text says that already.
	Link string
	// Comments are in square brackets, with their authors.
	Comments string
	// Merged is set if the text is that of a cell above, with which this one is merged.
	Merged bool
	// Uncomputed is set for a formula whose result the file does not hold. The text then says so.
	Uncomputed bool
	// Total is set for a formula that adds up cells above it in its column.
	Total bool
}

// Read returns a workbook's sheets. The content decides the format. An error names its cause, and is safe to show.
func Read(content []byte) (sheets []Sheet, err error) {
	defer func() {
		if recover() != nil { // A number format is the file's to choose, and a library interprets it.
			sheets, err = nil, archive.ErrDamaged
		}
	}()
	if start := content[:min(len(content), 4096)]; !bytes.HasPrefix(start, []byte("PK")) && bytes.Contains(start, []byte("<office:document")) {
		return readODS(archive.FlatXML(content))
	}
	file, err := archive.Open(content)
	switch {
	case errors.Is(err, archive.ErrOldFormat):
		return nil, errOldFormat
	case errors.Is(err, archive.ErrNotPackage):
		return nil, errOtherFormat
	case err != nil:
		return nil, err
	case file.Has("content.xml"):
		return readPackedODS(file)
	default:
		return readXLSX(file)
	}
}

// ColumnName returns a column's letters.
func ColumnName(column int) string {
	name, _ := excelize.ColumnNumberToName(column) // Read gives no column outside the grid.
	return name
}

// Columns returns the columns that hold something, in order.
func (s Sheet) Columns() []int {
	used := map[int]bool{}
	var columns []int
	for _, row := range s.Rows {
		for _, cell := range row.Cells {
			if !used[cell.Column] {
				used[cell.Column], columns = true, append(columns, cell.Column)
			}
		}
	}
	slices.Sort(columns)
	return columns
}

// Hides reports whether a column is hidden.
func (s Sheet) Hides(column int) bool { return s.hiddenColumns.has(column) }

// columnSet has a bit for each column, as far as the last that is set.
type columnSet []uint64

func (c columnSet) has(column int) bool {
	return column/64 < len(c) && c[column/64]>>(column%64)&1 == 1
}

func (c *columnSet) add(first, last int) {
	for column := max(first, 1); column <= min(last, excelize.MaxColumns); {
		for len(*c) <= column/64 {
			*c = append(*c, 0)
		}
		count := min(64-column%64, last-column+1)
		(*c)[column/64] |= (1<<count - 1) << (column % 64)
		column += count
	}
}

// area is a range of cells, with both ends.
type area struct{ top, left, bottom, right int }

// rowsIn returns the rows that an area crosses.
func (s *Sheet) rowsIn(a area) []Row {
	from, _ := slices.BinarySearchFunc(s.Rows, a.top, byNumber)
	to, _ := slices.BinarySearchFunc(s.Rows, a.bottom+1, byNumber)
	return s.Rows[from:max(from, to)]
}

// span returns where in a row's cells an area begins and ends.
func (r Row) span(a area) (from, to int) {
	from, _ = slices.BinarySearchFunc(r.Cells, a.left, byColumn)
	to, _ = slices.BinarySearchFunc(r.Cells, a.right+1, byColumn)
	return from, max(from, to)
}

func byNumber(row Row, number int) int { return cmp.Compare(row.Number, number) }

func byColumn(cell Cell, column int) int { return cmp.Compare(cell.Column, column) }

// merge makes an area one cell, whose text stands in each of its rows that holds something else. What it covers is not shown.
func (s *Sheet) merge(a area, room *budget) {
	var shown Cell
	rows := s.rowsIn(a)
	for i, row := range rows {
		from, to := row.span(a)
		var kept []Cell
		switch {
		case row.Number == a.top && from < to && row.Cells[from].Column == a.left:
			shown = row.Cells[from]
			kept = []Cell{shown}
			shown.Comments, shown.Merged = "", true
		case shown.Text != "" && len(row.Cells) > to-from:
			kept = []Cell{shown}
		}
		if rows[i].Cells = slices.Replace(row.Cells, from, to, kept...); !room.spend(1, len(shown.Text)) {
			return
		}
	}
}

// setLink leaves out an address that only repeats the text, as a spreadsheet makes of whatever looks like one.
func (c *Cell) setLink(address string) {
	bare := func(text string) string {
		text = strings.ToLower(strings.Trim(text, "~"))
		for _, scheme := range []string{"mailto:", "https://", "http://"} {
			text = strings.TrimPrefix(text, scheme)
		}
		return strings.TrimSuffix(text, "/")
	}
	if bare(address) != bare(c.Text) && !strings.HasPrefix(address, "#") {
		c.Link = address
	}
}

func uncomputed(formula string) Cell {
	if formula == "" {
		return Cell{Text: "[Formula with no stored result]", Uncomputed: true}
	}
	return Cell{Text: "[Formula with no stored result: =" + formula + "]", Uncomputed: true}
}

var (
	// sumFormula finds the first two cells that a sum names, as in SUM(D2:D9) or OpenDocument's SUM([.D4];[.D9]).
	sumFormula = regexp.MustCompile(`\b(?:SUM\(|SUBTOTAL\((?:10)?9[,;])[ \[.$]*([A-Z]+)\$?(\d+)\]?[:,;][ \[.$]*([A-Z]+)\$?\d`)
	// tableTotal is what Excel writes in the total row of a table.
	tableTotal = regexp.MustCompile(`^(of:=)?SUBTOTAL\(109[,;][^\[\]]*\[[^.\[\]][^\[\]]*\]\)$`)
)

// addsUp reports whether the formula of the cell at this place is a sum of cells above it in its column.
func addsUp(formula string, row, column int) bool {
	found := sumFormula.FindStringSubmatch(formula)
	if found == nil {
		return tableTotal.MatchString(formula)
	}
	top, _ := strconv.Atoi(found[2]) // The pattern admits only digits.
	return found[1] == ColumnName(column) && found[3] == found[1] && top < row
}

func comment(author, text string) string {
	// Excel begins a note with its author's name.
	text = strings.Join(strings.Fields(strings.TrimPrefix(text, author+":")), " ")
	if author = strings.TrimSpace(author); author == "" {
		return "[Comment: " + text + "]"
	}
	return "[Comment by " + author + ": " + text + "]"
}

const pictureNote = "A picture or a chart was left out."

// note adds a note, unless it is the one before again.
func (s *Sheet) note(text string) {
	if len(s.Notes) == 0 || s.Notes[len(s.Notes)-1] != text {
		s.Notes = append(s.Notes, text)
	}
}

func (s *Sheet) noteTextBox(text string) {
	if text = strings.Join(strings.Fields(text), " "); text != "" {
		s.note("Text box: " + text)
	}
}

// budget holds a workbook to its limits, and keeps the first reason to stop reading it.
type budget struct {
	cells, bytes int
	err          error
}

// spend reports whether there was room.
func (b *budget) spend(cells, bytes int) bool {
	if b.cells += cells; b.cells > MaxCells {
		b.fail(errTooManyCells)
	}
	if b.bytes += bytes; b.bytes > MaxTextBytes {
		b.fail(errTooMuchText)
	}
	return b.err == nil
}

func (b *budget) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}
