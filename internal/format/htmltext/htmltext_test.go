package htmltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
