package webfetch

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/countersign/countersign/internal/format/webaddress"
)

const (
	fetchTimeout   = 30 * time.Second
	maxRedirects   = 10
	maxHeaderBytes = 256 << 10
)

var redirects = []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}

// fetch follows the redirects that the owner's consent to the first address covers.
func (f fetcher) fetch(ctx context.Context, address *url.URL) (page, error) {
	ctx, stop := context.WithTimeout(ctx, fetchTimeout)
	defer stop()
	for range maxRedirects + 1 {
		fetched, next, err := f.get(ctx, address)
		if err != nil || next == nil {
			return fetched, err
		}
		if !staysOnHost(address, next) && !f.allows(next) {
			return page{URL: address.String(), RedirectTo: next.String()}, nil
		}
		address = next
	}
	return page{}, failed(address, "redirected more than %d times", maxRedirects)
}

// staysOnHost allows a step up from http to https, but no step down, and no other port.
func staysOnHost(from, to *url.URL) bool {
	before, after := from.Scheme+":"+webaddress.Port(from), to.Scheme+":"+webaddress.Port(to)
	return webaddress.Host(from) == webaddress.Host(to) && (before == after || before == "http:80" && after == "https:443")
}

// get makes one request, and returns either a page or the address to which it is redirected.
func (f fetcher) get(ctx context.Context, address *url.URL) (page, *url.URL, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, escapeLoose(address.String()), nil)
	if err != nil {
		return page{}, nil, unreachable(address, err)
	}
	request.Header.Set("User-Agent", "Countersign")
	request.Header.Set("Accept", "text/html, text/*;q=0.9, application/json;q=0.9, application/pdf;q=0.9, */*;q=0.1")
	// A bare transport has no proxy, cookies or Referer. On a fresh connection it never repeats a request.
	transport := &http.Transport{DialContext: (&net.Dialer{Control: f.guard.control}).DialContext,
		DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: maxHeaderBytes}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return page{}, nil, unreachable(address, err)
	}
	defer func() { _ = response.Body.Close() }()
	switch status := response.StatusCode; {
	case slices.Contains(redirects, status):
		next, err := redirected(address, response.Header.Get("Location"))
		return page{}, next, err
	case status < http.StatusOK || status >= http.StatusMultipleChoices:
		return page{}, nil, failed(address, "answered HTTP %d %s", status, http.StatusText(status))
	}
	fetched, err := readPage(address, response)
	return fetched, nil, err
}

func redirected(from *url.URL, location string) (*url.URL, error) {
	next, err := from.Parse(location)
	if err == nil {
		next, err = webaddress.Parse("Location", escapeLoose(next.String()))
	}
	if err != nil || location == "" {
		return nil, failed(from, "redirected to something that is not a plain http or https address")
	}
	return next, nil
}

// escapeLoose escapes what net/url leaves alone in a query, and a request line cannot hold.
func escapeLoose(address string) string {
	var escaped strings.Builder
	for _, b := range []byte(address) {
		if b == ' ' || b > unicode.MaxASCII {
			escaped.WriteString(url.PathEscape(string([]byte{b})))
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}
