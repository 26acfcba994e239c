package webaddress_test

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
)

func TestWebAddressGoesWhereItReads(t *testing.T) {
	t.Parallel()
	for text, host := range map[string]string{
		"HTTPS://Example.ORG./é?q=ü#top": "example.org", "http://example.org:8080": "example.org", "https://example.org/@ada": "example.org",
		"https://xn--bcher-kva.example/": "xn--bcher-kva.example", "http://[2001:DB8:0::1]/": "2001:db8::1", "http://192.0.2.1/": "192.0.2.1",
		"https://r3---a_b.example/": "r3---a_b.example",
	} {
		address, err := webaddress.Parse("url", text)
		require.NoError(t, err, text)
		assert.Equal(t, host, webaddress.Host(address))
	}
	for cause, texts := range map[string][]string{
		"must start with":                   {"", "example.org", "file:///notes", "ftp://example.org", "https:example.org", "https:///a", "//example.org"},
		"user name":                         {"https://example.org@example.net/", "https://@example.net"},
		"must not contain":                  {`https://example.org\.example.net`, "https://example.org/\n", " https://example.org", "https://example.org/\u202ea"},
		"write it as xn--bcher-kva.example": {"https://bücher.example", "https://b%C3%BCcher.example"},
		"write it as example.org":           {"https://example。org"},
		"usual form": {"http://3221225985", "http://0xc0.0.2.1", "http://0300.0.2.1", "http://192.0.513", "http://192.0.2.1.",
			"http://[::ffff:192.0.2.1]", "http://[fe80::1%25eth0]", "http://a..example", "http://:80"},
		"port":         {"http://example.org:0", "http://example.org:65536", "http://example.org:080"},
		"the limit is": {"https://example.org/" + strings.Repeat("a", 8000)},
	} {
		for _, text := range texts {
			_, err := webaddress.Parse("url", text)
			assert.ErrorContains(t, err, cause, text)
		}
	}
}

func TestHostPatternsAreReadAsTyped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ pattern, matches, misses string }{
		{"example.org", "http://EXAMPLE.org.:81/a", "https://www.example.org"},
		{" HTTPS://Example.org/ ", "https://example.org", "https://example.org.example.net"},
		{"*.example.org", "https://a.b.example.org", "https://badexample.org"},
		{"*.example.org", "https://a.example.org", "https://example.org"},
		{"example.org:443", "https://example.org", "http://example.org"},
		{"Bücher.example", "https://xn--bcher-kva.example", "https://bucher.example"},
		{"2001:db8::1", "http://[2001:db8:0::1]:81", "http://[2001:db8::2]"},
	} {
		pattern, err := webaddress.ParseHostPattern("host", c.pattern)
		require.NoError(t, err)
		for text, want := range map[string]bool{c.matches: true, c.misses: false} {
			address, err := webaddress.Parse("url", text)
			require.NoError(t, err)
			assert.Equal(t, want, pattern.Matches(address), "%s on %s", c.pattern, text)
		}
	}
	for _, text := range []string{"", "*", "*.", "ex*.org", "example.org/docs", "a.example, b.example", "ada@example.org", "192.0.2.0/24"} {
		_, err := webaddress.ParseHostPattern("host", text)
		assert.ErrorContains(t, err, "host: ", text)
	}
}

// FuzzWebAddress holds that the host that is judged is the host that is written and reached, and that listing it allows it.
func FuzzWebAddress(f *testing.F) {
	for _, seed := range []string{"https://Example.org./a?b#c", "http://[2001:db8::1]:8080/", "http://0x7f.1/", `https://a.example\@b.example`, "https://xn--bcher-kva.example", "http://192.0.2.1:"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, err := webaddress.Parse("url", text)
		if err != nil {
			require.Equal(t, "url", domain.AsError(err).Field)
			return
		}
		host := webaddress.Host(address)
		if ip, err := netip.ParseAddr(address.Hostname()); err == nil {
			require.Equal(t, ip.String(), host)
		} else {
			require.Equal(t, strings.TrimSuffix(strings.ToLower(address.Hostname()), "."), host)
		}
		require.True(t, strings.HasPrefix(text[len(address.Scheme+"://"):], address.Host))
		again, err := webaddress.Parse("url", address.String())
		if len(address.String()) <= len(text) {
			require.NoError(t, err)
			require.Equal(t, []string{host, webaddress.Port(address)}, []string{webaddress.Host(again), webaddress.Port(again)})
		}
		pattern, err := webaddress.ParseHostPattern("host", address.Host)
		require.NoError(t, err)
		require.True(t, pattern.Matches(address))
		require.False(t, pattern.Matches(&url.URL{Scheme: address.Scheme, Host: "x" + host + ":" + webaddress.Port(address)}))
	})
}
