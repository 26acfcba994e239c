package sheet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyARowThatIsCertainlyATotalIsSetApart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		rows string
		kept []int
	}{
		"a total":                       {"Ada;5\nBo;7\nTotal;12", []int{2, 3}},
		"above a footer":                {"Ada;5\nBo;7\nGrand total:;12\nPrinted in May;", []int{2, 3, 5}},
		"with no label":                 {"Ada;5\nBo;7\n;12", []int{2, 3}},
		"subtotals":                     {"Ada;5\nBo;7\nSubtotal A;12\nCy;1\nDi;2\nSubtotal B;3\nTotal;15", []int{2, 3, 5, 6}},
		"money":                         {"Ada;$1,250.50\nBo;(0.30)\nCy;-$0.10\nTotal;$1,250.10", []int{2, 3, 4}},
		"decimal commas":                {"Ada;1.250,50 €\nBo;80 €\nGesamtsumme;1.330,50 €", []int{2, 3}},
		"a firm called Total":           {"Shell;5\nBP;7\nTotal;9", []int{2, 3, 4}},
		"a sum by chance":               {"Ada;5\nBo;7\nCy;12", []int{2, 3, 4}},
		"a name that is not repeated":   {"Ada;5\n;5", []int{2, 3}},
		"a row that can get a mail":     {"Ada;5\nBo;7\ntotal@example.org;12", []int{2, 3, 4}},
		"a column in which all is zero": {"Ada;0\nTotal;0", []int{2, 3}},
	} {
		table, err := read("Name;Amount\n" + c.rows)
		require.NoError(t, err, name)
		assert.Equal(t, c.kept, table.Lines, name)
		assert.Len(t, table.Rows, len(c.kept), name)
	}
}
