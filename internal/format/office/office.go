// Package office turns Word documents, PowerPoint slides and their OpenDocument twins into plain text that keeps their
// meaning: the numbers of clauses, the rows of tables, tracked changes, comments and notes. What has no text, such as a
// picture, is named in square brackets.
//
// Each XML part is read into a small tree (node.go). A reader for each format walks it and hands formatted pieces of
// text to one writer (text.go), so that all formats use the same marks. Package archive holds the limits on unpacking.
//
// Some labels differ from what Word shows. Clauses are counted as if every tracked change were accepted. Footnotes are counted through the
// whole document, even if Word starts again on each page or in each section. Numbers that are spelt out are in English, and rarer scripts of
// numbers become digits, with a note. The fields AUTONUM and LISTNUM save no number, so they are only named. A chart's values keep no currency.
package office

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/countersign/countersign/internal/format/archive"
)

const (
	// maxNodes is the most XML elements, attributes and pieces of text in a document or a set of slides.
	//
	// maxNodes bounds memory. It counts the elements, attributes and pieces of text that are kept from all parts.
	// As many elements again may be skipped, which bounds the time.
	maxNodes = 3_000_000
	// maxTextBytes is the size of the text of a document or a set of slides, which a few bytes of XML can ask to have repeated.
	maxTextBytes = 20 << 20
)

var (
	errTooComplex = fmt.Errorf("its XML has more than %d elements and attributes; split it", maxNodes)
	errTooLong    = fmt.Errorf("it has more than %d MiB of text; split it", maxTextBytes>>20)
	errWorkbook   = errors.New("it is a spreadsheet under another name; give it the ending .xlsx or .ods")
)

// oneAtATime keeps many files at once from multiplying the memory that the largest takes.
var oneAtATime sync.Mutex

// Text returns what a document or a set of slides says. The content decides which of the formats it is.
// The error names the cause and is safe to show.
func Text(content []byte) (string, error) {
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	r := newReader()
	lines := r.read(content)
	if r.err != nil {
		return "", r.err
	}
	if len(r.remarks) > 0 {
		lines = append(append(lines, ""), r.remarks...)
	}
	if text := join(lines); text != "" {
		return text, nil
	}
	return "[The file has no text.]", nil
}

// reader holds what the formats share. It keeps the first error, after which the walk winds down and its result is
// thrown away, so the functions that walk a tree return no error of their own.
type reader struct {
	files    *archive.Package
	parts    map[string]*part
	nodeRoom int
	skipRoom int
	textRoom int
	deadline time.Time
	// remarks are said once, after the text.
	remarks []string
	err     error
}

func newReader() *reader {
	return &reader{parts: map[string]*part{}, nodeRoom: maxNodes, skipRoom: maxNodes, textRoom: maxTextBytes, deadline: time.Now().Add(archive.MaxTime)}
}

func (r *reader) read(content []byte) []string {
	if bytes.HasPrefix(bytes.TrimLeft(content, "\ufeff \t\r\n"), []byte("<")) {
		root := r.parse(archive.FlatXML(content))
		return r.openDocument(root, root)
	}
	if r.files, r.err = archive.Open(content); r.err != nil {
		return nil
	}
	for _, name := range []string{"word/document.xml", "ppt/presentation.xml", "xl/workbook.xml"} {
		r.assume(r.part(""), "officeDocument", name)
	}
	main := r.related(r.part(""), "officeDocument")
	switch {
	case main.root.is("document"):
		return r.word(main)
	case main.root.is("presentation"), r.files.Has(usualSlide(1)):
		return r.slides(main)
	case main.root.is("workbook"):
		r.fail(errWorkbook)
	case r.files.Has("content.xml"):
		return r.openDocument(r.optional("content.xml"), r.optional("styles.xml"))
	}
	r.fail(archive.ErrNotPackage)
	return nil
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// stopped reports whether the walk should end, because of an error or because its time is up.
func (r *reader) stopped() bool {
	if time.Now().After(r.deadline) {
		r.fail(archive.ErrTooSlow)
	}
	return r.err != nil
}

// spend charges for text that is about to be written, and reports whether there is room for it.
func (r *reader) spend(size int) bool {
	if r.textRoom -= size; r.textRoom < 0 {
		r.fail(errTooLong)
	}
	return r.err == nil
}

func (r *reader) remark(text string) {
	if !slices.Contains(r.remarks, text) {
		r.remarks = append(r.remarks, text)
	}
}

// leaveOut is called with text that the file does not show.
func (r *reader) leaveOut(text string) {
	if strings.TrimSpace(text) != "" {
		r.remark("[Hidden text was left out.]")
	}
}

// part is one XML file of an Office package, with its relationships by id and the first of each kind.
type part struct {
	root   *node
	byID   map[string]archive.Relationship
	byKind map[string]archive.Relationship
}

// part reads a part once. The name "" is the package itself, which has only relationships.
func (r *reader) part(name string) *part {
	if known := r.parts[name]; known != nil {
		return known
	}
	p := &part{byID: map[string]archive.Relationship{}, byKind: map[string]archive.Relationship{}}
	r.parts[name] = p
	if name != "" {
		p.root = r.required(name)
	}
	relationships, err := r.files.Relationships(name)
	r.fail(err)
	r.keep(len(relationships))
	for _, relationship := range slices.Backward(relationships) {
		p.byID[relationship.ID] = relationship
		p.byKind[relationship.Kind] = relationship
	}
	return p
}

// assume lets a part lead to another by its usual name, since simple programs write no relationships.
func (r *reader) assume(from *part, kind, name string) {
	if _, stated := from.byKind[kind]; !stated && r.files.Has(name) {
		from.byKind[kind] = archive.Relationship{Target: name}
	}
}

// related returns the first part of a kind that a part leads to, or an empty one.
func (r *reader) related(from *part, kind string) *part { return r.follow(from.byKind[kind]) }

func (r *reader) follow(to archive.Relationship) *part {
	if to.Target == "" || to.External {
		return &part{}
	}
	return r.part(to.Target)
}

// address returns where a link leads, or "" if that is inside the file.
func (p *part) address(id string) string {
	if to := p.byID[id]; to.External {
		return to.Target
	}
	return ""
}

func (r *reader) required(name string) *node {
	decoder, err := r.files.XML(name)
	if err != nil {
		r.fail(err)
		return nil
	}
	return r.parse(decoder)
}

func (r *reader) optional(name string) *node {
	if r.files == nil || !r.files.Has(name) {
		return nil
	}
	return r.required(name)
}
