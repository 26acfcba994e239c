package extract

import (
	"net/url"
	"slices"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/countersign/countersign/internal/format/htmltext"
)

// Looking for the main text takes time that grows faster than a page does. Past these, the whole page is given.
const (
	// maxArticleTags is the most elements among which a page's main text is looked for. Past that, its whole text is given.
	maxArticleTags = 20_000
	// maxArticleDepth is how deep those may be nested.
	maxArticleDepth = 64
)

// Article is what a web page says.
type Article struct {
	Title string
	// Text has each link's whole address after its label.
	Text string
	// Cut is set if the end of the page, or the addresses of its last links, were left out.
	Cut bool
}

// ArticleOf returns a page's main text, without menus and the like. If none stands out, it returns all the text.
func ArticleOf(source string, address *url.URL) Article {
	page := htmltext.Parse(source)
	linksCut := resolveLinks(page.Root, address)
	article := Article{Title: titleOf(page.Root), Cut: page.Cut || linksCut}
	main := page.Root
	if room := maxArticleTags; fits(page.Root, maxArticleDepth, &room) {
		parser := readability.NewParser()
		if found, err := parser.ParseDocument(page.Root, address); err == nil && found.Node != nil && hasText(found.Node) {
			main = found.Node
		}
	}
	article.Text = page.Text(main)
	return article
}

// fits reports whether a tree is within a depth, and takes its elements from room while there is some.
func fits(node *html.Node, depth int, room *int) bool {
	for child := range node.ChildNodes() {
		if child.Type == html.ElementNode {
			*room--
		}
		if depth == 0 || *room < 0 || !fits(child, depth-1, room) {
			return false
		}
	}
	return true
}

func hasText(node *html.Node) bool {
	for n := range node.Descendants() {
		if n.Type == html.TextNode && strings.TrimSpace(n.Data) != "" && n.Parent.DataAtom != atom.Title {
			return true
		}
	}
	return false
}

func titleOf(root *html.Node) string {
	for n := range root.Descendants() {
		if n.DataAtom == atom.Title && n.FirstChild != nil {
			return strings.Join(strings.Fields(n.FirstChild.Data), " ")
		}
	}
	return ""
}

const (
	// maxLinkBytes is the size of a link's address in a page's text. A longer link keeps only its label.
	maxLinkBytes = 2000
	// maxAllLinksBytes is the size of all those addresses together, since a page grows when its links are written out.
	maxAllLinksBytes = 16 << 20
)

// resolveLinks makes the addresses of links absolute, and removes those that lead nowhere. It reports whether it ran out of room for them.
func resolveLinks(root *html.Node, base *url.URL) (cut bool) {
	room := maxAllLinksBytes
	for n := range root.Descendants() {
		i := slices.IndexFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "href" })
		if i < 0 || n.DataAtom != atom.A && n.DataAtom != atom.Base {
			continue
		}
		var link *url.URL
		if room -= len(base.Path) + len(base.RawQuery) + len(base.Host) + len(n.Attr[i].Val); room >= 0 {
			link = linkOf(n.Attr[i].Val, base)
		}
		switch {
		case link == nil:
			n.Attr = slices.Delete(n.Attr, i, i+1)
		case n.DataAtom == atom.Base:
			base = link
		default:
			n.Attr[i].Val = link.String()
		}
	}
	return room < 0
}

// linkOf is nil for a link that leads to no other page or person.
func linkOf(href string, base *url.URL) *url.URL {
	href = strings.TrimSpace(href)
	link, err := base.Parse(href)
	if err != nil || strings.HasPrefix(href, "#") || !slices.Contains([]string{"http", "https", "mailto", "tel"}, link.Scheme) || len(link.String()) > maxLinkBytes {
		return nil
	}
	return link
}
