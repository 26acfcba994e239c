package sheet_test

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/sheet"
)

// FuzzRead holds that any file is refused with a cause, or is a full rectangle of its own text.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{"name,mail\nAda,a@example.org\n", "sep=;\r\nTitle\r\na;;b\r\n\"1\"\"\";;2", "\ufeffa\tb\n1\t", "a,b;c\n1,2;3", "a\n\"x"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		table, err := sheet.Read("list.csv", "", content)
		if err != nil {
			require.Equal(t, domain.CodeRefused, domain.CodeOf(err))
			require.NoError(t, domain.CheckText("the error", err.Error()))
			return
		}
		cells, _ := sheet.Cells("list.csv", "", content)
		for _, row := range table.Rows {
			require.Len(t, row, len(table.Columns))
			require.Subset(t, append(cells, ""), row)
		}
	})
}

// FuzzSaved holds that what encoding/csv writes is read back as written, or refused. It is never read as something else.
func FuzzSaved(f *testing.F) {
	f.Add("Lovelace, Ada", "a;b|c", `say "hi"`, uint8(0))
	f.Add("two\nlines", "", "1,5", uint8(5))
	f.Fuzz(func(t *testing.T, a, b, c string, style uint8) {
		if domain.CheckText("", a+" "+b+" "+c) != nil || strings.Contains(a+b+c, "\r") {
			return
		}
		a, b, c = strings.TrimSpace(a), strings.TrimSpace(b), strings.TrimSpace(c)
		rows := [][]string{{"1", a, b}, {"2", c, a}}
		var file bytes.Buffer
		writer := csv.NewWriter(&file)
		writer.Comma, writer.UseCRLF = []rune(",;\t|")[style%4], style&4 != 0
		require.NoError(t, writer.WriteAll(append([][]string{{"id", "name", "note"}}, rows...)))
		if table, err := sheet.Read("list.csv", "", file.Bytes()); err == nil {
			require.Equal(t, sheet.Table{Columns: []string{"id", "name", "note"}, Rows: rows}, table)
		} else {
			require.Regexp(t, "could separate its columns|line 2 looks like the header", err.Error())
		}
	})
}
