package extract

import (
	"errors"
	"slices"
	"strings"

	"github.com/inbucket/html2text"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func readHTML(mediaType string, content []byte) (string, error) {
	source, err := readPlain(mediaType, content)
	if err != nil {
		return "", err
	}
	page, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return "", errors.New("its HTML is nested too deeply; save it as PDF or text")
	}
	separateCells(page)
	return html2text.FromHTMLNode(page)
}

// separateCells gives each table row a line, and bars between its cells. The converter would run them
// together, and its own table drawing pads every cell to the widest.
func separateCells(page *html.Node) {
	for _, row := range slices.Collect(page.Descendants()) {
		if row.DataAtom != atom.Tr {
			continue
		}
		cells := slices.DeleteFunc(slices.Collect(row.ChildNodes()), func(n *html.Node) bool { return n.Type != html.ElementNode })
		for i, cell := range cells {
			if i > 0 {
				row.InsertBefore(&html.Node{Type: html.TextNode, Data: "|"}, cell)
			}
		}
		row.AppendChild(&html.Node{Type: html.ElementNode, DataAtom: atom.Br, Data: "br"})
	}
}
