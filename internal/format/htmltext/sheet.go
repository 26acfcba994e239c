package htmltext

import (
	"cmp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

const (
	// baseSteps is the steps that matching a page's style rules may take, with a few more for each byte. Past that they no longer apply, with a
	// note.
	//
	// baseSteps bounds the work of matching rules to elements, which would otherwise grow with their product.
	baseSteps = 20_000_000
	// maxSelectorTokens is past the length of any real selector.
	maxSelectorTokens = 100
	// unknown is a value that hides nothing.
	unknown = "unknown"
)

// sheet holds the rules of a page's <style> elements.
type sheet struct {
	// rules are filed under the id, a class or the name that their element must have, or else under "".
	rules map[string][]rule
	count int
	// incomplete is set if the page has more styles in another file.
	incomplete bool
	// numbersLists is set if a rule draws the numbers of a list itself.
	numbersLists bool
	// steps is the work that may still be done. Below zero, rules are no longer applied.
	steps int
	// inline remembers style attributes, which a mail repeats many times.
	inline map[string][]declaration
}

type rule struct {
	selector
	declarations []declaration
	order        int
}

type selector struct {
	parts       []selectorPart
	key         string
	specificity cascadia.Specificity
	// doubtful is set if the rule may not apply where its parts match. Such a rule can show text, but never hides or strikes it.
	doubtful bool
}

// selectorPart describes one element. It is the child of the part before it, or else any descendant.
type selectorPart struct {
	cascadia.Sel
	child bool
	cost  int
}

func newSheet(root *html.Node, sourceBytes int) *sheet {
	s := &sheet{rules: map[string][]rule{}, steps: baseSteps + 2*sourceBytes, inline: map[string][]declaration{}}
	for n := range root.Descendants() {
		switch {
		case is(n, "link") && strings.EqualFold(attribute(n, "rel"), "stylesheet"):
			s.imports(attribute(n, "href"))
		case is(n, "style"):
			if media := strings.ToLower(attribute(n, "media")); mayApply(media) {
				s.read(allText(n), media != "" && media != "all" && media != "screen")
			}
		}
	}
	return s
}

func (s *sheet) imports(address string) {
	s.incomplete = s.incomplete || !strings.Contains(address, "font")
}

// mayApply reports whether a media query can hold on a wide, light screen.
func mayApply(media string) bool {
	return slices.ContainsFunc(strings.Split(media, ","), func(query string) bool {
		narrow := strings.Contains(query, "max-") && !strings.Contains(query, "min-width")
		return strings.Contains(query, "not ") || !narrow && !strings.Contains(query, "print") && !strings.Contains(query, "dark")
	})
}

func (s *sheet) read(source string, doubtful bool) {
	type block struct {
		selectors    []selector
		declarations []declaration
		skipped      bool
	}
	open := []block{{}}
	for item := range cssItems(source, false) {
		current := &open[len(open)-1]
		switch item.kind {
		case css.AtRuleGrammar:
			if item.name == "@import" {
				s.imports(joinTokens(item.tokens))
			}
		case css.BeginAtRuleGrammar:
			open = append(open, block{skipped: current.skipped || item.name == "@media" && !mayApply(strings.ToLower(joinTokens(item.tokens)))})
		case css.BeginRulesetGrammar:
			open = append(open, block{selectors: selectors(item.tokens, doubtful || len(open) > 1), skipped: current.skipped})
		case css.DeclarationGrammar:
			for _, d := range item.declarations() {
				s.numbersLists = s.numbersLists || d.property == "content" && strings.Contains(d.value, "counter")
				current.declarations = append(current.declarations, d)
			}
		case css.EndRulesetGrammar, css.EndAtRuleGrammar:
			if !current.skipped && len(current.declarations) > 0 {
				for _, selector := range current.selectors {
					s.count++
					s.rules[selector.key] = append(s.rules[selector.key], rule{selector, current.declarations, s.count})
				}
			}
			open = open[:max(len(open)-1, 1)]
		}
	}
}

// selectors reads a list of selectors, and leaves out those that do not apply to the text of a page at rest.
func selectors(tokens []css.Token, doubtful bool) []selector {
	var found []selector
	start, depth := 0, 0
	for i := 0; i <= len(tokens); i++ {
		if i < len(tokens) {
			if depth += nesting(tokens[i]); depth > 0 || tokens[i].TokenType != css.CommaToken {
				continue
			}
		}
		if s := (selector{doubtful: doubtful}); i > start && i-start <= maxSelectorTokens && s.read(tokens[start:i]) {
			found = append(found, s)
		}
		start = i + 1
	}
	return found
}

func nesting(token css.Token) int {
	switch token.TokenType {
	case css.FunctionToken, css.LeftParenthesisToken, css.LeftBracketToken:
		return 1
	case css.RightParenthesisToken, css.RightBracketToken:
		return -1
	default:
		return 0
	}
}

var notAtRest = set(": active after before first-letter first-line focus focus-visible focus-within hover visited")

// read gives cascadia one element's part at a time, because its combinators and pseudo-classes can take time without bound.
// A selector with a pseudo-class or a sibling is read without that condition, as doubtful.
func (s *selector) read(tokens []css.Token) bool {
	var part []css.Token
	child := false
	for i, depth := 0, 0; i < len(tokens); i++ {
		switch text := string(tokens[i].Data); {
		case depth == 0 && text == ":" && i+1 < len(tokens):
			if i++; notAtRest[strings.ToLower(string(tokens[i].Data))] {
				return false
			}
			for within := nesting(tokens[i]); within > 0 && i+1 < len(tokens); within += nesting(tokens[i]) {
				i++
			}
			s.doubtful = true
		case depth == 0 && (text == "+" || text == "~"):
			part, s.doubtful = nil, true
		case depth == 0 && (text == ">" || tokens[i].TokenType == css.WhitespaceToken):
			if !s.add(part, child) {
				return false
			}
			part, child = nil, text == ">"
		default:
			depth += nesting(tokens[i])
			part = append(part, tokens[i])
		}
	}
	return s.add(part, child)
}

func (s *selector) add(part []css.Token, child bool) bool {
	text := cmp.Or(joinTokens(part), "*")
	parsed, err := cascadia.Parse(text)
	if err != nil || strings.Contains(text, "#=") { // That is cascadia's own operator for regular expressions.
		return false
	}
	s.parts = append(s.parts, selectorPart{parsed, child, 1 + len(text)/16})
	s.specificity = s.specificity.Add(parsed.Specificity())
	s.key = ""
	for i, token := range part {
		switch {
		case token.TokenType == css.IdentToken && i == 0:
			s.key = strings.ToLower(string(token.Data))
		case token.TokenType == css.IdentToken && string(part[i-1].Data) == ".":
			s.key = "." + string(token.Data)
		case token.TokenType == css.HashToken:
			s.key = string(token.Data)
		}
	}
	s.key = strings.ReplaceAll(s.key, `\`, "")
	return true
}

func (s *sheet) matches(parts []selectorPart, n *html.Node) bool {
	last, before := parts[len(parts)-1], parts[:len(parts)-1]
	size := 1
	for _, a := range n.Attr {
		size += 1 + len(a.Val)/64
	}
	if s.steps -= size * last.cost; s.steps < 0 || !last.Match(n) {
		return false
	}
	if len(before) == 0 {
		return true
	}
	for above := n.Parent; above != nil && s.steps >= 0; above = above.Parent {
		if found := s.matches(before, above); found || last.child {
			return found
		}
	}
	return false
}

// matching returns the rules that apply to n, the weakest first.
func (s *sheet) matching(n *html.Node) []rule {
	if s.count == 0 {
		return nil
	}
	keys := []string{"", n.Data, "#" + attribute(n, "id")}
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		keys = append(keys, "."+class)
	}
	var found []rule
	for _, key := range keys {
		for _, r := range s.rules[key] {
			if s.steps < 0 {
				return nil
			}
			if s.matches(r.parts, n) {
				s.steps -= 4 + 2*len(r.declarations)
				found = append(found, r)
			}
		}
	}
	slices.SortFunc(found, func(a, b rule) int {
		return cmp.Or(slices.Compare(a.specificity[:], b.specificity[:]), a.order-b.order)
	})
	return found
}

// styleOf settles what the rules and an element's own style attribute say about it.
func (s *sheet) styleOf(n *html.Node) style {
	written := attribute(n, "style")
	own, known := s.inline[written]
	if !known {
		for item := range cssItems(written, true) {
			if item.kind == css.DeclarationGrammar {
				own = append(own, item.declarations()...)
			}
		}
		s.inline[written] = own
	}
	rules := s.matching(n)
	if len(rules) == 0 && len(own) == 0 {
		return nil
	}
	rules = append(rules, rule{declarations: own})
	settled := style{}
	for _, important := range []bool{false, true} {
		for _, r := range rules {
			for _, d := range r.declarations {
				switch {
				case d.important != important:
				case !r.doubtful, d.property == "display" && d.value != "none" && settled["display"] == "none":
					settled[d.property] = d.value
				case canHide[d.property]:
					settled[d.property] = unknown
				}
			}
		}
	}
	return settled
}

var canHide = set(`animation background-color background-image clip clip-path color font-size height left margin-left margin-top
	max-height max-width opacity overflow position right text-indent top transform visibility width`)
