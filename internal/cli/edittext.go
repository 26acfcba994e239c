package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/format/plaintext"
)

// editorText writes an action for an editor. One with a body is written like a mail, as headers,
// an empty line and the body, if its other arguments fit in headers. Any other is written as JSON.
func editorText(action domain.Action) string {
	fields := display.Fields(action)
	if !fitsHeaders(fields) {
		return indented(action.Arguments)
	}
	var headers strings.Builder
	var body string
	for _, field := range fields {
		if field.Kind == domain.FieldBody {
			body = field.Editable()
			continue
		}
		for value := range strings.SplitSeq(field.Editable(), "\n") {
			fmt.Fprintf(&headers, "%s: %s\n", headerName(field), value)
		}
	}
	// Editors end a file with a line break. One is added here, so that one can be taken off again.
	return headers.String() + "\n" + body + "\n"
}

func fitsHeaders(fields []display.Field) bool {
	hasBody := false
	for _, field := range fields {
		if field.Kind == domain.FieldBody {
			hasBody = true
		} else if field.Label == "" || !field.IsList() && strings.Contains(field.Editable(), "\n") {
			return false
		}
	}
	return hasBody && len(fields) > 1
}

func headerName(field display.Field) string { return strings.ReplaceAll(field.Label, " ", "-") }

var emptyLine = regexp.MustCompile(`\n[ \t]*\n`)

// parseEditorText returns the arguments in what editorText wrote, after a person has changed it.
func parseEditorText(action domain.Action, text string) (json.RawMessage, error) {
	fields := display.Fields(action)
	if !fitsHeaders(fields) {
		return parseJSON("arguments", text)
	}
	if err := domain.CheckText("the text", text); err != nil {
		return nil, err
	}
	parts := emptyLine.Split(plaintext.LF(text), 2)
	if len(parts) < 2 {
		return nil, errors.New("an empty line must stand between the headers and the body")
	}
	values, err := parseHeaders(fields, parts[0])
	if err != nil {
		return nil, err
	}
	return display.EditedArguments(fields, func(field display.Field) string {
		if field.Kind == domain.FieldBody {
			return strings.TrimSuffix(parts[1], "\n")
		}
		return strings.Join(values[field.Argument], "\n")
	})
}

// parseHeaders returns the values that were given for each argument.
func parseHeaders(fields []display.Field, text string) (map[string][]string, error) {
	var names []string
	headers := map[string]display.Field{}
	for _, field := range fields {
		if field.Kind != domain.FieldBody {
			names, headers[strings.ToLower(headerName(field))] = append(names, headerName(field)), field
		}
	}
	values := map[string][]string{}
	for i, line := range strings.Split(text, "\n") {
		name, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch field, known := headers[strings.ToLower(name)]; {
		case !known:
			return nil, fmt.Errorf("line %d: %q is not one of %s; the body starts after an empty line", i+1, domain.Excerpt(name, titleLength), display.Listed(names))
		case value == "", field.IsList() && strings.TrimSpace(value) == "":
		case !field.IsList() && values[field.Argument] != nil:
			return nil, fmt.Errorf("line %d: there can be only one %s", i+1, name)
		default:
			values[field.Argument] = append(values[field.Argument], value)
		}
	}
	return values, nil
}
