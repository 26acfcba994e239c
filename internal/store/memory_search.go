package store

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/countersign/countersign/domain"
)

const (
	maxQueryBytes = 16 << 10
	maxQueryTerms = 200
	maxTermLength = 64
)

// searchMemories finds the entries with any word of the query. The cursor is how many have been passed.
func (q Queries) searchMemories(ctx context.Context, f *filter, query string, request domain.PageRequest) (domain.Page[domain.Memory], error) {
	passed, err := strconv.ParseUint(cmp.Or(request.Cursor, "0"), 10, 31)
	if err != nil {
		return domain.Page[domain.Memory]{}, BadCursor()
	}
	terms, limit := queryTerms(query), cmp.Or(request.Limit, defaultPageSize)
	if len(terms) == 0 {
		return domain.Page[domain.Memory]{Items: []domain.Memory{}}, nil
	}
	matches := fmt.Sprintf(q.dialect.memoryMatches, f.args.add(strings.Join(terms, q.dialect.or)))
	found, err := memories.list(ctx, q, fmt.Sprintf("JOIN (%s) matches ON memory_id = id %s ORDER BY score DESC, created_at DESC, id LIMIT %d OFFSET %d",
		matches, f.where(), limit+1, passed), f.args...)
	if len(found) <= limit {
		return domain.Page[domain.Memory]{Items: found}, err
	}
	return domain.Page[domain.Memory]{Items: found[:limit], NextCursor: strconv.Itoa(int(passed) + limit)}, nil
}

func indexed(text string) string { return strings.Join(termsOf(text, true), " ") }

// commonWords would make every English query match every entry.
var commonWords = strings.Fields("a about all an and any are as at be but by do does each for from has have how i if in is it me my not of on or " +
	"our s should so t that the their them then they this to was we were what when which who with you your")

func queryTerms(query string) []string {
	var telling, common []string
	for _, term := range termsOf(query[:min(len(query), maxQueryBytes)], false) {
		list := &telling
		if slices.Contains(commonWords, term) {
			list = &common
		}
		if len(*list) < maxQueryTerms && !slices.Contains(*list, term) {
			*list = append(*list, term)
		}
	}
	if len(telling) == 0 {
		return common
	}
	return telling
}

// unaccented covers the letters that Unicode does not take apart.
var unaccented = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ı", "i", "æ", "ae", "œ", "oe")

// termsOf cuts text into words of lower-case ASCII letters and digits. So both databases see the same words
// whatever their locale, and nothing in a query can be an operator. Stemming and ranking are left to them.
func termsOf(text string, forIndex bool) (terms []string) {
	var spaced strings.Builder
	wasUnspaced := false
	for _, r := range unaccented.Replace(cases.Fold().String(norm.NFKD.String(text))) {
		if '\u0300' <= r && r <= '\u036f' || unicode.In(r, unicode.Cf, unicode.Variation_Selector) {
			continue
		}
		if !unicode.IsMark(r) && unspaced(r) != wasUnspaced {
			spaced.WriteByte(' ')
			wasUnspaced = !wasUnspaced
		}
		spaced.WriteRune(r)
	}
	for word := range strings.FieldsFuncSeq(norm.NFC.String(spaced.String()), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) }) {
		letters := []rune(word)
		if !unspaced(letters[0]) || len(letters) == 1 {
			terms = append(terms, term(letters))
			continue
		}
		// With no spaces to go by, each pair of characters is a word. The index has single ones too, for a query of one.
		for i := range letters {
			if i > 0 {
				terms = append(terms, term(letters[i-1:i+1]))
			}
			if forIndex {
				terms = append(terms, term(letters[i:i+1]))
			}
		}
	}
	return terms
}

func unspaced(r rune) bool {
	return r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func term(letters []rune) string {
	word := string(letters[:min(len(letters), maxTermLength)])
	if len(word) == utf8.RuneCountInString(word) {
		return word
	}
	return "u" + hex.EncodeToString([]byte(word)) + "0" // No stemmer touches a word that ends in a digit.
}
