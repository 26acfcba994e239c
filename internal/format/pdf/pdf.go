// Package pdf reads what a PDF shows, and draws its pages. A PDF holds only characters and shapes at positions, so this
// package works out the rest from where they stand: table rows, raised and struck-out text, the label of a link, and the
// line to which a filled field belongs. PDFium does the parsing, in a sandbox. All errors are safe to show.
//
// Lines that are no table's rows keep the order in which the file draws them. A tick that is only drawn, as in a flattened form, is not in
// the text, and the content of an embedded file or an XFA form is not read. A signature is noted, and not verified.
package pdf

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	// maxPages is the most pages in a PDF.
	maxPages = 2000
	// maxCharacters is the most characters in a PDF.
	maxCharacters = 10_000_000
	// maxPageCharacters is the most characters on one of its pages.
	maxPageCharacters = 1_000_000
)

var errTooLong = fmt.Errorf("the PDF has more than %d pages or %d characters, or %d on one page; split it", maxPages, maxCharacters, maxPageCharacters)

// Document is what a PDF says.
type Document struct {
	// Notes are about the whole file, each in square brackets.
	Notes []string
	Pages []Page
}

// Page is a page's text, with its fields, links and comments.
type Page struct {
	Text  string
	Looks Looks
}

// Looks says how much of a page its text leaves out.
type Looks int

const (
	// Plain is a page whose text says all. With no text, it is blank.
	Plain Looks = iota
	// Illustrated is a page of text that also has a large picture or drawing.
	Illustrated
	// Scanned is a page that must be seen. It has no text, or only a stamp or a number on a picture.
	Scanned
	// Garbled is a page whose fonts do not say which letters they draw, so that its text may be nonsense.
	Garbled
	// Damaged is a page that cannot be opened.
	Damaged
)

// Read returns the text of every page.
func Read(content []byte) (Document, error) { return shared.read(content) }

func (s *sandbox) read(content []byte) (document Document, err error) {
	err = s.open(content, func(f *file) error {
		count := f.pageCount()
		if count > maxPages {
			return errTooLong
		}
		document = Document{Notes: f.notes(), Pages: make([]Page, count)}
		room := maxCharacters
		for i := range document.Pages {
			if document.Pages[i], err = f.readPage(i, &room); err != nil {
				return err
			}
			f.pageDone()
		}
		if !slices.ContainsFunc(document.Pages, func(page Page) bool { return page.Looks != Damaged }) {
			return errDamaged
		}
		return nil
	})
	return document, err
}

func (f *file) pageCount() int {
	return must(f.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: f.document})).PageCount
}

func (f *file) notes() (notes []string) {
	switch must(f.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: f.document})).FormType {
	case enums.FPDF_FORMTYPE_XFA_FULL:
		notes = append(notes, "[This is an XFA form, whose real pages and values were not read. To read them, print it to PDF in Adobe Reader.]")
	case enums.FPDF_FORMTYPE_XFA_FOREGROUND:
		notes = append(notes, "[This is an XFA form. A value that is stored only in its XFA part was not read.]")
	default:
	}
	const maxNamed = 100
	count := must(f.FPDFDoc_GetAttachmentCount(&requests.FPDFDoc_GetAttachmentCount{Document: f.document})).AttachmentCount
	for i := range min(count, maxNamed) {
		attachment := must(f.FPDFDoc_GetAttachment(&requests.FPDFDoc_GetAttachment{Document: f.document, Index: i})).Attachment
		notes = append(notes, "[Embedded file, not read: "+f.nameOf(attachment)+"]")
	}
	if count > maxNamed {
		notes = append(notes, fmt.Sprintf("[There are %d more embedded files.]", count-maxNamed))
	}
	return notes
}

func (f *file) nameOf(attachment references.FPDF_ATTACHMENT) string {
	named, err := f.FPDFAttachment_GetName(&requests.FPDFAttachment_GetName{Attachment: attachment})
	if err != nil {
		return "one with no name"
	}
	return excerpt(named.Name)
}

// page is a page that is being read.
type page struct {
	*file
	page requests.Page
	text references.FPDF_TEXTPAGE
	// room is how many more characters the file may have.
	room *int
	// upright turns the page so that most of its text runs from left to right. All boxes are turned by it.
	upright matrix
	glyphs  []glyph
	shapes  shapes
	// remarks follow the page's text.
	remarks []string
}

func (f *file) readPage(index int, room *int) (Page, error) {
	loaded, err := f.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: f.document, Index: index})
	if errors.Is(err, pdferrors.ErrPage) {
		return Page{Looks: Damaged}, nil
	}
	handle := must(loaded, err).Page
	defer func() { _, _ = f.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: handle}) }()
	p := &page{file: f, page: requests.Page{ByReference: &handle}, room: room}
	p.text = must(f.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.page})).TextPage
	defer func() { _, _ = f.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: p.text}) }()

	// The count comes first, because what is copied is outside the sandbox's limit on memory.
	count := must(f.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: p.text})).Count
	if *room -= count; *room < 0 || count > maxPageCharacters {
		return Page{}, errTooLong
	}
	p.readGlyphs(count)
	p.readShapes()
	looks := p.looks()
	p.strikeOut()
	if p.readAnnotations(); *room < 0 {
		return Page{}, errTooLong
	}
	var lines []string
	lines, f.columns = layOut(p.pieces(), p.shapes, f.columns)
	return Page{strings.Join(append(lines, p.remarks...), "\n"), looks}, nil
}

func (p *page) looks() Looks {
	// A fax's heading, a court's stamp or a signing service's line has fewer characters than stampLength.
	const stampLength, manyShapes = 300, 200
	size := must(p.GetPageSize(&requests.GetPageSize{Page: p.page}))
	pictured, drawn := p.shapes.pictureArea/(size.Width*size.Height), p.shapes.drawings > manyShapes
	switch {
	case p.isGarbled():
		return Garbled
	case len(p.glyphs) == 0 && p.shapes.count > 0, len(p.glyphs) < stampLength && (pictured > 0.4 || drawn):
		return Scanned
	case pictured > 0.05 || drawn:
		return Illustrated
	}
	return Plain
}

// Draw returns a page as a viewer shows it, with its fields and comments. Pages count from 1.
// The picture fits the size that fit returns for the page's proportions.
func Draw(content []byte, number int, fit func(image.Point) image.Point) (drawn *image.NRGBA, err error) {
	err = shared.open(content, func(f *file) error {
		if count := f.pageCount(); number < 1 || number > count {
			return fmt.Errorf("it has no page %d; its last is %d", number, count)
		}
		wanted := requests.Page{ByIndex: &requests.PageByIndex{Document: f.document, Index: number - 1}}
		// A page has no pixels of its own, so fit is shown more than it will want.
		const plenty = 10_000
		size := must(f.GetPageSize(&requests.GetPageSize{Page: wanted}))
		scale := plenty / min(size.Width, size.Height)
		pixels := fit(image.Pt(int(size.Width*scale), int(size.Height*scale)))
		rendered, _ := must(f.RenderPageInPixels(&requests.RenderPageInPixels{
			Page: wanted, Width: pixels.X, Height: pixels.Y, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT, RenderForm: true,
		})).Result.RenderedImage.(*image.RGBA)
		// The pixels are in the sandbox's memory, and in spite of their type are not multiplied by their alpha.
		drawn = &image.NRGBA{Pix: slices.Clone(rendered.Pix), Stride: rendered.Stride, Rect: rendered.Rect}
		return nil
	})
	return drawn, err
}
