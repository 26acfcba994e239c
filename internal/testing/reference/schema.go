package reference

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// schema is the part of JSON Schema that the API and the tools use.
type schema struct {
	Ref                                                     string `json:"$ref"`
	Type, Default                                           any
	Description, Format, ContentEncoding                    string
	Enum                                                    []any
	Required                                                []string
	Properties                                              map[string]*schema
	Items                                                   *schema
	AdditionalProperties                                    json.RawMessage
	Minimum, ExclusiveMinimum, Maximum, MaxLength, MaxItems json.Number
}

// kind says what values a schema takes. The function named words a reference.
func (s *schema) kind(named func(string) string) string {
	// A type that can be null is listed first.
	kind, _, _ := strings.Cut(strings.Trim(fmt.Sprint(s.Type), "[]"), " ")
	var values schema
	switch {
	case s.Ref != "":
		return named(path.Base(s.Ref))
	case len(s.Enum) > 0:
		return code(strings.Fields(fmt.Sprintln(s.Enum...))...)
	case s.Items != nil:
		return "list of " + s.Items.kind(named)
	case s.Properties == nil && json.Unmarshal(s.AdditionalProperties, &values) == nil && (values.Ref != "" || values.Type != nil):
		return "map of " + values.kind(named)
	case s.Format == "date-time":
		return "time"
	case s.ContentEncoding != "":
		return s.ContentEncoding
	case s.Type == nil:
		return "any JSON"
	default:
		return kind
	}
}

// meaning is the description with the bounds and the default.
func (s *schema) meaning() string {
	sentences := []string{inline(s.Description)}
	for _, bound := range []struct {
		words  string
		number json.Number
	}{{"At least %s.", s.Minimum}, {"Above %s.", s.ExclusiveMinimum}, {"At most %s.", s.Maximum}, {"At most %s characters.", s.MaxLength}, {"At most %s items.", s.MaxItems}} {
		if number, err := bound.number.Float64(); err == nil {
			sentences = append(sentences, fmt.Sprintf(bound.words, grouped(int64(number))))
		}
	}
	if s.Default != nil {
		sentences = append(sentences, fmt.Sprintf("Default: %v.", s.Default))
	}
	return strings.TrimSpace(strings.Join(sentences, " "))
}

// fields has a row for each property, the required ones first, and for those of an object inside it that has no name.
func (s *schema) fields(prefix string, named func(string) string) (rows [][]string) {
	for _, required := range []bool{true, false} {
		for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
			if field := s.Properties[name]; slices.Contains(s.Required, name) == required {
				rows = append(rows, []string{fieldName(prefix+name, required), field.kind(named), field.meaning()})
				rows = append(rows, field.fields(prefix+name+".", named)...)
				if field.Items != nil {
					rows = append(rows, field.Items.fields(prefix+name+"[].", named)...)
				}
			}
		}
	}
	return rows
}

func fieldName(name string, required bool) string {
	if required {
		return "**" + code(name) + "**"
	}
	return code(name)
}
