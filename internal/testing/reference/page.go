// Package reference writes the pages in docs/reference from what they describe: the command tree, the OpenAPI document, the
// tools' definitions, and the comments on config fields and constants. Whatever has no description fails the test that asked
// for its page. That test is TestReference in cmd/countersign, the one package that has every command and tool.
//
// Help and comments are plain text. Paragraphs have a blank line between them, and an indented one is a table of two columns
// with two or more spaces between. Flags, variables and names in snake_case are set as code.
package reference

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

// page is a Markdown file that is being written.
type page struct {
	t    testing.TB
	text strings.Builder
}

func newPage(t testing.TB, title, source string) *page {
	p := &page{t: t}
	p.block("# %s", title)
	p.block("> `make reference` generates this page from %s. Make changes there: a test fails while the page is out of date.", source)
	return p
}

func (p *page) String() string { return strings.TrimSpace(p.text.String()) + "\n" }

// block adds Markdown as it is.
func (p *page) block(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n\n", args...) }

// need returns a description, and fails the test if it is empty.
func (p *page) need(what, description string) string {
	if strings.TrimSpace(description) == "" {
		p.t.Errorf("%s has no description, which docs/reference needs", what)
	}
	return description
}

var cellText = strings.NewReplacer("|", `\|`, "\n", " ")

// table adds nothing if there are no rows.
func (p *page) table(rows [][]string, header ...string) {
	if len(rows) == 0 {
		return
	}
	lines := []string{"| " + strings.Join(header, " | ") + " |", strings.Repeat("|---", len(header)) + "|"}
	for _, row := range rows {
		line := "|"
		for _, cell := range row {
			line += strings.TrimRight(" "+cellText.Replace(cell), " ") + " |"
		}
		lines = append(lines, line)
	}
	p.block("%s", strings.Join(lines, "\n"))
}

var columnGap = regexp.MustCompile(`\s{2,}`)

// prose adds plain text. In a table, a line with one column goes on with the row above it.
func (p *page) prose(text string) {
	for paragraph := range strings.SplitSeq(strings.Trim(text, "\n"), "\n\n") {
		if paragraph == "" {
			continue
		}
		if !unicode.IsSpace(rune(paragraph[0])) {
			p.block("%s", inline(paragraph))
			continue
		}
		var rows [][]string
		for line := range strings.Lines(paragraph) {
			if columns := columnGap.Split(strings.TrimSpace(line), 2); len(columns) == 2 {
				rows = append(rows, []string{code(strings.Split(columns[0], ", ")...), inline(columns[1])})
			} else if len(rows) > 0 {
				rows[len(rows)-1][1] += " " + inline(columns[0])
			} else {
				p.t.Errorf("the indented line %q is no row of a table", line)
			}
		}
		p.table(rows, "", "")
	}
}

var (
	// literal matches what is code already, or reads as code: a flag, a web address, a path in the API, a command, or a name with an underscore.
	literal = regexp.MustCompile("`[^`]+`" + `|\B--[a-z][a-z-]*|https?://[^\s,]*[^\s,.)]|\B/(?:v1|mcp|readyz|healthz)[\w/{}-]*|\bcountersign (?:help \w+|[a-z-]{3,})` +
		`|\b(?:\w+[./])*[A-Za-z0-9]+_\w*\*?(?:\.\w+)*`)
	markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "~", `\~`, "$", `\$`)
)

// inline turns a paragraph of plain text into Markdown.
func inline(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	var marked strings.Builder
	from := 0
	for _, at := range literal.FindAllStringIndex(text, -1) {
		marked.WriteString(markup.Replace(text[from:at[0]]) + code(strings.Trim(text[at[0]:at[1]], "`")))
		from = at[1]
	}
	return marked.String() + markup.Replace(text[from:])
}

// code sets each word as code, with commas between.
func code(words ...string) string {
	if len(words) == 0 {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

var notInAnchor = regexp.MustCompile(`[^\w -]`)

// link leads to a heading of the same page, by the anchor that GitHub gives it.
func link(label, heading string) string {
	return fmt.Sprintf("[%s](#%s)", label, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
}

// contents adds a line of links to headings.
func (p *page) contents(headings ...string) {
	links := make([]string, len(headings))
	for i, heading := range headings {
		links[i] = link(heading, heading)
	}
	p.block("%s", strings.Join(links, " · "))
}

var firstWord = regexp.MustCompile(`^[a-z]+([ ,.;:'-]|$)`)

// capital begins text with a capital, unless it begins with a name such as mail_send.
func capital(text string) string {
	if !firstWord.MatchString(text) {
		return text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
