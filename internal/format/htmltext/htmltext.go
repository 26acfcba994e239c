// Package htmltext turns HTML into readable text, in time and space that grow only with its length.
// It builds no tree: a parser copies unclosed elements into every later paragraph, so a few megabytes could stall it.
package htmltext

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// From returns a page's text with its links' addresses, and without its scripts and styles.
func From(source string) string {
	var w writer
	tokens, inCode := html.NewTokenizer(strings.NewReader(source)), false
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		opens := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
		switch {
		case token.DataAtom == atom.Noscript:
			tokens.NextIsNotRawText()
		case opens:
			w.open(token)
		case token.Type == html.EndTagToken:
			w.close(token.DataAtom)
		case token.Type == html.TextToken && !inCode:
			w.words(token.Data)
		}
		inCode = opens && holdsCode(token.DataAtom)
	}
	w.endLink()
	return w.text.String()
}

// writer holds back spaces and line breaks until a word follows them.
type writer struct {
	text   strings.Builder
	breaks int
	space  bool

	quotes              int
	preformatted, inRow bool
	// href belongs to the open link, whose label begins at labelStart in text.
	href       string
	labelStart int
}

func (w *writer) open(tag html.Token) {
	w.breaks = max(w.breaks, breaksAround(tag.DataAtom))
	switch tag.DataAtom {
	case atom.Br:
		w.breaks = min(w.breaks+1, 2)
	case atom.Blockquote:
		w.quotes++
	case atom.Pre:
		w.preformatted = true
	case atom.Li:
		w.words("* ")
	case atom.Img:
		w.words(" " + attribute(tag, "alt") + " ")
	case atom.Tr:
		w.inRow = false
	case atom.Td, atom.Th:
		if w.inRow {
			w.words(" | ")
		}
		w.inRow = true
	case atom.A:
		w.endLink()
		w.href, w.labelStart = attribute(tag, "href"), w.text.Len()
	}
}

func (w *writer) close(element atom.Atom) {
	w.breaks = max(w.breaks, breaksAround(element))
	switch element {
	case atom.Blockquote:
		w.quotes = max(w.quotes-1, 0)
	case atom.Pre:
		w.preformatted = false
	case atom.A:
		w.endLink()
	}
}

// endLink writes where the open link leads, unless its label says just that.
func (w *writer) endLink() {
	href := strings.TrimPrefix(strings.TrimSpace(w.href), "mailto:")
	if href != "" && href[0] != '#' && href != strings.TrimSpace(w.text.String()[w.labelStart:]) {
		w.words(" ( " + href + " )")
	}
	w.href = ""
}

func (w *writer) words(text string) {
	for _, r := range text {
		if !w.preformatted && strings.ContainsRune(" \t\r\n\f", r) {
			w.space = true
			continue
		}
		first := w.text.Len() == 0
		switch {
		case !first && w.breaks > 0:
			w.text.WriteString(strings.Repeat("\n", w.breaks))
		case !first && w.space:
			w.text.WriteByte(' ')
		}
		if w.quotes > 0 && (first || w.breaks > 0) {
			w.text.WriteString("> ")
		}
		w.text.WriteRune(r)
		w.breaks, w.space = 0, false
	}
}

// breaksAround is 2 for an element that stands as a paragraph, and 1 for one that stands as a line.
func breaksAround(element atom.Atom) int {
	switch element {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Blockquote, atom.Pre, atom.Table, atom.Hr:
		return 2
	case atom.Div, atom.Tr, atom.Caption, atom.Ul, atom.Ol, atom.Li, atom.Dt, atom.Dd, atom.Option, atom.Address, atom.Center,
		atom.Section, atom.Article, atom.Aside, atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Figcaption, atom.Summary:
		return 1
	default:
		return 0
	}
}

// holdsCode names the elements whose content is one raw token that a browser does not show.
func holdsCode(element atom.Atom) bool {
	return slices.Contains([]atom.Atom{atom.Script, atom.Style, atom.Title, atom.Iframe, atom.Noembed, atom.Noframes}, element)
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
