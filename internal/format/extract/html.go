package extract

import "github.com/countersign/countersign/internal/format/htmltext"

func readHTML(mediaType string, content []byte) (string, error) {
	source, err := readPlain(mediaType, content)
	return htmltext.From(source), err
}
