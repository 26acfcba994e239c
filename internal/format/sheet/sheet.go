// Package sheet gives a CSV file or a workbook's sheet as a header and rows, and writes CSV that is safe to open in a
// spreadsheet. A row can become a mail, so Read refuses a file whose header or cells are in doubt, and names the line to
// correct. It sets apart a row that is provably a total, and guesses at no other: the package merge reports each row that
// produced no mail.
package sheet

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
)

// pageBytes is about how much of a table one read returns.
const pageBytes = 256 << 10

// Table is a sheet's header and the rows below it. Every row has a cell for each column.
type Table struct {
	// Sheet is its name in a workbook.
	Sheet   string     `json:"sheet,omitempty"`
	Columns []string   `json:"columns"`
	Rows    [][]string `json:"rows"`
	// Lines has the line on which each row begins. In a workbook that is the row's number.
	Lines []int `json:"lines,omitempty"`
	// HiddenLines are the rows that a workbook hides, which are not among Rows.
	HiddenLines []int `json:"hidden_lines,omitempty"`
	// TotalLines are the rows that add up those above them, which are not among Rows either.
	TotalLines []int `json:"total_lines,omitempty"`
	// Notes say what the rows do not show, in whole sentences.
	Notes []string `json:"notes,omitempty"`
}

// Page is a part of a table. Offsets count rows.
type Page struct {
	Table
	NextOffset int `json:"next_offset,omitempty"`
}

// Read returns the table of a CSV file, or of a workbook's sheet. The name may be empty unless several sheets have rows.
// A file that has no table, or could be read in two ways, is CodeRefused with the cause.
func Read(file extract.File, name string) (Table, error) {
	if extract.IsWorkbook(file) {
		return readSheet(file, name)
	}
	if name != "" {
		return Table{}, domain.Invalidf("arguments.sheet", "%s is not a workbook, so leave this out", domain.CleanText(file.Name))
	}
	text, err := extract.Text(file)
	if err != nil {
		return Table{}, err
	}
	records, err := split(text)
	if err != nil {
		return Table{}, refusal(file, err)
	}
	table, err := tabulate(records, csvHeaderOf(records))
	table.setTotalsApart(nil)
	return table, refusal(file, err)
}

func refusal(file extract.File, cause error) error {
	if cause == nil {
		return nil
	}
	return domain.Errorf(domain.CodeRefused, "%s cannot be read as rows: %v", domain.CleanText(file.Name), cause)
}

// Cells returns every cell that is not empty, titles and headers too, if the file is named or labelled as a sheet.
func Cells(file extract.File) ([]string, bool) {
	if extract.IsWorkbook(file) {
		return workbookCells(file)
	}
	kind, _, _ := strings.Cut(file.MediaType, ";")
	if !slices.Contains([]string{".csv", ".tsv"}, strings.ToLower(path.Ext(strings.TrimSpace(file.Name)))) &&
		!slices.Contains([]string{"text/csv", "text/tab-separated-values"}, strings.ToLower(strings.TrimSpace(kind))) {
		return nil, false
	}
	text, err := extract.Text(file)
	if err != nil {
		return nil, false
	}
	records, err := split(text)
	var cells []string
	for _, record := range records {
		cells = append(cells, record.cells...)
	}
	return slices.DeleteFunc(cells, func(cell string) bool { return cell == "" }), err == nil
}

// Fold is the same for two spellings of one header, such as "First Name" and first_name.
func Fold(header string) string {
	return strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(norm.NFC.String(header), "_", " "))), " ")
}

// Page returns the rows from offset on, as many as fit. The first page has the notes and the lines that are left out.
func (t Table) Page(offset int) (Page, error) {
	if offset < 0 || offset > len(t.Rows) {
		return Page{}, domain.Invalidf("arguments.offset", "must be from 0 to %d, the number of rows", len(t.Rows))
	}
	end := offset
	for size := 0; end < len(t.Rows) && size < pageBytes; end++ {
		for _, cell := range t.Rows[end] {
			size += len(cell) + len(`"",`)
		}
	}
	page := Page{Table: Table{Sheet: t.Sheet, Columns: t.Columns, Rows: t.Rows[offset:end], Lines: t.Lines[offset:end]}}
	if offset == 0 {
		page.HiddenLines, page.TotalLines, page.Notes = t.HiddenLines, t.TotalLines, t.Notes
	}
	if end < len(t.Rows) {
		page.NextOffset = end
	}
	return page, nil
}
