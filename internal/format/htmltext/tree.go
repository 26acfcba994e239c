package htmltext

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const (
	// maxNodes is the most tags and pieces of text in HTML, which bounds its memory. The rest is left out, with a note.
	maxNodes = 2_000_000
	// maxDepth is how deep HTML may be nested. Deeper elements become neighbours, as in a browser.
	maxDepth = 512
	// maxMisnesting is how many open elements an inline end tag may reach across.
	maxMisnesting = 8
	// maxAttributes is the most attributes that are read of one HTML tag. No real tag has as many.
	maxAttributes = 200
)

var (
	blocks = set(`address article aside blockquote body caption center dd details dialog dir div dl dt fieldset figcaption figure footer form
		h1 h2 h3 h4 h5 h6 header hgroup hr html legend li main menu nav ol p pre section summary table tbody td tfoot th thead tr ul xmp`)
	headings    = set("h1 h2 h3 h4 h5 h6")
	voids       = set("area base br col embed hr img input link meta param source track wbr")
	rawText     = set("iframe noembed noframes script style textarea title xmp")
	tableFrame  = set("table tbody tfoot thead tr")
	tableParts  = set("caption tbody td tfoot th thead tr")
	optionalEnd = set("caption dd dt li option p rp rt tbody td tfoot th thead tr")
)

// tree builds elements from tokens by the main rules of a browser, in constant time for each token.
type tree struct {
	root *html.Node
	cut  bool
	// runaway has the elements that lack their end tag and may have swallowed text that was not meant for them.
	runaway map[*html.Node]bool

	nodes int
	stack []openElement
	// places has, for each name, where elements of that name are in stack.
	places map[string][]int
	// strikeOn is set while an <s> that another tag has ended still waits for its own end tag.
	strikeOn bool
}

type openElement struct {
	*html.Node
	holdsBlock bool
}

func build(source string) *tree {
	t := &tree{root: &html.Node{Type: html.DocumentNode}, runaway: map[*html.Node]bool{}, places: map[string][]int{}}
	t.stack = []openElement{{Node: t.root}}
	t.push(element("html"))
	t.push(element("body"))
	// A comment that never ends is read as one tag.
	last := max(strings.LastIndex(source, "-->"), 0)
	source = source[:last] + strings.ReplaceAll(source[last:], "<!--", "<!")
	ends, lower := map[string]bool{}, strings.ToLower(source)
	for name := range rawText {
		ends[name] = strings.Contains(lower, "</"+name)
	}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		if t.cut = t.nodes >= maxNodes; t.cut {
			break
		}
		written := len(tokens.Raw())
		source = source[written:]
		token := tokens.Token()
		raw := token.Type == html.StartTagToken && ends[token.Data]
		switch token.Type {
		case html.TextToken:
			t.text(token.Data)
		case html.EndTagToken:
			t.end(token.Data)
		case html.StartTagToken, html.SelfClosingTagToken:
			t.start(token, raw)
		}
		if !raw {
			tokens.NextIsNotRawText()
		}
		if written > maxAttributes && (len(token.Attr) > maxAttributes || token.Type == html.EndTagToken) {
			// A tokenizer pays for its largest tag again at every later one.
			within := ""
			if raw {
				within = token.Data
			}
			tokens = html.NewTokenizerFragment(strings.NewReader(source), within)
		}
	}
	for _, open := range t.stack[bodyPlace+1:] {
		t.runaway[open.Node] = open.holdsBlock || !optionalEnd[open.Data]
	}
	return t
}

// bodyPlace is where the body is in the stack, above the document and <html>.
const bodyPlace = 2

func element(name string) *html.Node {
	return &html.Node{Type: html.ElementNode, Data: name, DataAtom: atom.Lookup([]byte(name))}
}

func textNode(text string) *html.Node {
	return &html.Node{Type: html.TextNode, Data: text}
}

func (t *tree) top() *html.Node { return t.stack[len(t.stack)-1].Node }

// nearest returns the place of the innermost open element with one of the names, or 0.
func (t *tree) nearest(names ...string) int {
	place := 0
	for _, name := range names {
		if places := t.places[name]; len(places) > 0 {
			place = max(place, places[len(places)-1])
		}
	}
	return place
}

func (t *tree) text(text string) {
	blank := strings.Trim(text, collapsible) == ""
	if blank && (tableFrame[t.top().Data] || is(t.top(), "msup", "msub", "mfrac")) {
		return
	}
	if t.strikeOn && !blank && !rawText[t.top().Data] {
		t.strikeOn = false
		t.push(element("s"))
	}
	t.add(textNode(text))
}

func (t *tree) start(tag html.Token, raw bool) {
	name := tag.Data
	n := &html.Node{Type: html.ElementNode, Data: name, DataAtom: tag.DataAtom, Attr: tag.Attr[:min(len(tag.Attr), maxAttributes)]}
	switch name {
	case "html", "body":
		page := t.stack[t.nearest(name)].Node
		for _, key := range []string{"id", "class", "style", "text", "bgcolor", "background"} {
			if has(n, key) && !has(page, key) {
				page.Attr = append(page.Attr, html.Attribute{Key: key, Val: attribute(n, key)})
			}
		}
		return
	case "head", "colgroup":
		return
	}
	// A browser ignores a part of a table that is in none. Here it still keeps words and rows apart.
	if tableParts[name] && t.nearest("table") == 0 {
		t.text(" ")
		if name == "tr" {
			t.add(element("br"))
		}
		return
	}
	t.makeRoomFor(name)
	selfClosed := tag.Type == html.SelfClosingTagToken && (tag.DataAtom == 0 || t.nearest("svg", "math") > 0 || name == "svg")
	if voids[name] || selfClosed || rawText[name] && !raw {
		t.add(n)
	} else {
		t.push(n)
	}
}

// makeRoomFor ends the elements that a start tag ends, and starts those that it implies.
func (t *tree) makeRoomFor(name string) {
	cell := t.nearest("table", "td", "th", "caption")
	endAbove := func(limit int, names ...string) {
		if place := t.nearest(names...); place > limit {
			t.closeFrom(place)
		}
	}
	switch name {
	case "td", "th":
		t.enter("tr", "tr")
	case "tr":
		t.enter("tbody", "tbody", "thead", "tfoot")
	case "tbody", "thead", "tfoot", "caption":
		t.enter("table", "table")
	case "table":
		endAbove(t.nearest("td", "th", "caption"), "table")
	case "li":
		endAbove(max(cell, t.nearest("ol", "ul", "menu", "blockquote")), "li")
	case "dt", "dd":
		endAbove(max(cell, t.nearest("dl")), "dt", "dd")
	case "option", "optgroup":
		endAbove(cell, "option")
	case "rt", "rp":
		endAbove(t.nearest("ruby"), "rt", "rp")
	case "a":
		t.end("a")
	}
	if blocks[name] && !tableParts[name] {
		endAbove(max(cell, t.nearest("button")), "p")
	}
	if headings[name] && headings[t.top().Data] {
		t.closeFrom(len(t.stack) - 1)
	}
}

// enter returns to the nearest of the named parts of the innermost table. If there is none, it starts the implied one.
func (t *tree) enter(implied string, names ...string) {
	if place := t.nearest(names...); place > 0 && place >= t.nearest("table") {
		t.closeFrom(place + 1)
		return
	}
	t.makeRoomFor(implied)
	t.push(element(implied))
}

func (t *tree) end(name string) {
	place, limit := t.nearest(name), t.nearest("table", "td", "th", "caption")
	switch {
	case name == "br":
		t.add(element("br"))
	case name == "s" || name == "strike":
		t.strikeOn = false
	case headings[name]:
		place = t.nearest("h1", "h2", "h3", "h4", "h5", "h6")
	case name == "table" || tableParts[name]:
		limit = t.nearest("table")
	case name == "li":
		limit = max(limit, t.nearest("ol", "ul"))
	}
	if place <= bodyPlace || place < limit {
		if name == "p" {
			t.add(element("p"))
		}
		return
	}
	ended, above := t.stack[place].Node, t.stack[place+1:]
	var crossed []openElement
	if !blocks[name] && len(t.stack) < maxDepth {
		if len(above) > maxMisnesting {
			return
		}
		crossed = slices.DeleteFunc(slices.Clone(above), func(open openElement) bool { return !blocks[open.Data] })
	}
	t.closeFrom(place + 1)
	t.pop()
	// In <s><p>a</s>b</p>, the paragraph goes on, and only what it has so far is struck out.
	for _, block := range crossed {
		inline := &html.Node{Type: html.ElementNode, Data: ended.Data, DataAtom: ended.DataAtom, Attr: slices.Clone(ended.Attr)}
		t.nodes++
		moveChildren(block.Node, inline)
		block.AppendChild(inline)
		block.Parent.RemoveChild(block.Node)
		delete(t.runaway, block.Node)
		t.push(block.Node)
	}
}

// closeFrom ends the elements from a place upwards, which have had no end tag.
func (t *tree) closeFrom(place int) {
	for len(t.stack) > place {
		open := t.pop()
		if open.holdsBlock && !optionalEnd[open.Data] {
			t.runaway[open.Node] = true
		}
		t.strikeOn = t.strikeOn || is(open.Node, "s", "strike")
	}
}

func (t *tree) push(n *html.Node) {
	t.add(n)
	t.strikeOn = t.strikeOn && !tableParts[n.Data]
	t.places[n.Data] = append(t.places[n.Data], len(t.stack))
	t.stack = append(t.stack, openElement{Node: n})
}

func (t *tree) pop() openElement {
	open := t.stack[len(t.stack)-1]
	t.stack = t.stack[:len(t.stack)-1]
	t.places[open.Data] = t.places[open.Data][:len(t.places[open.Data])-1]
	t.strikeOn = t.strikeOn && !tableParts[open.Data]
	parent := &t.stack[len(t.stack)-1]
	parent.holdsBlock = parent.holdsBlock || open.holdsBlock || blocks[open.Data]
	return open
}

func (t *tree) add(n *html.Node) {
	t.nodes++
	parent := t.top()
	switch {
	case len(t.stack) > maxDepth:
		deepest := t.stack[maxDepth-1].Node
		for tableFrame[deepest.Data] {
			deepest = deepest.Parent
		}
		if n.Type == html.ElementNode || parent != deepest.LastChild || tableFrame[parent.Data] {
			parent = deepest
		}
	case tableFrame[parent.Data] && (n.Type == html.TextNode || !tableParts[n.Data]):
		// What stands in a table but in no cell is shown before the table.
		table := t.stack[t.nearest("table")].Node
		table.Parent.InsertBefore(n, table)
		return
	}
	parent.AppendChild(n)
}

func moveChildren(from, to *html.Node) {
	for child := from.FirstChild; child != nil; child = from.FirstChild {
		from.RemoveChild(child)
		to.AppendChild(child)
	}
}

// is reports whether n is an element with one of the names.
func is(n *html.Node, names ...string) bool {
	return n != nil && n.Type == html.ElementNode && slices.Contains(names, n.Data)
}

// allText returns the text below n as it was written.
func allText(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return text.String()
}
