// Package markdown turns a model's Markdown into HTML in which nothing loads or runs. HTML in the source stays text,
// and a picture becomes a link. Nothing is hidden, so there are no comments and no titles.
package markdown

import (
	"fmt"
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"github.com/countersign/countersign/domain"
)

// These bound the work that hostile Markdown can cause. A table's short rows are filled up, so its cells can far outnumber its bytes.
const (
	// maxBytes is the size of a body in Markdown.
	maxBytes = 32 << 10
	maxCells = 200_000
)

// Converter renders Markdown for one kind of reader.
type Converter struct{ goldmark.Markdown }

var (
	// Page is for an agent's words on a page. Each link is followed by its real address.
	Page = newConverter(inert{})
	// Mail is for the HTML part of a mail, where a link's words stand for its address.
	Mail = newConverter(inert{wordsLink: true}, extension.Linkify)
	// MailPreview reads the source as Mail does, and shows each real address, for an approver and for the checks.
	MailPreview = newConverter(inert{}, extension.Linkify)
)

func newConverter(links inert, extensions ...goldmark.Extender) Converter {
	// Tables align by attribute, since the pages' content security policy forbids inline styles.
	table := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	return Converter{goldmark.New(goldmark.WithExtensions(append(extensions, extension.Strikethrough, table)...),
		goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links, 1))))}
}

// HTML renders a text. One that is too large is refused with CodeTooLarge, under the name of the field.
func (c Converter) HTML(field, text string) (string, error) {
	if len(text) > maxBytes {
		return "", domain.TooLarge(field, len(text), maxBytes)
	}
	widest, lines := 0, 0
	for line := range strings.Lines(text) {
		widest, lines = max(widest, strings.Count(line, "|")), lines+1
	}
	if widest*lines > maxCells {
		return "", &domain.Error{Code: domain.CodeTooLarge, Field: field, Message: field + ": has a table that is too wide for its length"}
	}
	var page strings.Builder
	err := c.Convert([]byte(text), &page)
	return page.String(), err
}

// inert renders the nodes that could load, run or mislead.
type inert struct{ wordsLink bool }

func (i inert) RegisterFuncs(register renderer.NodeRendererFuncRegisterer) {
	register.Register(ast.KindHTMLBlock, renderHTML)
	register.Register(ast.KindRawHTML, renderHTML)
	register.Register(ast.KindLink, i.renderLink)
	register.Register(ast.KindImage, i.renderLink)
	register.Register(ast.KindAutoLink, renderAutoLink)
}

func renderHTML(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if !entering {
		return ast.WalkContinue, nil
	}
	var err error
	switch node := node.(type) {
	case *ast.RawHTML:
		_, err = w.Write(util.EscapeHTML(node.Segments.Value(source)))
	case *ast.HTMLBlock:
		text := node.Lines().Value(source)
		if node.HasClosure() {
			text = append(text, node.ClosureLine.Value(source)...)
		}
		_, err = fmt.Fprintf(w, "<pre>%s</pre>", util.EscapeHTML(text))
	}
	return ast.WalkContinue, err
}

func (i inert) renderLink(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var written []byte
	switch node := node.(type) {
	case *ast.Link:
		written = node.Destination
	case *ast.Image:
		written = node.Destination
	}
	// The source may spell an address with entities and backslashes.
	destination := string(util.URLEscape(written, true))
	var err error
	switch onWords := i.wordsLink && node.HasChildren() && (isWeb(destination) || strings.HasPrefix(destination, "mailto:")); {
	case onWords && entering:
		_, err = fmt.Fprintf(w, `<a href="%s">`, html.EscapeString(destination))
	case onWords:
		_, err = w.WriteString("</a>")
	case !entering:
		_, err = fmt.Fprintf(w, " (%s)", Address(destination))
	}
	return ast.WalkContinue, err
}

func renderAutoLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var err error
	if link, is := node.(*ast.AutoLink); is && entering {
		_, err = w.WriteString(Address(string(link.Label(source))))
	}
	return ast.WalkContinue, err
}

// Address returns HTML that shows an address, and links to it if it is a plain one on the web.
func Address(address string) string {
	shown := html.EscapeString(address)
	if !isWeb(address) {
		return shown
	}
	return `<a rel="noreferrer nofollow" href="` + shown + `">` + shown + "</a>"
}

func isWeb(text string) bool {
	address, err := url.Parse(text)
	return err == nil && (address.Scheme == "https" || address.Scheme == "http") && address.Host != "" && address.User == nil
}
