// Package search says what a search of tasks reads, and what counts as a match. The store keeps each passage as Fold
// returns it and looks for a Query's terms in that, so neither database's idea of letters, words or case has any say.
// A term matches anywhere in a word, which also serves compounds, addresses and scripts that are written without spaces.
package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
)

// Limits on what is typed into a search.
const (
	// MaxLength is the most characters in a search.
	MaxLength = 200
	// maxTerms is the most words or phrases in a search.
	maxTerms = 12
)

// Query is the folded words and phrases that must all be found.
type Query []string

// Parse reads what a person typed into a field. Words between double quotes are one term. Blank text has no terms.
func Parse(field, typed string) (query Query, err error) {
	if err := domain.CheckText(field, typed); err != nil {
		return nil, err
	}
	if utf8.RuneCountInString(typed) > MaxLength {
		return nil, domain.Invalidf(field, "can have at most %d characters", MaxLength)
	}
	for i, part := range strings.Split(Fold(typed), `"`) {
		terms := []string{strings.TrimSpace(part)}
		if quoted := i%2 == 1; !quoted {
			terms = strings.Fields(part)
		}
		for _, term := range terms {
			// Punctuation that was pasted along with a word would keep it from being found elsewhere.
			if word := strings.Trim(term, ",;:!?()<>'"); word != "" {
				term = word
			}
			if term != "" && !slices.Contains(query, term) {
				query = append(query, term)
			}
		}
	}
	if len(query) > maxTerms {
		return nil, domain.Invalidf(field, "can have at most %d words; put a longer phrase in double quotes", maxTerms)
	}
	return query, nil
}

// Fold takes case, accents and invisible characters out of text, and leaves single spaces between its words.
// What it returns is stored, so a change to it needs a migration that has the passages folded again.
func Fold(text string) string {
	var folded strings.Builder
	for _, letters := range folding(text) {
		folded.WriteString(letters)
	}
	return folded.String()
}

// plain covers the letters that Unicode does not take apart, and the punctuation that a keyboard does not have.
var plain = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe",
	"‘", "'", "’", "'", "“", `"`, "”", `"`, "„", `"`, "‐", "-", "–", "-", "—", "-")

// accents are those of Latin, Greek and Cyrillic letters, and the vowel marks that Hebrew and Arabic are mostly written without.
var accents = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x300, Hi: 0x36f, Stride: 1}, {Lo: 0x591, Hi: 0x5bd, Stride: 1},
	{Lo: 0x5c1, Hi: 0x5c2, Stride: 1}, {Lo: 0x64b, Hi: 0x65f, Stride: 1}}}

// folding yields the offset of each character that is kept, and what it is folded to.
func folding(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		caser, spaced := cases.Fold(), true
		for offset, r := range text {
			var letters string
			switch {
			case unicode.IsSpace(r) || unicode.IsControl(r):
				if !spaced {
					letters = " "
				}
			case r < utf8.RuneSelf:
				letters = strings.ToLower(text[offset : offset+1])
			default:
				letters = plain.Replace(caser.String(strings.Map(unlessIgnored, norm.NFKD.String(string(r)))))
			}
			if letters == "" {
				continue
			}
			if spaced = letters == " "; !yield(offset, letters) {
				return
			}
		}
	}
}

func unlessIgnored(r rune) rune {
	if unicode.In(r, accents, unicode.Cf, unicode.Variation_Selector) {
		return -1
	}
	return r
}

// Count returns how many of the terms are in the text.
func (q Query) Count(text string) (found int) {
	folded := Fold(text)
	for _, term := range q {
		if strings.Contains(folded, term) {
			found++
		}
	}
	return found
}

// Pieces cuts text into stretches, and says of each whether it is a match.
func (q Query) Pieces(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		folded := Fold(text)
		matched := make([]bool, len(folded))
		for _, term := range q {
			for from := 0; strings.Contains(folded[from:], term); {
				from += strings.Index(folded[from:], term)
				for range len(term) {
					matched[from], from = true, from+1
				}
			}
		}
		start, at, matching := 0, 0, false
		for offset, letters := range folding(text) {
			if now := slices.Contains(matched[at:at+len(letters)], true); now != matching {
				if offset > start && !yield(text[start:offset], matching) {
					return
				}
				start, matching = offset, now
			}
			at += len(letters)
		}
		yield(text[start:], matching)
	}
}

// An excerpt's length, and how much of that can come before the first match, in characters.
const excerptLength, excerptLead = 200, 50

// Excerpt returns the part of a text around its first match, as one line.
func (q Query) Excerpt(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	for before, matching := range q.Pieces(text) {
		if extra := utf8.RuneCountInString(before) - excerptLead; !matching && before != text && extra > 0 && utf8.RuneCountInString(text) > excerptLength {
			_, lead := domain.CutCharacters(before, extra)
			if _, fromWord, cut := strings.Cut(lead, " "); cut {
				lead = fromWord
			}
			text = "…" + lead + text[len(before):]
		}
		break
	}
	return domain.Excerpt(text, excerptLength)
}
