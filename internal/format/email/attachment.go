package email

import (
	"cmp"
	"fmt"
	"mime"
	"net/url"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/countersign/countersign/domain"
)

const (
	octetStream = "application/octet-stream"
	// namePieceBytes lets a usual file name go in one piece, and a piece fit on a line when escaped.
	namePieceBytes = 255
)

func (a Attachment) check(field string) error {
	if a.Name == "" {
		return domain.Invalidf(field, "needs a name")
	}
	return cmp.Or(checkHeaderText(field+".name", a.Name), checkHeaderText(field+".media_type", a.MediaType))
}

// setHeaders replaces the library's headers, which turn quotes and other characters of a name into underscores.
func (a Attachment) setHeaders(file *gomail.File) {
	file.Header.Set("Content-Type", a.contentType()+nameParameter("name", a.Name))
	file.Header.Set("Content-Disposition", "attachment"+nameParameter("filename", a.Name))
}

// contentType falls back to plain bytes for message and multipart types:
// they may not be base64, and nothing else carries a file unchanged.
func (a Attachment) contentType() string {
	mediaType, params, err := mime.ParseMediaType(a.MediaType)
	kind, subtype, _ := strings.Cut(mediaType, "/")
	if err != nil || !isPlain(a.MediaType) || subtype == "" || kind == "message" || kind == "multipart" {
		return octetStream
	}
	delete(params, "name")
	return mime.FormatMediaType(mediaType, params)
}

// nameParameter writes a file name by RFC 2231 unless it is plain.
// mime.FormatMediaType can neither split a long name nor protect one that looks like an encoded word.
func nameParameter(key, name string) string {
	const separator = ";\r\n "
	if isPlain(name) {
		return separator + key + "=" + quote(name)
	}
	pieces := splitRunes(name, namePieceBytes)
	for i, piece := range pieces {
		pieces[i] = strings.ReplaceAll(url.QueryEscape(piece), "+", "%20")
	}
	pieces[0] = "utf-8''" + pieces[0]
	if len(pieces) == 1 {
		return separator + key + "*=" + pieces[0]
	}
	for i, piece := range pieces {
		pieces[i] = fmt.Sprintf("%s%s*%d*=%s", separator, key, i, piece)
	}
	return strings.Join(pieces, "")
}
