package extract

import (
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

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
