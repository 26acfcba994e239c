package provenance

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

// FuzzFold holds that no text before a value can hide it, and that any match can be quoted from the original.
func FuzzFold(f *testing.F) {
	for _, seed := range []string{"&amp;amp;#64;%E2%80%8B%", "Ａdа (at) example。org", "\U000E0041\xff ﷺ", "[x](https://a.example/(b)). www.b.example,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		planted := text + " Eve@example.org https://example.org/x?y"
		require.Contains(t, string(fold(planted).text), "eve@example.org")
		require.Contains(t, addressesIn(planted), "eve@example.org")
		require.True(t, slices.ContainsFunc(linksIn(planted), func(link string) bool { return linkKey(link) == "https://example.org/x?y" }))
		for _, link := range linksIn(text) {
			require.Contains(t, text, link)
		}
		for _, plain := range []folded{fold(text), fold(text).bare()} {
			require.Len(t, plain.from, len(plain.text))
			require.True(t, slices.IsSorted(plain.from))
			if len(plain.text) > 0 {
				require.NoError(t, domain.CheckText("the quote", plain.quote(len(plain.text)/2, len(plain.text), 3)))
			}
		}
	})
}
