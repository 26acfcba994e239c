package sheet_test

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/sheet"
)

func TestWrittenCellStaysText(t *testing.T) {
	t.Parallel()
	for cell, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)",
		"  =1": "'  =1", "\u00a0\u3000=1": "'\u00a0\u3000=1", "＝1": "'＝1", "＋1": "'＋1", "－1": "'－1", "＠A": "'＠A", "﹦1": "'﹦1",
		"\t=1": `\t=1`, "a\r\n=1": `a\r\n=1`, "\u200b=1": `\u200b=1`, "a\u202eb\x00\x1b\xff": `a\u202eb\x00\x1b\xff`,
		"a;=1; +2": "a;'=1;' +2", `a;"=1"`: `a;'"=1"`, `a",=1`: `a",=1`,
		"Café, 1+1=2; 東京": "Café, 1+1=2; 東京", "": "", strings.Repeat("é", 40_000): strings.Repeat("é", 16_000) + "…",
	} {
		var out strings.Builder
		rows := sheet.NewWriter(&out)
		require.NoError(t, rows.Write([]string{"a", "b"}))
		require.NoError(t, rows.Write([]string{cell, "next"}))
		require.NoError(t, rows.Flush())
		row, marked := strings.CutPrefix(out.String(), "\xef\xbb\xbfa,b\r\n")
		require.True(t, marked)
		got, err := csv.NewReader(strings.NewReader(row)).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, [][]string{{want, "next"}}, got)
	}
}
