package webfetch

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/webaddress"
)

const (
	// fetchTimeout is how long web_fetch may take to download a page.
	fetchTimeout = 30 * time.Second
	// maxRedirects is the most redirects that it follows.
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
		return page{}, nil, Unreachable(address, err)
	}
	request.Header.Set("User-Agent", "Countersign")
	request.Header.Set("Accept", "text/html, text/*;q=0.9, application/json;q=0.9, application/pdf;q=0.9, */*;q=0.1")
	transport := f.guard.Transport()
	transport.DisableKeepAlives = true // On a fresh connection it never repeats a request.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return page{}, nil, Unreachable(address, err)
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

// failed returns an error that is not retried. A retry would send the address again, and delay a run over someone else's site.
func failed(address *url.URL, format string, args ...any) error {
	return domain.Errorf(domain.CodeRefused, "%s %s", webaddress.Host(address), fmt.Sprintf(format, args...))
}

// Unreachable words a request that failed. It never quotes the other side, whose words belong only in a result, where they count as untrusted.
func Unreachable(address *url.URL, err error) error {
	if domain.CodeOf(err) == domain.CodeTooLarge {
		return failed(address, "was not read: %v", err)
	}
	if guarded, ok := errors.AsType[*domain.Error](err); ok {
		return failed(address, "was not contacted: %s", guarded.Message)
	}
	switch {
	case errors.Is(err, context.Canceled):
		// Only a read can be cancelled, as when its worker stops.
		return domain.Errorf(domain.CodeUnavailable, "the fetch was interrupted")
	case errors.Is(err, context.DeadlineExceeded):
		return failed(address, "did not answer in full within %s", fetchTimeout)
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return failed(address, "was not found in DNS")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed(address, "has a certificate that is expired, untrusted or for another name")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok && network.Op == "dial" {
		return failed(address, "cannot be reached: %v", network.Err)
	}
	return failed(address, "gave no complete answer, though it may have received the address")
}

const (
	// maxBodyBytes is the size of a fetched body, after decompression. Longer text is cut, and a larger PDF is refused.
	maxBodyBytes = 10 << 20
	// maxTextLength is the most characters that a fetch returns.
	maxTextLength  = 200_000
	maxTitleLength = 300
)

// page is the result of web_fetch.
type page struct {
	URL        string `json:"url"`
	Title      string `json:"title,omitempty"`
	Text       string `json:"text"`
	Truncated  bool   `json:"truncated,omitempty"`
	RedirectTo string `json:"redirect_to,omitempty"`
}

func readPage(address *url.URL, response *http.Response) (page, error) {
	// The transport removes this header once it has undone gzip.
	if encoding := response.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return page{}, failed(address, "answered in a compression that was not asked for")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	if err != nil {
		return page{}, Unreachable(address, err)
	}
	fetched := page{URL: address.String(), Truncated: len(body) > maxBodyBytes}
	switch kind, contentType := kindOf(response.Header.Get("Content-Type"), body); {
	case kind == "text/html" || kind == "application/xhtml+xml":
		article := extract.ArticleOf(decode(body, contentType), address)
		fetched.Title, fetched.Text, fetched.Truncated = article.Title, article.Text, fetched.Truncated || article.Cut
	case strings.HasPrefix(kind, "text/"):
		fetched.Text = decode(body, contentType)
	case fetched.Truncated && kind == "application/pdf":
		return page{}, failed(address, "answered with a PDF over the limit of %d MiB", maxBodyBytes>>20)
	default:
		if fetched.Text, err = extract.Content(contentType, withoutCutCharacter(body, fetched.Truncated)); err != nil {
			return page{}, failed(address, "answered with a file that cannot be read: %v", err)
		}
	}
	text := domain.Excerpt(fetched.Text, maxTextLength)
	fetched.Truncated = fetched.Truncated || text != fetched.Text
	fetched.Title, fetched.Text = domain.CleanText(domain.Excerpt(fetched.Title, maxTitleLength)), domain.CleanText(text)
	return fetched, nil
}

// kindOf looks at the body if the server does not say what it is.
func kindOf(stated string, body []byte) (kind, contentType string) {
	kind, _, _ = mime.ParseMediaType(stated)
	if slices.Contains([]string{"", "application/octet-stream", "binary/octet-stream"}, kind) {
		kind, _, _ = strings.Cut(http.DetectContentType(body), ";")
		return kind, kind
	}
	return kind, stated
}

// decode finds the encoding as a browser does, but takes undeclared text for UTF-8 if it can be.
func decode(body []byte, contentType string) string {
	encoding, _, certain := charset.DetermineEncoding(body, contentType)
	ascii := !bytes.ContainsFunc(body, func(r rune) bool { return r >= utf8.RuneSelf })
	if certain || ascii || !utf8.Valid(withoutCutCharacter(body, len(body) > maxBodyBytes)) {
		body, _ = encoding.NewDecoder().Bytes(body) // A decoder replaces what it cannot read.
	}
	return strings.TrimPrefix(string(body), "\ufeff")
}

// withoutCutCharacter drops the last character of a body that was cut, since it may be only part of one.
func withoutCutCharacter(body []byte, cut bool) []byte {
	for i := len(body) - 1; cut && i >= len(body)-utf8.UTFMax; i-- {
		if utf8.RuneStart(body[i]) {
			return body[:i]
		}
	}
	return body
}
