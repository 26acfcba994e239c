// Package manualtest reads the manual's Markdown pages, and compares the commands, flags, routes, config keys, files and
// links that they name with those that the product has. It also finds the pages' code blocks, which the tests in e2e then
// run.
package manualtest

import (
	"bytes"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	// Path is from the repository's root.
	Path           string
	Anchors, Links []string
	Blocks         []Block
	// Spans are its pieces of inline code.
	Spans []string
	// Words are counted as wc -w counts them.
	Words int
}

// Block is a fenced block.
type Block struct {
	// Name is its page and section, as in docs/guides/grants.md#conditions. A section's later blocks end in /2, /3 and so on.
	Name, Language, Text string
}

// Generated reports whether the page is written by a program, whose own test keeps it current.
func (p Page) Generated() bool { return strings.HasPrefix(p.Path, "docs/reference/") }

// Read returns the pages in the repository's root and under docs.
func Read(repository fs.FS) (pages []Page, err error) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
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
			// The changelog names what is gone, so only its links are checked.
			if path == "CHANGELOG.md" || page.Generated() {
				page.Blocks, page.Spans = nil, nil
			}
			pages = append(pages, page)
		}
	}
	return pages, nil
}

var picture = regexp.MustCompile(`<img src="([^"]+)"`)

func parse(path string, source []byte) Page {
	page, section, inSection := Page{Path: path, Words: len(bytes.Fields(source))}, "", 0
	for _, match := range picture.FindAllSubmatch(source, -1) {
		page.Links = append(page.Links, string(match[1]))
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	visit(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			section, inSection = anchor(plain(node, source)), 0
			page.Anchors = append(page.Anchors, section)
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, plain(node, source))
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
