package sheet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
)

func TestACommaInASheetOfOneColumnLosesNoRow(t *testing.T) {
	t.Parallel()
	const people = "ada@example.org\nSmith, John <j@example.org>\nDoe, Jane <d@example.org>\n"
	for _, header := range []string{"email", "Who"} {
		table, err := sheet.Read(extract.File{Name: "guests.csv", MediaType: "text/csv", Content: []byte(header + "\n" + people)}, "")
		require.NoError(t, err)
		assert.Equal(t, sheet.Table{Columns: []string{header}, Rows: [][]string{{"ada@example.org"}, {"Smith, John <j@example.org>"}, {"Doe, Jane <d@example.org>"}}}, cellsOf(table))
	}
	for text, cause := range map[string]string{
		"Guests\nAda Lovelace\nSmith, John\nDoe, Jane\n":                                        "line 3",
		"Contact\nAda <ada@example.org>\nAcme, Inc.\nBeta, Ltd.\n":                              "line 3",
		"Invitees\nAda <ada@example.org>\nSmith, John j@example.org\nDoe, Jane d@example.org\n": "line 3",
		"name\nAda\nSmith, John\nDoe, Jane\n":                                                   "line 3", "Smith, John <j@example.org>\nDoe, Jane <d@example.org>\n": "add a header",
	} {
		_, err := sheet.Read(extract.File{Name: "guests.csv", MediaType: "text/csv", Content: []byte(text)}, "")
		assert.ErrorContains(t, err, cause)
	}
}

func TestATitleIsDroppedWhateverItSays(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"Recipients\nname,email\nAda,ada@example.org", "Names\nname, email\nAda, ada@example.org", "Sales\nRegion, Total\nNorth, 5",
		"Exported by bo@example.org\nWho,Where\nAda,Paris"} {
		table, err := sheet.Read(extract.File{Name: "guests.csv", MediaType: "text/csv", Content: []byte(text)}, "")
		require.NoError(t, err, text)
		assert.Equal(t, []int{2, 1}, []int{len(table.Columns), len(table.Rows)}, text)
	}
}

func TestEveryRowBelowTheHeaderButATotalIsKeptWithItsLine(t *testing.T) {
	t.Parallel()
	table, err := read("Dues,,\n\nName,Email,Amount\n,,EUR\n\"Zoë\nMay\",zoe@example.org,5\n,,\nTotal,,5\nPrinted 2026-03-02,,\n")
	require.NoError(t, err)
	assert.Equal(t, sheet.Table{
		Columns: []string{"Name", "Email", "Amount"},
		Rows:    [][]string{{"", "", "EUR"}, {"Zoë\nMay", "zoe@example.org", "5"}, {"Printed 2026-03-02", "", ""}},
		Lines:   []int{4, 5, 9}, TotalLines: []int{8},
		Notes: []string{`Line 8 adds up the rows above it, and is no row: "Total | 5".`, `Line 1 is taken for a title, and is no row: "Dues".`},
	}, table)
}

func TestHeaderIsFoundHoweverItsAccentsAreStored(t *testing.T) {
	assert.Equal(t, sheet.Fold("pr\u00e9nom"), sheet.Fold("Pre\u0301nom"))
}
