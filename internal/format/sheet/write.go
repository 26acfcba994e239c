package sheet

import (
	"encoding/csv"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// maxCellLength is the number of characters at which a cell of the audit's CSV is cut.
//
// maxCellLength keeps a cell within Excel's 32,767 UTF-16 units, past which it spills into a row of its own.
const maxCellLength = 16_000

// Writer writes CSV in which a spreadsheet finds only text. Nothing is written before the first row.
type Writer struct {
	out     io.Writer
	rows    *csv.Writer
	started bool
}

// NewWriter returns a Writer, which must be flushed.
func NewWriter(out io.Writer) *Writer {
	rows := csv.NewWriter(out)
	rows.UseCRLF = true
	return &Writer{out: out, rows: rows}
}

// Write adds a row.
func (w *Writer) Write(cells []string) error {
	if !w.started {
		if _, err := io.WriteString(w.out, byteOrderMark); err != nil {
			return err
		}
		w.started = true
	}
	safe := make([]string, len(cells))
	for i, cell := range cells {
		safe[i] = inert(cell)
	}
	return w.rows.Write(safe)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.rows.Flush()
	return w.rows.Error()
}

// inert spells out hidden characters, and puts an apostrophe before what could be a formula.
// Where Excel's separator is the semicolon, it starts a cell after each one, whatever the quotes say.
func inert(cell string) string {
	parts := strings.Split(display.Escaped(cell), ";")
	for i, part := range parts {
		bare := strings.TrimLeftFunc(norm.NFKC.String(part), func(r rune) bool { return unicode.IsSpace(r) || r == '"' })
		if strings.IndexAny(bare, "=+-@") == 0 {
			parts[i] = "'" + part
		}
	}
	return domain.Excerpt(strings.Join(parts, ";"), maxCellLength)
}
