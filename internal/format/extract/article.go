package extract

import (
	"net/url"
	"strings"

	"codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"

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
