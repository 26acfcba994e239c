package display

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	joiner     = '\u200d'
	textStyle  = '\ufe0e'
	emojiStyle = '\ufe0f'
	keycap     = '\u20e3'
)

// taggedFlags are England, Scotland and Wales. Any other run of tag characters is hidden text.
var taggedFlags = []string{
	"\U0001F3F4\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"\U0001F3F4\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"\U0001F3F4\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}

// Pieces cuts text into stretches that are drawn as they are, and single hidden characters, for which it yields true. Line
// breaks and bytes that are not UTF-8 count as hidden. The joiners and selectors within an emoji do not.
func Pieces(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		var before rune
		start := 0
		for at := 0; at < len(text); {
			r, size := utf8.DecodeRuneInString(text[at:])
			after, _ := utf8.DecodeRuneInString(text[at+size:])
			if flag := leadingFlag(text[at:]); flag != "" {
				size = len(flag)
			} else if (r == utf8.RuneError && size == 1) || (Hidden(r) && !shapesEmoji(before, r, after)) {
				if (start < at && !yield(text[start:at], false)) || !yield(text[at:at+size], true) {
					return
				}
				start = at + size
			}
			before, at = r, at+size
		}
		if start < len(text) {
			yield(text[start:], false)
		}
	}
}

// HasHidden reports whether text holds a character that its reader would not see. Tabs and line breaks do not count.
func HasHidden(text string) bool {
	for piece, hidden := range Pieces(strings.ReplaceAll(text, "\r\n", "\n")) {
		if hidden && piece != "\n" && piece != "\t" {
			return true
		}
	}
	return false
}

// Escaped replaces each character that a terminal would treat as a command, or would not draw, with its escape sequence.
func Escaped(text string) string {
	var shown strings.Builder
	for piece, hidden := range Pieces(text) {
		if hidden {
			piece = strings.Trim(strconv.QuoteToASCII(piece), `"`)
		}
		shown.WriteString(piece)
	}
	return shown.String()
}

// Hidden reports whether a character draws nothing, or changes how others are drawn.
func Hidden(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func shapesEmoji(before, r, after rune) bool {
	switch r {
	case joiner:
		return (pictograph(before) || before == emojiStyle) && pictograph(after)
	case textStyle, emojiStyle:
		return pictograph(before) || after == keycap
	default:
		return false
	}
}

// pictograph is a little wider than Unicode's list of emoji, for which Go has no table.
func pictograph(r rune) bool {
	return (r > unicode.MaxASCII && r != utf8.RuneError && unicode.IsSymbol(r)) || (r >= 0x1F000 && r <= 0x1FAFF) || strings.ContainsRune("‼⁉ℹ〰〽", r)
}

func leadingFlag(text string) string {
	for _, flag := range taggedFlags {
		if strings.HasPrefix(text, flag) {
			return flag
		}
	}
	return ""
}
