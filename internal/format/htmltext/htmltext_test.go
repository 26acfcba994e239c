package htmltext_test

import (
	"html"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/format/htmltext"
)

func TestLayoutBecomesLines(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"<h1>Terms</h1>Pay\n  <b>to</b>day<br>or<p>never":            "Terms\n\nPay today\nor\n\nnever",
		"<ul><li>Tea<li>Milk</ul>":                                   "* Tea\n* Milk",
		"<pre>a  b\n c</pre>":                                        "a  b\n c",
		`<a href="mailto:a@example.org">a@example.org</a>`:           "a@example.org",
		`<a href="https://example.org"><img alt="Pay"></a>`:          "Pay ( https://example.org )",
		"Yes" + strings.Repeat("<blockquote>", 400) + "Paid?<br>Ada": "Yes\n\n> Paid?\n> Ada",
	} {
		assert.Equal(t, want, htmltext.From(source))
	}
}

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
