package htmltext

import (
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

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
