package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/internal/format/plaintext"
	"github.com/countersign/countersign/internal/format/workbook"
)

const (
	// maxCells is the most cells in a CSV file.
	//
	// maxCells bounds the memory that a file of tiny cells can take.
	maxCells = 2_000_000
	// sampleRecords is how many rows decide the separator.
	sampleRecords = 50
)

// record is a row that is not empty.
type record struct {
	line  int
	cells []string
	// spaced is set if it was split at commas with a space after them, as a sentence has.
	spaced bool
	// columns has the column of each cell, in a workbook.
	columns []int
}

// column names the place of a cell as its owner sees it.
func (r record) column(cell int) string {
	if r.columns == nil {
		return strconv.Itoa(cell + 1)
	}
	return workbook.ColumnName(r.columns[cell])
}

func (r record) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// statedSeparator is Excel's way to name it, on the first line.
var statedSeparator = regexp.MustCompile(`(?i)^"?sep=([^"\n])"?[,;\t ]*(?m:$)`)

var errFence = errors.New("line 1 is a code fence; remove the ``` lines")

func strayQuote(line int) error {
	return fmt.Errorf(`line %d has a quotation mark that is stray or never closed; put the whole cell in quotes, and write a " inside it as ""`, line)
}

func split(text string) ([]record, error) {
	text = plaintext.LF(text)
	if strings.HasPrefix(text, "```") {
		return nil, errFence
	}
	if stated := statedSeparator.FindStringSubmatch(text); stated != nil {
		return parse(text[len(stated[0]):], []rune(stated[1])[0], maxCells)
	}
	separator, err := separatorOf(text)
	if err != nil {
		return nil, err
	}
	return parse(text, separator, maxCells)
}

// separatorOf chooses the separator under which most of the first rows are as wide as the header.
func separatorOf(text string) (rune, error) {
	best, rival, most := ',', rune(0), 0
	for _, separator := range ",;\t|" {
		sample, _ := parse(text, separator, sampleRecords) // The rows before a fault still count.
		switch rows := agreeing(sample); {
		case rows > most:
			best, rival, most = separator, 0, rows
		case rows == most && rows > 0:
			rival = separator
		}
	}
	if rival != 0 {
		return 0, fmt.Errorf("either %q or %q could separate its columns; add a first line that says which, such as sep=%c", best, rival, rival)
	}
	return best, nil
}

func agreeing(sample []record) (rows int) {
	header := csvHeaderOf(sample)
	// In a sheet of one column, a comma in some row's text is no separator.
	if len(sample) == 0 || len(sample[header].cells) < 2 {
		return 0
	}
	for _, row := range sample[header:] {
		if len(row.cells) == len(sample[header].cells) {
			rows++
		}
	}
	return rows
}

// parse returns up to limit records. With an error, it returns those before the fault.
func parse(text string, separator rune, limit int) (records []record, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	// This admits a space before a quote, but would take a tab for one.
	reader.TrimLeadingSpace = strings.TrimSpace(string(separator)) != ""
	if strings.Count(text, string(separator))+strings.Count(text, "\n") > maxCells {
		return nil, fmt.Errorf("it has more than %d cells, which is the limit; split it", maxCells)
	}
	for len(records) < limit {
		start := reader.InputOffset()
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if malformed, is := errors.AsType[*csv.ParseError](err); is {
			return records, strayQuote(malformed.StartLine)
		}
		if err != nil {
			return records, fmt.Errorf("%q cannot separate columns", separator)
		}
		spaced := len(cells) > 1 && separator == ',' && strings.Count(text[start:reader.InputOffset()], ", ") == len(cells)-1
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			line, _ := reader.FieldPos(0)
			records = append(records, record{line: line, cells: cells, spaced: spaced})
		}
	}
	return records, nil
}
