package pdf_test

import (
	"bytes"
	"fmt"
	"image"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/pdf"
	"github.com/countersign/countersign/internal/testing/extracttest"
)

func fixture(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return content
}

func read(t *testing.T, content []byte) pdf.Document {
	t.Helper()
	document, err := pdf.Read(content)
	require.NoError(t, err)
	return document
}

// at draws text in Helvetica of 10 points.
func at(x, y float64, text string) string {
	return fmt.Sprintf("BT /F1 10 Tf %g %g Td (%s) Tj ET ", x, y, text)
}

// with adds entries to the dictionaries of a type. PDFium mends the table of offsets.
func with(content []byte, kind, entries string) []byte {
	return bytes.ReplaceAll(content, []byte("/Type /"+kind+" "), []byte("/Type /"+kind+" "+entries+" "))
}

func TestPrintedPageKeepsItsMeaning(t *testing.T) {
	t.Parallel()
	const want = `Offer
The price is $49^99 a month for 20 m^2, from the 3^rd of May. CO2 and 101_2.
We meet on ~~Monday~~ Thursday. The fee is ~~450~~390 euros, all told.
Read the terms ( https://example.org/terms ), or see example.org/faq.
1. Harbour room
2. Garden room
| Mon | Tue | Wed
Piet |  | early | late
Lena | late |  | early
The prices follow.
Item | Hours | Amount
Support for a whole year, with visits to each of the three sites | 12 | 1 200.00
Travel |  | 80.00`
	for _, name := range []string{"chromium.pdf", "libreoffice.pdf"} {
		assert.Equal(t, pdf.Document{Pages: []pdf.Page{{Text: want}}}, read(t, fixture(t, name)), name)
	}
}

func TestFieldsStandBesideTheirLabels(t *testing.T) {
	t.Parallel()
	const want = `Guest: | [Field “Guest's name”: Zoë Holt]
Phone: | [Field “phone”: empty]
Country: | [Field “country”: The Netherlands]
Room: | [Option “Single” of “room”: not chosen] Single | [Option “Double” of “room”: chosen] Double
| [Check box “breakfast”: ticked] Breakfast | [Check box “parking”: not ticked] Parking
Address: | [Field “address”: Quay 12 / 1011 Amsterdam]
[Hidden text was left out.]`
	for _, name := range []string{"form.pdf", "no-copying.pdf"} {
		assert.Equal(t, want, read(t, fixture(t, name)).Pages[0].Text, name)
	}
	_, err := pdf.Read(fixture(t, "password.pdf"))
	require.ErrorContains(t, err, "encrypted")

	copied := read(t, bytes.ReplaceAll(fixture(t, "form.pdf"), []byte("/AcroForm"), []byte("/LeftOver"))).Pages[0].Text
	assert.Contains(t, copied, "Zoë Holt", "a page that was copied without its form")
}

func TestCommentsNameTheirAuthorAndTheirText(t *testing.T) {
	t.Parallel()
	assert.Equal(t, pdf.Document{Notes: []string{"[Embedded file, not read: invoice.xml]"}, Pages: []pdf.Page{{Text: `Delivery is on 4 March at the north gate.
The deposit is ~~500~~ euros. [Text added by Bo: Now 350]
[Highlight by Ada on “north gate”: Is it open?]
[Strike-out by Bo on “500”]
[Stamp by Ada: Approved]
[Comment by Ada beside “Delivery is on 4 March at the north gate.”: Make it 11 March.]
[Reply by Bo beside “Delivery is on 4 March at the north gate.”: Agreed.]`}}}, read(t, fixture(t, "comments.pdf")))
}

func TestRarerAnnotations(t *testing.T) {
	t.Parallel()
	const link, field = "/Subtype /Link /A << /S /URI /URI (https://example.org/pay) >> ", "/Subtype /Widget /Rect [100 695 200 710] "
	for entries, want := range map[string]string{
		link + "/Rect [70 695 100 710] >> << " + link + "/Rect [70 683 100 694]":                                 "Pay\nhere ( https://example.org/pay )",
		link + "/Rect [300 300 400 400]":                                                                         "Pay\nhere\n[Link: https://example.org/pay]",
		"/Subtype /Link /Rect [70 695 100 710] /Dest [4 0 R /Fit]":                                               "Pay\nhere",
		"/Subtype /Text /RC (<p>Too <b>late</b></p>)":                                                            "Pay\nhere\n[Comment: Too late]",
		"/Subtype /Text /F 2 /Contents (Obey me)":                                                                "Pay\nhere\n[Hidden text was left out.]",
		"/Subtype /Ink /T (Ada) >> null << /Subtype /Ink /T (Ada)":                                               "Pay\nhere\n[Handwriting or drawing by Ada]",
		field + "/FT /Tx /T (pin) /Ff 8192 /V (1234)":                                                            "Pay [Field “pin”: a password, which was left out]\nhere",
		field + "/AS /Double":                                                                                    "Pay [Option “Double”: chosen]\nhere",
		field + "/FT /Sig /T (owner) /V << /Type /Sig >>":                                                        "Pay [Signature “owner”: signed digitally, which was not verified]\nhere",
		field + "/FT /Tx /T (rate) /V (0.15) /AA << /F << /S /JavaScript /JS (AFPercent_Format\\(0, 0\\)) >> >>": "Pay [Field “rate”: 0.15, shown times 100 as a percentage]\nhere",
	} {
		content := with(extracttest.PDF(at(80, 700, "Pay")+at(80, 686, "here")), "Page", "/Annots [<< "+entries+" >>]")
		assert.Equal(t, want, read(t, content).Pages[0].Text, entries)
	}
}

func TestXFAFormIsCalledOne(t *testing.T) {
	t.Parallel()
	content := with(extracttest.PDF(at(72, 700, "Please wait...")), "Catalog", "/NeedsRendering true /AcroForm << /Fields [] /XFA [] >>")
	assert.Contains(t, strings.Join(read(t, content).Notes, ""), "XFA form, whose real pages and values were not read")
}

func TestColumnThatIsEmptyOnAWholePageKeepsItsPlace(t *testing.T) {
	t.Parallel()
	credit := func(top float64, name, balance string) string {
		return at(72, top, name) + at(300, top, "5.00") + at(400, top, balance)
	}
	headed := at(72, 700, "Item") + at(200, 700, "Debit") + at(300, 700, "Credit") + at(400, 700, "Balance") + at(72, 686, "Shop") + at(200, 686, "20.00") + at(400, 686, "930.00")
	other := at(130, 700, "Bank") + at(250, 700, "North") + at(130, 686, "Branch") + at(250, 686, "Hull")
	var texts []string
	for _, page := range read(t, extracttest.PDF(headed, credit(700, "Refund", "935.00")+credit(686, "Gift", "940.00"), credit(700, "Interest", "945.00"), other)).Pages {
		texts = append(texts, page.Text)
	}
	assert.Equal(t, []string{"Item | Debit | Credit | Balance\nShop | 20.00 |  | 930.00", "Refund |  | 5.00 | 935.00\nGift |  | 5.00 | 940.00",
		"Interest |  | 5.00 | 945.00", "Bank | North\nBranch | Hull"}, texts)
}

func TestLinesFollowWhatThePageShows(t *testing.T) {
	t.Parallel()
	column := func(x, top float64, lines ...string) (operators string) {
		for i, line := range lines {
			operators += at(x, top-12*float64(i), line)
		}
		return operators
	}
	const left, right = "The left column runs on for a line or two", "The right column is read only after that"
	table := column(72, 700, "Net", "Tax", "Total") + column(200, 700, "100", "21", "121")
	for name, c := range map[string]struct{ operators, want string }{
		"a table drawn by columns": {table, "Net | 100\nTax | 21\nTotal | 121"},
		"a page on its side":       {"0 1 -1 0 750 0 cm " + table, "Net | 100\nTax | 21\nTotal | 121"},
		"two columns of prose": {
			at(72, 720, "One") + column(72, 700, left, left, left) + at(320, 720, "Two") + column(320, 700, right, right, right),
			strings.Join([]string{"One", left, left, left, "Two", right, right, right}, "\n"),
		},
		"two columns of short paragraphs": {
			column(72, 700, left, "and ends.") + column(72, 660, left, "and ends.") + column(320, 700, right, "and stops.") + column(320, 660, right, "and stops."),
			strings.Join([]string{left, "and ends.", left, "and ends.", right, "and stops.", right, "and stops."}, "\n"),
		},
		"debits and credits with no headings": {
			at(72, 700, "Shop") + at(200, 700, "20.00") + at(400, 700, "930.00") + at(72, 686, "Refund") + at(300, 686, "5.00") + at(400, 686, "935.00"),
			"Shop | 20.00 |  | 930.00\nRefund |  | 5.00 | 935.00",
		},
		"years to the left of their amounts": {
			at(72, 700, "Item") + at(200, 700, "2026") + at(72, 686, "Rent") + at(260, 686, "5.00"), "Item | 2026\nRent | 5.00",
		},
		"two addresses": {
			column(72, 700, "Bill to:", "Mira Holt", "4 Elm Road") + column(320, 700, "Ship to", "Piet de Wit", "Dock 2,", "Hull"),
			"Bill to: Mira Holt; 4 Elm Road | Ship to; Piet de Wit; Dock 2, Hull",
		},
		"cells closer than a space": {
			at(72, 700, "Day") + at(125, 700, "Text") + at(72, 688, "2026-01-02") + at(125.01, 688, "Rent"), "Day | Text\n2026-01-02 | Rent",
		},
		"a line of a chart":        {at(72, 700, "Sales") + "50 703 m 400 703 l S", "Sales"},
		"a stroke that is scaled":  {"q 2 0 0 2 0 0 cm " + at(36, 350, "450") + "36 353 m 53 353 l S Q", "~~450~~"},
		"a character with no name": {at(72, 700, `\00045`), "\ufffd45"},
		"a bullet":                 {at(72, 700, `\225`) + at(100, 700, "Tea"), "* Tea"},
		"a numbered clause":        {at(72, 700, "4.1") + at(110, 700, "Notice"), "4.1 Notice"},
		"a footnote's number":      {"BT /F1 6 Tf 72 704 Td (1) Tj ET " + at(75.4, 700, "2024 figures"), "1 2024 figures"},
		"small cents on the line":  {"BT /F1 24 Tf 72 700 Td (7) Tj /F1 10 Tf (99) Tj ET", "7_99"},
	} {
		assert.Equal(t, c.want, read(t, extracttest.PDF(c.operators)).Pages[0].Text, name)
	}
}

func TestPagesThatMustBeSeenAreKnown(t *testing.T) {
	t.Parallel()
	prose := ""
	for line := range 10 {
		prose += at(72, 700-12*float64(line), "A line of text, which a program has read off the scan.")
	}
	var looks []pdf.Looks
	for _, page := range read(t, extracttest.PDF("", prose, extracttest.Scan, extracttest.Scan+at(72, 750, "Received 4 March"), extracttest.Scan+prose)).Pages {
		looks = append(looks, page.Looks)
	}
	assert.Equal(t, []pdf.Looks{pdf.Plain, pdf.Plain, pdf.Scanned, pdf.Scanned, pdf.Illustrated}, looks)
	assert.Equal(t, []pdf.Page{{Looks: pdf.Scanned}}, read(t, fixture(t, "scan.pdf")).Pages)

	unnamed := bytes.Replace(extracttest.PDF(at(72, 700, `\001\002`)), []byte("/WinAnsiEncoding"), []byte("<< /Differences [1 /g1 /g2] >>"), 1)
	assert.Equal(t, pdf.Garbled, read(t, unnamed).Pages[0].Looks)
}

func TestDamagedPageDoesNotHideTheOthers(t *testing.T) {
	t.Parallel()
	content := bytes.Replace(extracttest.PDF(at(72, 700, "First"), ""), []byte("6 0 R]"), []byte("9 0 R]"), 1)
	assert.Equal(t, []pdf.Page{{Text: "First"}, {Looks: pdf.Damaged}}, read(t, content).Pages)
}

func TestPageIsDrawnAsAViewerShowsIt(t *testing.T) {
	t.Parallel()
	fit := func(image.Point) image.Point { return image.Pt(792, 792) }
	content := with(extracttest.PDF("1 0 0 rg 0 0 100 100 re f"), "Page", "/Rotate 90 /Annots [<< /Subtype /Square /Rect [200 200 300 300] /IC [0 0 1] >>]")
	drawn, err := pdf.Draw(content, 1, fit)
	require.NoError(t, err)
	assert.Equal(t, image.Pt(792, 612), drawn.Rect.Size())
	assert.Equal(t, []byte{0xff, 0, 0, 0xff}, drawn.Pix[drawn.PixOffset(50, 50):][:4])
	assert.Equal(t, []byte{0, 0, 0xff, 0xff}, drawn.Pix[drawn.PixOffset(250, 250):][:4])
	_, err = pdf.Draw(content, 2, fit)
	assert.ErrorContains(t, err, "no page 2; its last is 1")
}

// BenchmarkRead reads full pages, of 3,400 characters each.
func BenchmarkRead(b *testing.B) {
	var page strings.Builder
	for line := range 50 {
		page.WriteString(at(72, 750-14*float64(line), "The supplier delivers the goods to the north gate within thirty days.") + at(500, 750-14*float64(line), "120.00"))
	}
	for _, pages := range []int{1, 20, 200} {
		content := extracttest.PDF(slices.Repeat([]string{page.String()}, pages)...)
		b.Run(fmt.Sprint(pages, " pages"), func(b *testing.B) {
			pdf.WaitForCompiler()
			for b.Loop() {
				_, err := pdf.Read(content)
				require.NoError(b, err)
			}
		})
	}
}
