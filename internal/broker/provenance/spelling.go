package provenance

import (
	"bytes"
	"regexp"
	"strings"
)

// quoteMargin is how many bytes either side of a value its quotation shows.
const quoteMargin = 60

// gap is what may stand between two characters: spaces, emphasis, and a line break with its quotation marks.
const gap = `(?:[\s*]|=?\r?\n[> ]*)*`

var spokenAs = map[rune]string{
	'@': `[\[({<_-]?\s*(?:@|at)\s*[\])}>_-]?`,
	'.': `[\[({<_-]?\s*(?:\.|dot)\s*[\])}>_-]?`,
}

// spelling finds a value however it is disguised. It only ever names the source of a value
// that is flagged already, so a disguise that defeats it hides no warning.
type spelling struct {
	grams   []gram
	pattern *regexp.Regexp
}

func spellingOf(value string) spelling {
	plain := fold(value)
	var parts []string
	for _, r := range string(plain.text) {
		part, spoken := spokenAs[r]
		if !spoken {
			part = regexp.QuoteMeta(string(r))
		}
		parts = append(parts, part)
	}
	// The edges make it a whole value, and not a part of a longer name.
	pattern := `(?:^|[^a-z0-9._+@-]|(?:^|[^a-z0-9])[._+-])(` + strings.Join(parts, gap) + `)(?:$|[^a-z0-9.@-]|[.-](?:$|[^a-z0-9]))`
	// With its neighbours in a text, either end may form an "at" or a "dot", which bare text drops.
	core := bytes.TrimRight(bytes.TrimLeft(plain.bare().text, "to"), "ado")
	return spelling{gramsOf(core), regexp.MustCompile(pattern)}
}

// quoteFrom returns the words around the value, if text has it.
func (s spelling) quoteFrom(text string) (quote string, found bool) {
	plain := fold(text)
	bounds := s.pattern.FindSubmatchIndex(plain.text)
	if bounds == nil || bounds[2] == bounds[3] {
		return "", false
	}
	return plain.quote(bounds[2], bounds[3], quoteMargin), true
}
