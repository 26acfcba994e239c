// Package extract turns a document or a received attachment into text for a driver to read.
package extract

import (
	"strings"

	"github.com/countersign/countersign/domain"
)

// Text returns what a file says, as UTF-8 without NUL. It reads plain text of any sort, HTML, PDF and .eml.
// Any other file, and one that cannot be read, is CodeRefused with the cause and what to do about it.
func Text(name, mediaType string, content []byte) (string, error) {
	text, err := readerFor(name, mediaType)(mediaType, content)
	if err != nil {
		return "", domain.Errorf(domain.CodeRefused, "%s cannot be read: %v. As a document, it can still be attached to a mail",
			domain.CleanText(name), err)
	}
	return domain.CleanText(strings.ReplaceAll(text, "\x00", "")), nil
}

// Content is Text for a file with no name. Its error is only the cause, which is safe to show.
func Content(mediaType string, content []byte) (string, error) {
	return readerFor("", mediaType)(mediaType, content)
}
