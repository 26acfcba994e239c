package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf16"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// items is a whole list, as --json prints it.
type items[T any] struct {
	Items []T `json:"items"`
}

// report ends a command with its result: the record under --json, and otherwise what tell writes.
func report[Record any](c *console, record Record, tell func()) error {
	if !c.json {
		tell()
		return nil
	}
	return writeJSON(c.stdout, record)
}

// writeJSON escapes what JSON allows and a terminal would obey. The value that it stands for is the same.
func writeJSON[Record any](out io.Writer, record Record) error {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(record); err != nil {
		return err
	}
	for _, r := range plain.String() {
		if r == '\n' || !display.Hidden(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := safe.WriteTo(out)
	return err
}

// compact writes JSON on one line, without the escapes that are only there for HTML.
func compact(value json.RawMessage) string {
	canonical, err := domain.Canonical(value)
	if err != nil || len(value) == 0 {
		return string(value)
	}
	return string(canonical)
}

func indented(value json.RawMessage) string {
	var text strings.Builder
	if writeJSON(&text, json.RawMessage(compact(value))) != nil {
		return string(value)
	}
	return text.String()
}
