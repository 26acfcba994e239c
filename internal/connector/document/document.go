// Package document lets a driver read its Work Item's documents.
package document

import (
	"bytes"
	"context"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

type arguments struct {
	Name   string `json:"name"`
	Offset int    `json:"offset"`
}

type result struct {
	Name string `json:"name"`
	domain.TextPage
}

// Tool returns document_read.
func Tool(records *store.Store) connector.Tool {
	return connector.Tool{
		Name:        domain.ToolDocumentRead,
		Class:       domain.ClassReadOnly,
		Description: "Read a text document that came with the task. If the result has next_offset, call again with it for the rest.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["name"], "properties": {
			"name": {"type": "string", "description": "The document's exact name."},
			"offset": {"type": "integer", "minimum": 0, "description": "Where to start, in characters."}}}`,
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted arguments) (result, error) {
			text, err := read(ctx, records, run, wanted.Name)
			if err != nil {
				return result{}, err
			}
			page, err := domain.PageOf(text, wanted.Offset)
			return result{wanted.Name, page}, err
		}),
	}
}

func read(ctx context.Context, records *store.Store, run domain.Run, name string) (string, error) {
	item, err := records.WorkItem(ctx, run.WorkItemID, run.Revision)
	if err != nil {
		return "", err
	}
	document, err := item.Document("arguments.name", name)
	if err != nil {
		return "", err
	}
	content, err := records.Content(ctx, run.Owner, document)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return "", domain.Errorf(domain.CodeRefused, "%s (%s) is not UTF-8 text. It can be attached to a mail; to have it read, save it as UTF-8 text",
			name, document.MediaType)
	}
	return string(text), nil
}
