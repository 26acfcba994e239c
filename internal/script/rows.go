package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/format/sheet"
)

// rowsArguments ask document_read or mail_read for a page of rows. What is not set is left out, since a script that
// resumes must repeat its recorded calls exactly.
type rowsArguments struct {
	Name       string `json:"name,omitempty"`
	ID         string `json:"id,omitempty"`
	Attachment string `json:"attachment,omitempty"`
	Rows       bool   `json:"rows"`
	Sheet      string `json:"sheet,omitempty"`
	Offset     int    `json:"offset,omitempty"`
}

// lastRows is how many of a sheet's last rows a script's result quotes. Whoever wrote the script may never have seen
// them, and a total that does not add up the whole column is among them, perhaps above a footer.
const lastRows = 3

// readCSV pages through a tool, so that the broker and the journal see the reading.
func (in *interpreter) readCSV(function string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var name string
	tool, wanted := domain.ToolDocumentRead, rowsArguments{Rows: true}
	if err := starlark.UnpackArgs(function, args, kwargs, "name", &name, "sheet??", &wanted.Sheet, "message??", &wanted.ID); err != nil {
		return nil, err
	}
	if wanted.ID == "" {
		wanted.Name = name
	} else {
		tool, wanted.Attachment = domain.ToolMailRead, name
	}
	var rows []starlark.Value
	var last []string
	for {
		page, err := in.readPage(tool, wanted)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", function, err)
		}
		for _, note := range page.Notes {
			in.note(name, note)
		}
		for i := max(len(page.Rows)-lastRows, 0); i < len(page.Rows); i++ {
			filled := slices.DeleteFunc(slices.Clone(page.Rows[i]), func(cell string) bool { return cell == "" })
			last = append(last, strconv.Quote(domain.Excerpt(strings.Join(filled, " | "), 80)))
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
		if wanted.Offset = page.NextOffset; wanted.Offset == 0 {
			break
		}
	}
	if len(last) > 0 {
		in.note(name, "Its rows end with "+strings.Join(last[max(len(last)-lastRows, 0):], ", ")+". If one is a total, a sum must leave it out.")
	}
	return starlark.NewList(rows), nil
}

func (in *interpreter) note(file, note string) {
	if note = file + ": " + note; !slices.Contains(in.notes, note) {
		in.notes = append(in.notes, note)
	}
}

func (in *interpreter) readPage(tool domain.ToolName, wanted rowsArguments) (sheet.Page, error) {
	arguments, err := domain.Canonical(wanted)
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
	if err := json.Unmarshal(in.parent.ask([]Call{{tool, arguments}}, 0)[0], &outcome); err != nil {
		return sheet.Page{}, err
	}
	if outcome.Status != domain.CallDone {
		return sheet.Page{}, fmt.Errorf("%s %s: %s", tool, outcome.Status, outcome.Error.Message)
	}
	return outcome.Result, nil
}

// Mentions reports whether the script could call a tool: whether it names the tool, or a function that does in turn.
// A function that it only defines, for later scripts, does not count. It runs nothing.
func (p Program) Mentions(tool domain.ToolName) bool {
	if checkSize(p.Source) != nil {
		return false
	}
	file, _, err := parse(scriptFile, p.Source)
	if err != nil {
		return false
	}
	defined := map[string]syntax.Node{}
	for _, function := range p.Library {
		if saved, _, err := parse(function.Name, function.Source); err == nil {
			defined[function.Name] = saved
		}
	}
	var reached []syntax.Node
	for _, statement := range file.Stmts {
		if def, is := statement.(*syntax.DefStmt); is {
			defined[def.Name.Name] = def
		} else {
			reached = append(reached, statement)
		}
	}
	found := false
	for i := 0; i < len(reached) && !found; i++ {
		syntax.Walk(reached[i], func(node syntax.Node) bool {
			switch node := node.(type) {
			case *syntax.Literal:
				found = found || node.Value == string(tool)
			case *syntax.Ident:
				found = found || node.Name == string(tool)
				if definition := defined[node.Name]; definition != nil {
					delete(defined, node.Name)
					reached = append(reached, definition)
				}
			}
			return true
		})
	}
	return found
}
