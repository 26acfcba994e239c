// Package htmltext turns HTML into the text that a person sees, with marks for what plain text would lose:
// struck-out and raised text, the labels of lists, the cells of tables and the depth of quotations.
// Text that a browser would hide is left out, and a note says so. Where that is in doubt, the text is kept.
//
// It works in three steps: build makes a tree, a reducer applies the styles and leaves a few plain kinds of element,
// and a writer turns those into lines. Time and space grow only with the length of the source. That rules out html.Parse
// and the converters built on it: it copies unclosed elements into every later paragraph, so a few megabytes could stall it.
//
// These are the doubtful cases, through which a sender who tries can pass unseen text: a rule under @media, or with a pseudo-class or a
// sibling in its selector; mso-hide, which only Outlook obeys; a colour over a picture, or on the background of a style sheet that was not
// fetched; and a hidden element with no end tag, which would swallow the rest and so is shown after a note.
package htmltext

import (
	"strings"

	"golang.org/x/net/html"
)

const (
	noteHidden      = "[Hidden text was left out.]"
	noteMaybeHidden = "[The text that follows may be hidden from a person who reads this.]"
	noteUnstyled    = "[There are too many style rules to apply, so hidden or struck-out text may not be marked.]"
	noteUnmerged    = "[This table has too many merged cells, so a value may not stand under its heading.]"
	noteCut         = "[The rest was left out, because the HTML has too many elements.]"
)

// From returns the text of a page or a mail, with its links' addresses.
func From(source string) string {
	page := Parse(source)
	return page.Text(page.Root)
}

// Page is parsed HTML, for a caller that wants the text of only a part.
type Page struct {
	// Root has no hidden text, and no longer depends on styles, so a part of it keeps its meaning.
	Root *html.Node
	// Cut is set if the end of the source was not read.
	Cut bool

	notes []string
}

// Parse reads any source, however broken.
func Parse(source string) *Page {
	tree := build(source)
	r := reducer{tree: tree, sheet: newSheet(tree.root, len(source))}
	r.children(tree.root, pageLook(r.sheet))
	page := &Page{Root: tree.root, Cut: tree.cut}
	if r.hid || r.padding.hid {
		page.notes = append(page.notes, noteHidden)
	}
	if r.sheet.steps < 0 {
		page.notes = append(page.notes, noteUnstyled)
	}
	if tree.cut {
		page.notes = append(page.notes, noteCut)
	}
	return page
}

// Text returns the text of Root, or of a part or a copy of it, and then the notes on what the page's text lacks.
func (p *Page) Text(part *html.Node) string {
	w := writer{spanBytes: new(baseSpanBytes)}
	w.node(part)
	return strings.TrimLeft(strings.Join(append([]string{w.finish()}, p.notes...), "\n\n"), "\n")
}

func attribute(n *html.Node, name string) string {
	value, _ := lookUp(n, name)
	return value
}

func has(n *html.Node, name string) bool {
	_, found := lookUp(n, name)
	return found
}

func lookUp(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

// set returns the words of a list as a set.
func set(words string) map[string]bool {
	members := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}
