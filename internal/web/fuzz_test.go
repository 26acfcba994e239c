package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/countersign/countersign/domain"
)

// FuzzMarkdown holds that a model's text becomes only elements that do nothing, and links to the web.
func FuzzMarkdown(f *testing.F) {
	for _, seed := range []string{"[a](javascript:x) ![b](https://example.org/\"y) <https://example.org>", "<script>\nx\n\n<b onclick=x>", "```\"><i\n&#x202e;", "|a|\n|-:|\n|~~b~~|"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var page strings.Builder
		require.NoError(t, markdown(domain.CleanText(text)).Render(t.Context(), &page))
		for tokens := html.NewTokenizer(strings.NewReader(page.String())); tokens.Next() != html.ErrorToken; {
			if token := tokens.Token(); token.Type != html.TextToken {
				require.Regexp(t, `^(a|p|br|hr|h[1-6]|em|strong|del|code|pre|[uo]l|li|blockquote|table|t[rhd]|thead|tbody|span|mark|div)$`, token.Data)
				for _, attribute := range token.Attr {
					require.Regexp(t, `^(?i:href=https?:|rel=|class=|align=|start=|title=)`, attribute.Key+"="+attribute.Val)
				}
			}
		}
	})
}
