package webfetch

import (
	"compress/gzip"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/webaddress"
	"github.com/countersign/countersign/internal/testing/extracttest"
)

// local may reach 127.0.0.1, and has these hosts on its allow-list.
func local(t *testing.T, hosts ...string) fetcher {
	t.Helper()
	f := fetcher{guard: Guard{[]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}}
	for _, host := range hosts {
		pattern, err := webaddress.ParseHostPattern("host", host)
		require.NoError(t, err)
		f.hosts = append(f.hosts, pattern)
	}
	return f
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func get(t *testing.T, f fetcher, text string) (page, error) {
	t.Helper()
	address, err := webaddress.Parse("url", text)
	require.NoError(t, err)
	return f.fetch(t.Context(), address)
}

func TestEachKindOfAnswerBecomesText(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ contentType, body, text string }{
		{"text/html", "<p>" + strings.Repeat(" ", 2000) + "Café</p><script>x()</script>", "Café"},
		{"text/html", "<meta charset=iso-8859-2><p>\xa3\xf3d\xbc", "Łódź"},
		{"text/plain; charset=iso-8859-1", "Caf\xe9 <b>\x00", "Café <b>\ufffd"},
		{"application/octet-stream", "<html><p>Sniffed", "Sniffed"},
		{"application/ld+json", `{"a": "é"}`, `{"a": "é"}`},
		{"application/pdf", string(extracttest.PDF(extracttest.Line("Terms"))), "[Page 1]\nTerms"},
	} {
		address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			_, _ = io.WriteString(w, c.body)
		})
		fetched, err := get(t, local(t), address)
		require.NoError(t, err, c.contentType)
		assert.Equal(t, page{URL: address, Text: c.text}, fetched)
	}
}

func TestEndlessCompressedAnswerIsCut(t *testing.T) {
	t.Parallel()
	fetched, err := get(t, local(t), serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(packed, strings.Repeat("é", 100_000))
		}
	}))
	require.NoError(t, err)
	assert.True(t, fetched.Truncated)
	assert.Equal(t, strings.Repeat("é", maxTextLength)+"…", fetched.Text)
}

func TestFailuresEndTheCall(t *testing.T) {
	t.Parallel()
	for cause, handler := range map[string]http.HandlerFunc{
		"HTTP 503":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) },
		"more than 10 times": http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		"no complete answer": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "10") },
		"it is a picture":    func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "image/png") },
	} {
		_, err := get(t, local(t), serve(t, handler))
		require.ErrorContains(t, err, cause)
		assert.False(t, domain.AsError(err).Retryable(), cause)
	}
	secure := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(secure.Close)
	_, err := get(t, local(t), secure.URL)
	assert.ErrorContains(t, err, "certificate")
}

func TestRedirectLeavesTheHostOnlyForAnAllowedOne(t *testing.T) {
	t.Parallel()
	var visits atomic.Int32
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		visits.Add(1)
		assert.Empty(t, r.Referer()+r.Header.Get("Cookie"))
		assert.Equal(t, "q=%C3%A9%20a", r.URL.RawQuery)
		_, _ = io.WriteString(w, "Arrived")
	})
	first := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Set-Cookie", "seen=1")
		w.Header().Set("Location", map[string]string{"/": "/moved", "/moved": other + "/?q=é a"}[r.URL.Path])
		w.WriteHeader(http.StatusFound)
	})
	fetched, err := get(t, local(t), first)
	require.NoError(t, err)
	assert.Equal(t, page{URL: first + "/moved", RedirectTo: other + "/?q=%C3%A9%20a"}, fetched)
	assert.Zero(t, visits.Load())

	fetched, err = get(t, local(t, other), first)
	require.NoError(t, err)
	assert.Equal(t, page{URL: other + "/?q=%C3%A9%20a", Text: "Arrived"}, fetched)
}

func TestGuardHoldsAtEveryConnection(t *testing.T) {
	t.Parallel()
	never := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the guard let a request through") })
	_, err := get(t, fetcher{}, serve(t, never))
	require.ErrorContains(t, err, "127.0.0.1 is a private")

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.2:0")
	if err != nil {
		t.Skip("this system has only one loopback address")
	}
	inner := httptest.NewUnstartedServer(never)
	require.NoError(t, inner.Listener.Close())
	inner.Listener = listener
	inner.Start()
	t.Cleanup(inner.Close)
	_, err = get(t, local(t, inner.URL), serve(t, http.RedirectHandler(inner.URL, http.StatusFound).ServeHTTP))
	assert.ErrorContains(t, err, "127.0.0.2 is a private")
}
