package extract

import (
	"bytes"
	"errors"
	"mime"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

func readPlain(mediaType string, content []byte) (string, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(statedDecoder(mediaType)), content)
	if err != nil || !utf8.Valid(text) {
		return "", errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("it holds NUL bytes, as binary files and UTF-16 without a byte order mark do; save it as UTF-8")
	}
	return string(text), nil
}

// statedDecoder leaves the bytes alone for utf-8 and us-ascii. Those labels are often mere defaults,
// and their decoders would garble other text where it should be refused.
func statedDecoder(mediaType string) transform.Transformer {
	_, parameters, _ := mime.ParseMediaType(mediaType)
	label := parameters["charset"]
	encoding, name := charset.Lookup(label)
	if encoding == nil || name == "utf-8" || strings.EqualFold(label, "us-ascii") {
		return transform.Nop
	}
	return encoding.NewDecoder()
}
