// Package document provides the tool document_read, with which a driver reads its Work Item's documents a page at a
// time, as text or as the rows of a table.
package document

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
	"github.com/countersign/countersign/internal/store"
)

type arguments struct {
	Name   string `json:"name"`
	Offset int    `json:"offset"`
	Rows   bool   `json:"rows"`
}

// result has either the text or the table.
type result struct {
	Name string  `json:"name"`
	Text *string `json:"text,omitempty"`
	*sheet.Table
	NextOffset int `json:"next_offset,omitempty"`
}

// Tool returns document_read.
func Tool(records *store.Store) connector.Tool {
	texts, tables := extract.NewCache(), sheet.NewCache()
	records.OnErasure(func(domain.RunID) {
		texts.Clear()
		tables.Clear()
	})
	return connector.Tool{
		Name:  domain.ToolDocumentRead,
		Class: domain.ClassReadOnly,
		Description: "Read a document that came with the task: text, Markdown, CSV, HTML, PDF or .eml. " +
			"If the result has next_offset, call again with it for the rest.",
		Schema: `{"type": "object", "additionalProperties": false, "required": ["name"], "properties": {
			"name": {"type": "string", "description": "The document's exact name."},
			"rows": {"type": "boolean", "description": "Return a CSV document as columns and rows."},
			"offset": {"type": "integer", "minimum": 0, "description": "Where to start, in characters or rows."}}}`,
		Read: connector.Reader(func(ctx context.Context, run domain.Run, wanted arguments) (result, error) {
			item, err := records.Task(ctx, run)
			if err != nil {
				return result{}, err
			}
			document, err := item.Document("arguments.name", wanted.Name)
			if err != nil {
				return result{}, err
			}
			file := extract.File{Name: document.Name, MediaType: document.MediaType, SHA256: document.SHA256}
			load := func() ([]byte, error) { return records.Content(ctx, run.Owner, document) }
			if wanted.Rows {
				page, err := tables.Page(file, wanted.Offset, load)
				return result{Name: wanted.Name, Table: &page.Table, NextOffset: page.NextOffset}, err
			}
			page, err := texts.Page(file, wanted.Offset, load)
			return result{Name: wanted.Name, Text: &page.Text, NextOffset: page.NextOffset}, err
		}),
	}
}
