package provenance

import (
	"bytes"
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mtibben/confusables"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// folded is text in a plainer spelling, with the way back to the original.
type folded struct {
	original string
	text     []byte
	// from is, for each byte of text, the offset in the original of what it stands for.
	from []int
}

var escape = regexp.MustCompile(`^(?:&(?:amp;)*#?[0-9A-Za-z]{2,10};|(?:%[0-9A-Fa-f]{2}){1,12})`)

// fold undoes the disguises that a model sees through: case, entities, percent-encoding,
// accents, look-alike and full-width letters, and characters that draw nothing.
func fold(original string) folded {
	f := folded{original, make([]byte, 0, len(original)), make([]int, 0, len(original))}
	for at := 0; at < len(original); {
		characters, size := unescape(original[at:])
		for _, r := range characters {
			f.text = appendPlain(f.text, r)
		}
		for len(f.from) < len(f.text) {
			f.from = append(f.from, at)
		}
		at += size
	}
	return f
}

// unescape returns what the start of text stands for, and how many bytes that takes.
func unescape(text string) (characters string, size int) {
	if text[0] == '&' || text[0] == '%' {
		if code := escape.FindString(text); code != "" {
			if decoded, err := url.PathUnescape(code); err == nil {
				return html.UnescapeString(html.UnescapeString(decoded)), len(code)
			}
		}
	}
	_, size = utf8.DecodeRuneInString(text)
	return text[:size], size
}

// Unicode has an invisible copy of ASCII, which some models read.
const firstTag, lastTag = 0xE0000, 0xE007E

func appendPlain(text []byte, r rune) []byte {
	if firstTag < r && r <= lastTag {
		r -= firstTag
	}
	if r < utf8.RuneSelf {
		return utf8.AppendRune(text, unicode.ToLower(r))
	}
	for _, part := range strings.ToLower(norm.NFKD.String(string(r))) {
		switch {
		case part < utf8.RuneSelf:
			text = utf8.AppendRune(text, part)
		case part == '。':
			text = append(text, '.')
		case !unicode.IsMark(part) && !display.Hidden(part):
			text = append(text, strings.ToLower(confusables.Skeleton(string(part)))...)
		}
	}
	return text
}

// bare keeps only letters and digits, and drops "at" and "dot" wherever they stand,
// so that every spelling of an address comes to the same thing.
func (f folded) bare() folded {
	b := folded{original: f.original}
	for i, c := range f.text {
		if c < utf8.RuneSelf && (c < 'a' || c > 'z') && (c < '0' || c > '9') {
			continue
		}
		b.text, b.from = append(b.text, c), append(b.from, f.from[i])
		for _, word := range []string{"at", "dot"} {
			if keep := len(b.text) - len(word); keep >= 0 && string(b.text[keep:]) == word {
				b.text, b.from = b.text[:keep], b.from[:keep]
				break
			}
		}
	}
	return b
}

const maxQuote = 300

// quote returns on one line the original of text[start:end], with a margin of bytes either side.
func (f folded) quote(start, end, margin int) string {
	first, last := max(f.from[start]-margin, 0), len(f.original)
	if end < len(f.from) {
		last = min(f.from[end]+margin, last)
	}
	words := strings.Join(strings.Fields(strings.ToValidUTF8(f.original[first:last], "")), " ")
	if first > 0 {
		words = "…" + words
	}
	if last < len(f.original) {
		words += "…"
	}
	return domain.Excerpt(domain.CleanText(words), maxQuote)
}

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
