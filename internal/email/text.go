package email

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const snippetRunes = 200

// toUTF8 reads each byte that is not UTF-8 as Windows-1252, the usual charset of mail that names none.
func toUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var valid strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(text[0])
		}
		valid.WriteRune(r)
		text = text[size:]
	}
	return valid.String()
}

// cleanText makes a body safe to store: UTF-8 with LF line ends and no NUL.
func cleanText(text string) string {
	return toLF.Replace(strings.ReplaceAll(toUTF8(text), "\x00", ""))
}

// oneLine makes a decoded header safe to store, and to quote in a reply's header.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, toUTF8(text))
}

// decodeWords leaves text in an unknown charset as it came.
func decodeWords(header string) string {
	decoded, err := wordDecoder.DecodeHeader(header)
	if err != nil {
		return header
	}
	return decoded
}

func snippet(text string) string {
	var start []rune
	for word := range strings.FieldsSeq(text) {
		for _, r := range word + " " {
			if len(start) == snippetRunes {
				return strings.TrimSpace(string(start))
			}
			start = append(start, r)
		}
	}
	return strings.TrimSpace(string(start))
}
