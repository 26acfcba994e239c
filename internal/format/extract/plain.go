package extract

import (
	"fmt"
	"mime"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/countersign/countersign/internal/format/plaintext"
)

func readPlain(mediaType string, content []byte) (string, error) {
	_, parameters, _ := mime.ParseMediaType(mediaType)
	label := parameters["charset"]
	stated, name := charset.Lookup(label)
	// The decoders for utf-8 and us-ascii would garble other text where it should be refused.
	if stated == nil || name == "utf-8" || strings.EqualFold(label, "us-ascii") {
		stated = encoding.Nop
	}
	text, err := plaintext.DecodeAs(stated, content)
	return plaintext.LF(text), err
}

// readCSV names the choice in Excel, whose plain CSV is in an encoding that the file does not state.
func readCSV(mediaType string, content []byte) (string, error) {
	text, err := readPlain(mediaType, content)
	if err != nil {
		return "", fmt.Errorf("%w (in Excel, as CSV UTF-8)", err)
	}
	return text, nil
}
