package email

import (
	"strings"
	"unicode"

	"github.com/countersign/countersign/internal/format/plaintext"
)

const (
	snippetRunes = 200
	// lost stands for bytes that are not text in the mail's charset. Refusing the mail would hide all the rest.
	lost = "\uFFFD"
)

func warningFor(texts ...string) string {
	if !strings.Contains(strings.Join(texts, ""), lost) {
		return ""
	}
	return "Each " + lost + " stands for characters that could not be read: the mail names no charset, or the wrong one."
}

// cleanText makes a body safe to store: UTF-8 with LF line ends and no NUL.
func cleanText(text string) string {
	return plaintext.LF(strings.ReplaceAll(strings.ToValidUTF8(text, lost), "\x00", ""))
}

// oneLine makes a decoded header safe to store, and to quote in a reply's header.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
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
