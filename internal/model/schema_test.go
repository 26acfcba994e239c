package model_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/testing/fakemodel"
)

// argumentSchemas pairs the schema of one argument with its plain copy.
var argumentSchemas = map[string]string{
	`true`:              `{}`,
	`{"type": "array"}`: `{"type": "array", "items": {}}`,
	`{"type": "string", "description": "A note.", "maxLength": 5000}`:                      `{"type": "string", "description": "A note. (maxLength: 5000)"}`,
	`{"type": "array", "items": {"const": "x"}, "uniqueItems": true, "maxItems": 1000}`:    `{"type": "array", "items": {"type": "string", "enum": ["x"]}, "description": "(maxItems: 1000)"}`,
	`{"type": ["integer", "null"], "enum": [1, 2, null]}`:                                  `{"type": "integer", "description": "(one of: [1,2])"}`,
	`{"type": ["string", "number"]}`:                                                       `{"description": "(type: string or number)"}`,
	`{"anyOf": [{"type": "string"}, {"type": "null"}], "description": "A name."}`:          `{"type": "string", "description": "A name."}`,
	`{"oneOf": [{"type": "string"}, {"type": "integer"}]}`:                                 `{"anyOf": [{"type": "string"}, {"type": "integer"}]}`,
	`{"properties": {"a": {}, "never": false}, "required": ["a", "ghost"]}`:                `{"type": "object", "properties": {"a": {}}, "required": ["a"]}`,
	`{"allOf": [{"properties": {"a": {}}}, {"properties": {"b": {}}, "required": ["b"]}]}`: `{"type": "object", "properties": {"a": {}, "b": {}}, "required": ["b"]}`,
	`{"$ref": "https://example.org/schema.json", "description": "Elsewhere."}`:             `{"description": "Elsewhere."}`,
	`{"$ref": "#/$defs/tree"}`:                                                             `{"type": "object", "properties": {"children": {"type": "array", "items": {"type": "object"}}}}`,
}

func withArgument(schema string) string {
	return `{"type": "object", "properties": {"x": ` + schema + `},
		"$defs": {"tree": {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/tree"}}}}}}`
}

func plain(t *testing.T, schema string) string {
	t.Helper()
	copied, err := model.PlainSchema(json.RawMessage(schema))
	require.NoError(t, err)
	return string(copied)
}

func TestPlainCopyKeepsWhatAnArgumentMeans(t *testing.T) {
	t.Parallel()
	for schema, want := range argumentSchemas {
		assert.JSONEq(t, `{"type": "object", "properties": {"x": `+want+`}}`, plain(t, withArgument(schema)), schema)
	}
}

const rootChoice = `{"oneOf": [
	{"properties": {"kind": {"const": "page"}, "id": {"type": "string"}}, "required": ["kind", "id"]},
	{"properties": {"kind": {"const": "link"}, "url": {"type": "string"}}, "required": ["kind", "url"]}]}`

func TestChoiceAtTheRootBecomesOneObject(t *testing.T) {
	t.Parallel()
	assert.JSONEq(t, `{"type": "object", "required": ["kind"],
		"properties": {"kind": {"type": "string", "enum": ["link", "page"]}, "id": {"type": "string"}, "url": {"type": "string"}}}`, plain(t, rootChoice))
	assert.JSONEq(t, `{"type": "object", "properties": {}}`, plain(t, `{}`))
}

func TestReferencesCannotMakeTheCopyGrowWithoutEnd(t *testing.T) {
	t.Parallel()
	for _, level := range []string{`{"allOf": [%[1]s, %[1]s, %[1]s]}`, `{"anyOf": [%[1]s, %[1]s, %[1]s]}`, `{"properties": {"a": %[1]s, "b": %[1]s, "c": %[1]s, "d": %[1]s, "e": %[1]s}}`} {
		var levels []string
		for i := range 60 {
			levels = append(levels, fmt.Sprintf(level, fmt.Sprintf(`{"$ref": "#/levels/%d"}`, i+1)))
		}
		assert.Less(t, len(plain(t, `{"properties": {"x": {"$ref": "#/levels/0"}}, "levels": [`+strings.Join(levels, ",")+`]}`)), 128<<10)
	}
}

// FuzzPlainSchema holds that every provider takes the copy, whatever the source, and that it is the same each time.
func FuzzPlainSchema(f *testing.F) {
	f.Add(rootChoice)
	for schema := range argumentSchemas {
		f.Add(schema)
		f.Add(withArgument(schema))
	}
	f.Fuzz(func(t *testing.T, schema string) {
		copied, err := model.PlainSchema(json.RawMessage(schema))
		if err != nil {
			return
		}
		require.NoError(t, fakemodel.CheckSchema(copied), string(copied))
		require.Equal(t, string(copied), plain(t, schema))
	})
}
