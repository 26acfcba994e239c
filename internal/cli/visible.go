package cli

import (
	"fmt"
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

// visible spells out every character that a terminal would obey or would not draw, line breaks included.
func visible(text string) string {
	var shown strings.Builder
	var before rune
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		after, _ := utf8.DecodeRuneInString(text[size:])
		switch flag := leadingFlag(text); {
		case flag != "":
			size = len(flag)
			shown.WriteString(flag)
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&shown, `\x%02x`, text[0])
		case hidden(r) && !shapesEmoji(before, r, after):
			shown.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			shown.WriteRune(r)
		}
		before, text = r, text[size:]
	}
	return shown.String()
}

func hidden(r rune) bool {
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
