package sheet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/workbook"
)

// maxNotes bounds a table's notes, of which a sheet with a comment in each row would have thousands.
const maxNotes = 30

func readSheet(file extract.File, name string) (Table, error) {
	sheets, err := workbook.Read(file.Content)
	if err != nil {
		return Table{}, refusal(file, err)
	}
	sheet, err := choose(sheets, name)
	if err != nil {
		return Table{}, err
	}
	table, err := tabulateSheet(sheet)
	return table, refusal(file, err)
}

// workbookCells returns the text and the link of every cell, in every sheet.
func workbookCells(file extract.File) (cells []string, readable bool) {
	sheets, err := workbook.Read(file.Content)
	for _, sheet := range sheets {
		for _, row := range sheet.Rows {
			for _, cell := range row.Cells {
				cells = append(cells, clean(cell.Text), clean(cell.Link))
			}
		}
	}
	return slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), err == nil
}

// choose returns the sheet of this name or, with none, the only one that is shown and has rows.
func choose(sheets []workbook.Sheet, name string) (workbook.Sheet, error) {
	var names []string
	var filled, alike []workbook.Sheet
	for _, sheet := range sheets {
		switch {
		case name != "" && sheet.Name == name:
			return sheet, nil
		case name != "" && Fold(sheet.Name) == Fold(name):
			alike = append(alike, sheet)
		case len(sheet.Rows) == 0:
		case sheet.Hidden:
			names = append(names, quote(sheet.Name)+" (hidden)")
		default:
			names, filled = append(names, quote(sheet.Name)), append(filled, sheet)
		}
	}
	listed := domain.Excerpt(strings.Join(names, ", "), 2000)
	switch {
	case len(alike) == 1:
		return alike[0], nil
	case name != "":
		return workbook.Sheet{}, domain.Invalidf("arguments.sheet", "the workbook has no sheet %s; those with rows are %s", quote(name), listed)
	case len(filled) == 1:
		return filled[0], nil
	case len(names) == 0:
		return sheets[0], nil
	}
	return workbook.Sheet{}, domain.Invalidf("arguments.sheet", "name one of the workbook's sheets: %s", listed)
}

// tabulateSheet makes a table of the rows that a sheet shows. Its columns are those that hold something, hidden or not.
func tabulateSheet(sheet workbook.Sheet) (Table, error) {
	columns := sheet.Columns()
	if len(columns)*len(sheet.Rows) > maxCells {
		return Table{}, fmt.Errorf("its %d rows and %d columns make more than %d cells, which is the limit; split it", len(sheet.Rows), len(columns), maxCells)
	}
	var records []record
	var hidden []int
	computed := map[int]bool{}
	for _, row := range sheet.Rows {
		cells := make([]string, len(columns))
		for _, cell := range row.Cells {
			at, _ := slices.BinarySearch(columns, cell.Column)
			cells[at] = clean(cell.Text)
			if cell.Total {
				computed[row.Number] = true
			}
		}
		switch next := (record{line: row.Number, cells: cells, columns: columns}); {
		case next.filled() == 0:
		case row.Hidden:
			hidden = append(hidden, row.Number)
		default:
			records = append(records, next)
		}
	}
	if len(records) == 0 {
		return Table{}, fmt.Errorf("its sheet %s shows no rows", quote(sheet.Name))
	}
	at := titleBlock(records)
	at += headerOf(records[at:])
	header := records[at]
	// In a workbook a value under no header cannot be a cell that was split in two, so it is kept.
	for i, name := range header.cells {
		if name == "" && slices.ContainsFunc(records[at+1:], func(row record) bool { return row.cells[i] != "" }) {
			header.cells[i] = "Column " + workbook.ColumnName(columns[i])
		}
	}
	table, err := tabulate(records, at)
	if err != nil {
		return Table{}, err
	}
	table.Sheet, table.HiddenLines = clean(sheet.Name), hidden
	table.setTotalsApart(computed)
	table.addLinks(sheet, header)
	table.addNotes(sheet, header)
	return table, nil
}

func clean(text string) string { return domain.CleanText(strings.ReplaceAll(text, "\x00", "")) }

// addLinks gives the addresses of a column's links in a column of their own, so that its cells stay as they are shown.
func (t *Table) addLinks(sheet workbook.Sheet, header record) {
	added := map[int]int{}
	for _, row := range sheet.Rows {
		at, isRow := slices.BinarySearch(t.Lines, row.Number)
		for _, cell := range row.Cells {
			if !isRow || cell.Link == "" {
				continue
			}
			if added[cell.Column] == 0 {
				added[cell.Column] = len(t.Columns)
				t.Columns = append(t.Columns, header.over(cell.Column)+" (link)")
				t.Notes = append(t.Notes, fmt.Sprintf("Some cells are links that lead elsewhere than they say. The column %s has where.", quote(t.Columns[len(t.Columns)-1])))
				for i := range t.Rows {
					t.Rows[i] = append(t.Rows[i], "")
				}
			}
			t.Rows[at][added[cell.Column]] = clean(cell.Link)
		}
	}
}

// over returns the header of one of a workbook's columns.
func (r record) over(column int) string {
	at, _ := slices.BinarySearch(r.columns, column)
	return strings.Join(strings.Fields(r.cells[at]), " ")
}

func (t *Table) addNotes(sheet workbook.Sheet, header record) {
	var totals, struck, merged, uncomputed []int
	var comments []string
	for _, row := range sheet.Rows {
		for _, cell := range row.Cells {
			if row.Hidden {
				break
			}
			if strings.Contains(cell.Text, "~~") {
				struck = append(struck, row.Number)
			}
			if _, isRow := slices.BinarySearch(t.Lines, row.Number); cell.Total && isRow {
				totals = append(totals, row.Number)
			}
			if cell.Merged {
				merged = append(merged, row.Number)
			}
			if cell.Uncomputed {
				uncomputed = append(uncomputed, row.Number)
			}
			if cell.Comments != "" {
				comments = append(comments, fmt.Sprintf("%s%d has %s", workbook.ColumnName(cell.Column), row.Number, cell.Comments))
			}
		}
	}
	var notes []string
	note := func(format string, lines []int) {
		if len(lines) > 0 {
			notes = append(notes, fmt.Sprintf(format, workbook.Ranges(slices.Compact(lines))))
		}
	}
	note("These lines have a formula that adds up the cells above, and are among the rows since they have an address: %s. Leave them out of a sum.", totals)
	note("These lines are hidden or filtered out, and are not among the rows: %s.", t.HiddenLines)
	note("These lines have a formula with no stored result: %s. Open the workbook and save it again.", uncomputed)
	note("These lines have text that is struck out, as in ~~old~~: %s.", struck)
	note("These lines repeat the value of a merged cell above them: %s.", merged)
	for _, column := range header.columns {
		if sheet.Hides(column) && header.over(column) != "" {
			notes = append(notes, fmt.Sprintf("The column %s is hidden in the workbook.", quote(header.over(column))))
		}
	}
	t.Notes = slices.Concat(notes, t.Notes, sheet.Notes, comments)
	if more := len(t.Notes) - maxNotes; more > 0 {
		t.Notes = append(t.Notes[:maxNotes:maxNotes], fmt.Sprintf("There are %d more notes. Read the workbook as text for its comments.", more))
	}
	for i, note := range t.Notes {
		t.Notes[i] = domain.Excerpt(clean(note), 500)
	}
}
