// Package manualtest reads the manual's Markdown pages, and compares the commands, flags, routes, config keys, files and
// links that they name with those that the product has. It also finds the pages' code blocks, which the tests in e2e then
// run.
package manualtest

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	table "github.com/yuin/goldmark/extension/ast"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	// Path is from the repository's root.
	Path           string
	Anchors, Links []string
	Blocks         []Block
	// Passages hold the inline code of each paragraph and each table row.
	Passages []Passage
}

// Block is a fenced block.
type Block struct {
	// Name is its page and section, as in docs/cli.md#grants. A section's later blocks end in /2, /3 and so on.
	Name, Language, Text string
}

// Passage is inline code that is read together, so that one span can lean on the one before.
type Passage struct {
	Spans []string
	IsRow bool
}

// Read returns the pages in the repository's root and under docs.
func Read(repository fs.FS) (pages []Page, err error) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := fs.Glob(repository, pattern)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			source, err := fs.ReadFile(repository, path)
			if err != nil {
				return nil, err
			}
			page := parse(path, source)
			if path == "CHANGELOG.md" {
				// It names what is gone, and naming something there does not document it.
				page.Blocks, page.Passages = nil, nil
			}
			pages = append(pages, page)
		}
	}
	return pages, nil
}

func parse(path string, source []byte) Page {
	page, section, inSection := Page{Path: path}, "", 0
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	visit(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			section, inSection = anchor(plain(node, source)), 0
			page.Anchors = append(page.Anchors, section)
			page.Passages = append(page.Passages, Passage{})
		case *ast.Paragraph, *ast.TextBlock, *table.TableHeader:
			page.Passages = append(page.Passages, Passage{})
		case *table.TableRow:
			page.Passages = append(page.Passages, Passage{IsRow: true})
		case *ast.CodeSpan:
			last := &page.Passages[len(page.Passages)-1]
			last.Spans = append(last.Spans, plain(node, source))
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.FencedCodeBlock:
			name := path + "#" + section
			if inSection++; inSection > 1 {
				name += fmt.Sprintf("/%d", inSection)
			}
			page.Blocks = append(page.Blocks, Block{name, string(node.Language(source)), string(node.Lines().Value(source))})
		}
	})
	return page
}

func visit(node ast.Node, see func(ast.Node)) {
	see(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		visit(child, see)
	}
}

func plain(node ast.Node, source []byte) string {
	var all strings.Builder
	visit(node, func(node ast.Node) {
		if part, ok := node.(*ast.Text); ok {
			all.Write(part.Value(source))
		}
	})
	return strings.ReplaceAll(all.String(), "\n", " ")
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// anchor names a heading as GitHub does.
func anchor(heading string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
}
