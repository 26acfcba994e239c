package webfetch

import (
	"bytes"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
)

const (
	// maxBodyBytes counts bytes after decompression.
	maxBodyBytes   = 10 << 20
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
		return page{}, unreachable(address, err)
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
