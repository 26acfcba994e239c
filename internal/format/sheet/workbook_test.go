package sheet_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
)

func workbookFile(t *testing.T, name string) extract.File {
	t.Helper()
	content, err := os.ReadFile("../workbook/testdata/" + name)
	require.NoError(t, err)
	return extract.File{Name: name, Content: content}
}

func TestASheetGivesTheRowsThatItShowsAndNotesTheRest(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"guests.xlsx", "guests.ods"} {
		table, err := sheet.Read(workbookFile(t, name), "guests")
		require.NoError(t, err)
		assert.Equal(t, sheet.Table{
			Sheet:   "Guests",
			Columns: []string{"Name", "Email", "Table", "Fee", "Ticket", "Cost", "Ticket (link)"},
			Rows: [][]string{
				{"Zoë", "guest1@example.org", "Garden", "€1,250.50", "Open", "9", "https://tickets.example.org/1"},
				{"Bo", "guest2@example.org", "Garden", "€80.00", "Open", "9", "https://tickets.example.org/2"},
				{"~~Di~~", "~~guest4@example.org~~", "", "€80.00", "", "9", ""},
				{"Ed", "guest5@example.org", "~~Loft~~ Hall, 20 m^2", "€80.00", "At the door\nor | by post", "9", ""},
			},
			Lines:       []int{5, 6, 8, 9},
			HiddenLines: []int{7},
			TotalLines:  []int{10},
			Notes: []string{
				"These lines are hidden or filtered out, and are not among the rows: 7.",
				"These lines have text that is struck out, as in ~~old~~: 8-9.",
				"These lines repeat the value of a merged cell above them: 6.",
				`The column "Cost" is hidden in the workbook.`,
				`Line 10 adds up the rows above it, and is no row: "Total | €1,570.50 | #DIV/0!".`,
				`Line 1 is taken for a title, and is no row: "Spring dinner".`,
				`Line 2 is taken for a title, and is no row: "Printed on 2 March".`,
				`Some cells are links that lead elsewhere than they say. The column "Ticket (link)" has where.`,
				"Text box: Doors open at seven.",
				"A6 has [Comment: Comes late.]",
			},
		}, table, name)
	}
}

func TestAStruckOutAddressCannotBeMailed(t *testing.T) {
	t.Parallel()
	table, err := sheet.Read(workbookFile(t, "guests.xlsx"), "Guests")
	require.NoError(t, err)
	assert.False(t, domain.Deliverable(table.Rows[2][1]))
}

func TestOneOfSeveralSheetsMustBeNamed(t *testing.T) {
	t.Parallel()
	guests := workbookFile(t, "guests.xlsx")
	for name, want := range map[string]string{
		"":      `name one of the workbook's sheets: "Guests", "Menu", "Budget" (hidden)`,
		"Wines": `the workbook has no sheet "Wines"; those with rows are "Guests", "Menu", "Budget" (hidden)`,
		"Empty": `guests.xlsx cannot be read as rows: its sheet "Empty" shows no rows`,
	} {
		_, err := sheet.Read(guests, name)
		assert.ErrorContains(t, err, want)
	}
	hidden, err := sheet.Read(guests, "Budget")
	require.NoError(t, err)
	assert.Equal(t, [][]string{{"4000"}}, hidden.Rows)
}

func TestAColumnWithNoHeaderIsNamedByItsLetters(t *testing.T) {
	t.Parallel()
	table, err := sheet.Read(workbookFile(t, "pandas.xlsx"), "")
	require.NoError(t, err)
	assert.Equal(t, sheet.Table{Columns: []string{"Column A", "Name", "Paid", "Day"}, Rows: [][]string{{"0", "Ada", "TRUE", "2026-03-04 17:05:09"}}}, cellsOf(table))
}

func TestCellsOfAWorkbookHaveItsLinksToo(t *testing.T) {
	t.Parallel()
	cells, isSheet := sheet.Cells(workbookFile(t, "guests.ods"))
	assert.True(t, isSheet)
	assert.Subset(t, cells, []string{"guest1@example.org", "https://tickets.example.org/1", "Soup"})
}

func TestTheHeaderIsFoundBelowWideTitles(t *testing.T) {
	t.Parallel()
	for rows, want := range map[string]string{
		"Who,Contact,/Name,Email,Phone/Ada,ada@example.org,1":           "Name,Email,Phone",
		"Printed on,2 March//Name,City,Note/Ada,Paris,late":             "Name,City,Note",
		"Name,Email/Ada,ada@example.org/Bo,none,moved/Cy,c@x.org,":      "Name,Email,Column C",
		"Name,Email/Ada,none,moved/Bo,bo@example.org":                   "Name,Email,Column C",
		"Name,City/Ada,Paris,late/Bo,Rome,5":                            "Name,City,Column C",
		"Acme/sales@example.org//Item,Price/Nut,5":                      "Item,Price",
		"Acme/sales@example.org//Valid,March//Item,Unit,Price/Nut,kg,5": "Item,Unit,Price",
		"Firm,Acme/Email,sales@example.org//Item,Unit,Price/Nut,kg,5":   "Item,Unit,Price",
		"Who/ada@example.org/none,moved/cy@example.org":                 "Who,Column B",
		"Name,City/Ada,Paris,late/Bo,Rome":                              "Name,City,Column C",
	} {
		cells := strings.NewReplacer(",", "</p></table-cell><table-cell><p>", "/", "</p></table-cell></table-row><table-row><table-cell><p>").Replace(rows)
		table, err := sheet.Read(extract.File{Name: "a.fods", Content: []byte("<office:document><spreadsheet><table><table-row><table-cell><p>" +
			cells + "</p></table-cell></table-row></table></spreadsheet></office:document>")}, "")
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(table.Columns, ","), rows)
	}
}
