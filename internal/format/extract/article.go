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
	maxArticleTags  = 20_000
	maxArticleDepth = 64
)

// Article is what a web page says.
type Article struct {
	Title string
	// Text has each link's whole address after its label.
	Text string
	// Cut is set if the end of the page was not read.
	Cut bool
}

// ArticleOf returns a page's main text, without menus and the like. If none stands out, it returns all the text.
func ArticleOf(source string, address *url.URL) Article {
	page := simplify(source, address)
	article := Article{Title: page.title, Cut: page.cut}
	if page.tags <= maxArticleTags {
		article.Text = mainText(page.html.String(), address)
	}
	if article.Text == "" {
		article.Text = htmltext.From(page.html.String())
	}
	return article
}

func mainText(source string, address *url.URL) string {
	document, err := html.Parse(strings.NewReader(source))
	if err != nil || deeperThan(document, maxArticleDepth) {
		return ""
	}
	parser := readability.NewParser()
	found, err := parser.ParseAndMutate(document, address)
	var main strings.Builder
	if err != nil || found.RenderHTML(&main) != nil {
		return ""
	}
	return htmltext.From(main.String())
}

func deeperThan(node *html.Node, depth int) bool {
	for child := range node.ChildNodes() {
		if depth == 0 || deeperThan(child, depth-1) {
			return true
		}
	}
	return false
}

const (
	maxLinkBytes = 2000
	// maxSimplifiedBytes is needed because a page grows when its links are written out.
	maxSimplifiedBytes = 16 << 20
)

// styling lists the elements that a parser copies into every later paragraph if they are left open.
var styling = []atom.Atom{atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small,
	atom.Strike, atom.Strong, atom.Tt, atom.U}

// simplified is a page whose links are absolute, and whose tree cannot be much larger than its count of tags.
type simplified struct {
	html  strings.Builder
	title string
	tags  int
	cut   bool
}

func simplify(source string, base *url.URL) *simplified {
	page, tokens, inTitle := new(simplified), html.NewTokenizer(strings.NewReader(source)), false
	for tokens.Next() != html.ErrorToken {
		if page.cut = page.html.Len() > maxSimplifiedBytes; page.cut {
			break
		}
		written := string(tokens.Raw())
		token := tokens.Token()
		opens := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
		switch {
		case token.Type == html.CommentToken, slices.Contains(styling, token.DataAtom):
			continue
		case token.DataAtom == atom.Noscript:
			tokens.NextIsNotRawText()
		case opens && token.DataAtom == atom.Base:
			if stated := linkOf(token, base); stated != nil {
				base = stated
			}
		case opens && token.DataAtom == atom.A:
			written = anchor(linkOf(token, base))
		case token.Type == html.TextToken && inTitle && page.title == "":
			page.title = strings.Join(strings.Fields(token.Data), " ")
		case token.Type == html.TextToken && strings.HasSuffix(written, "<"):
			// It must not join the text after a dropped tag to make a new one.
			written += " "
		}
		if opens {
			page.tags++
		}
		inTitle = opens && token.DataAtom == atom.Title
		page.html.WriteString(written)
	}
	return page
}

// linkOf is nil for a link that leads to no other page or person.
func linkOf(tag html.Token, base *url.URL) *url.URL {
	i := slices.IndexFunc(tag.Attr, func(a html.Attribute) bool { return a.Key == "href" })
	if i < 0 {
		return nil
	}
	href := strings.TrimSpace(tag.Attr[i].Val)
	link, err := base.Parse(href)
	if err != nil || strings.HasPrefix(href, "#") || !slices.Contains([]string{"http", "https", "mailto", "tel"}, link.Scheme) || len(link.String()) > maxLinkBytes {
		return nil
	}
	return link
}

func anchor(link *url.URL) string {
	if link == nil {
		return "<a>"
	}
	return `<a href="` + html.EscapeString(strings.ReplaceAll(link.String(), " ", "%20")) + `">`
}
