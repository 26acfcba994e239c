package display_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/display"
)

// FuzzPieces holds that no byte is lost, and that nothing that a terminal obeys survives escaping.
func FuzzPieces(f *testing.F) {
	for _, seed := range []string{"\x1b[2J\u202eab\x9b", "👩\u200d💻\ufe0f\u200d", "1\ufe0f\u20e3", "\U0001F3F4\U000E0067\U000E0062"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var joined strings.Builder
		for piece := range display.Pieces(text) {
			joined.WriteString(piece)
		}
		require.Equal(t, text, joined.String())
		escaped := display.Escaped(text)
		require.True(t, utf8.ValidString(escaped))
		require.False(t, strings.ContainsFunc(escaped, func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) }))
	})
}
