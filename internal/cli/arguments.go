package cli

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// showArguments gives each argument in full: as JSON, or line by line if it is text of several lines.
func (c *console) showArguments(arguments json.RawMessage) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(arguments, &fields) != nil || len(fields) == 0 {
		c.field("Arguments", compact(arguments))
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var text string
		if json.Unmarshal(fields[name], &text) == nil && strings.Contains(text, "\n") {
			c.field("Argument", argumentName(name)+":")
			c.field("", text)
		} else {
			c.field("Argument", argumentName(name)+": "+compact(fields[name]))
		}
	}
}

// argumentName quotes a name that could pass for a name and a value.
func argumentName(name string) string {
	if plainWord.MatchString(name) && !strings.ContainsAny(name, ":=") {
		return name
	}
	return strconv.Quote(name)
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
