package script

import (
	"encoding/json"
	"fmt"

	"go.starlark.net/starlark"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/sheet"
)

// readCSV pages through document_read, so that the broker and the journal see the reading.
func (in *interpreter) readCSV(function string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var name string
	if err := starlark.UnpackArgs(function, args, kwargs, "name", &name); err != nil {
		return nil, err
	}
	var rows []starlark.Value
	for offset := 0; ; {
		page, err := in.readPage(name, offset)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", function, err)
		}
		headers := make([]starlark.Value, len(page.Columns))
		for i, column := range page.Columns {
			headers[i] = starlark.String(column)
		}
		for _, cells := range page.Rows {
			row := starlark.NewDict(len(headers))
			for i, cell := range cells {
				_ = row.SetKey(headers[i], starlark.String(cell)) // A new dict takes any string.
			}
			in.rows[row] = true
			rows = append(rows, row)
		}
		if offset = page.NextOffset; offset == 0 {
			return starlark.NewList(rows), nil
		}
	}
}

func (in *interpreter) readPage(name string, offset int) (sheet.Page, error) {
	arguments, err := domain.Canonical(struct {
		Name   string `json:"name"`
		Rows   bool   `json:"rows"`
		Offset int    `json:"offset,omitempty"`
	}{name, true, offset})
	if err == nil {
		arguments, err = domain.CanonicalArguments(arguments)
	}
	if err == nil {
		err = in.count(1)
	}
	if err != nil {
		return sheet.Page{}, err
	}
	var outcome struct {
		Status domain.CallStatus `json:"status"`
		Result sheet.Page        `json:"result"`
		Error  domain.Error      `json:"error"`
	}
	if err := json.Unmarshal(in.parent.ask([]Call{{domain.ToolDocumentRead, arguments}}, 0)[0], &outcome); err != nil {
		return sheet.Page{}, err
	}
	if outcome.Status != domain.CallDone {
		return sheet.Page{}, fmt.Errorf("%s %s: %s", domain.ToolDocumentRead, outcome.Status, outcome.Error.Message)
	}
	return outcome.Result, nil
}
