package htmltext_test

import (
	"html"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/htmltext"
)

// FuzzFrom holds that the text of any page is in proportion to it, and that escaped text comes back word for word, without the code beside it.
func FuzzFrom(f *testing.F) {
	for _, seed := range []string{`<a href="x"><td>a<td><br><blockquote><li>&amp;`, "<pre>\n a\r\nb", "<noscript><style>x", "<img alt='a b'></a>&#0;\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		text := htmltext.From(source)
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, len(text), 4*len(source))
		if escaped := html.EscapeString(source); utf8.ValidString(source) && !strings.Contains(source, "\x00") {
			page := "<style>" + escaped + "</style><p title=\"" + escaped + "\">" + escaped + "</p><script>x</script>"
			require.Equal(t, strings.Fields(source), strings.Fields(htmltext.From(page)))
		}
	})
}
