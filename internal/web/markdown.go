package web

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// maxMarkdownBytes bounds the work that hostile Markdown can cause. Longer text is shown as it is.
const maxMarkdownBytes = 32 << 10

// Tables align by attribute, since the content security policy forbids inline styles.
var converter = goldmark.New(
	goldmark.WithExtensions(extension.Strikethrough, extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(inert{}, 1))),
)

// markdown renders a model's text with nothing in it that loads, runs or misleads.
func markdown(text string) templ.Component {
	if len(text) > maxMarkdownBytes {
		return prose(text)
	}
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		var page strings.Builder
		if err := converter.Convert([]byte(text), &page); err != nil {
			return err
		}
		// Afterwards, since Markdown can write a hidden character as an entity.
		_, err := io.WriteString(w, spelled(page.String()))
		return err
	})
}

// inert shows HTML as text and an image as a link, and puts every link's real address in sight.
type inert struct{}

func (inert) RegisterFuncs(register renderer.NodeRendererFuncRegisterer) {
	register.Register(ast.KindHTMLBlock, renderHTML)
	register.Register(ast.KindRawHTML, renderHTML)
	register.Register(ast.KindLink, renderLink)
	register.Register(ast.KindImage, renderLink)
	register.Register(ast.KindAutoLink, renderLink)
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

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	if entering {
		return ast.WalkContinue, nil
	}
	destination, format := "", " (%s)"
	switch node := node.(type) {
	case *ast.Link:
		destination = string(node.Destination)
	case *ast.Image:
		destination = string(node.Destination)
	case *ast.AutoLink:
		destination, format = string(node.Label(source)), "%s"
	}
	shown := templ.EscapeString(destination)
	if address, err := url.Parse(destination); err == nil && (address.Scheme == "https" || address.Scheme == "http") && address.User == nil {
		shown = `<a rel="noreferrer nofollow" href="` + shown + `">` + shown + "</a>"
	}
	_, err := fmt.Fprintf(w, format, shown)
	return ast.WalkContinue, err
}
