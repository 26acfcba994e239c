package broker

import (
	"context"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
)

// maxWrittenBytes is how much text one mail may attach in files that a run wrote, since that is traced like its body.
const maxWrittenBytes = 4 << 20

// writtenTexts reads the attachments that a run wrote. Its driver chose their words, as it chose those of the body.
func (b *Broker) writtenTexts(ctx context.Context, owner domain.Owner, action domain.Action) (texts []domain.FileText, err error) {
	size := 0
	for _, document := range action.Attachments {
		if !document.Written() {
			continue
		}
		content, err := b.Store.Content(ctx, owner, document)
		if err != nil {
			return nil, err
		}
		words := wordsIn(document, string(content))
		if !utf8.Valid(content) { // A file that cannot be read, such as a picture, has no words.
			words, _ = extract.Text(extract.File{Name: document.Name, MediaType: document.MediaType, Content: content})
		}
		if size += len(words); size > maxWrittenBytes {
			return nil, domain.Errorf(domain.CodeTooLarge, "one mail can attach %d MiB of text that a run wrote; send the rest in another", maxWrittenBytes>>20)
		}
		texts = append(texts, domain.FileText{Name: document.Name, Words: words})
	}
	return texts, nil
}

var (
	// namespace looks like a link, but nobody can follow it.
	namespace = regexp.MustCompile(`\bxmlns(:\w+)?="http://www\.w3\.org/[\w/]+"`)
	// foldedLine is how an invitation or a card continues a long line.
	foldedLine = strings.NewReplacer("\r\n ", "", "\r\n\t", "")
)

// wordsIn undoes the spellings of a format that would hide a link or a credential, or run one cell into the next.
func wordsIn(document domain.Document, text string) string {
	switch kind, _, _ := strings.Cut(document.MediaType, ";"); kind {
	case "text/html", "text/markdown", "image/svg+xml", "application/xml":
		return html.UnescapeString(namespace.ReplaceAllString(text, ""))
	case "text/calendar", "text/vcard":
		return foldedLine.Replace(text)
	}
	rows, isSheet := sheet.Grid(document.MediaType, text)
	if !isSheet {
		return text
	}
	var words strings.Builder
	for _, row := range rows {
		words.WriteString(strings.Join(row, " ") + "\n")
	}
	return words.String()
}
