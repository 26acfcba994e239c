package compat_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/internal/testing/compat"
)

// change replaces the first old with new. It should cause the one break that holds these words, or none.
type change struct{ old, new, words string }

func judge(t *testing.T, compare compat.Comparison, frozen string, changes ...change) {
	t.Helper()
	t.Parallel()
	for _, change := range changes {
		require.Contains(t, frozen, change.old)
		breaks, err := compare([]byte(frozen), []byte(strings.Replace(frozen, change.old, change.new, 1)))
		require.NoError(t, err, change)
		if change.words == "" {
			assert.Empty(t, breaks, change)
		} else if assert.Len(t, breaks, 1, change) {
			assert.Contains(t, breaks[0], change.words)
		}
	}
}

const notes = `{"security": [], "paths": {"/notes": {"post": {"operationId": "add", "summary": "Add",
  "parameters": [{"in": "query", "name": "limit", "schema": {"type": "integer", "minimum": 1, "maximum": 10, "default": 5}}],
  "requestBody": {"content": {"application/json": {"schema": {"$ref": "#/schemas/Draft"}}}},
  "responses": {"201": {"content": {"application/json": {"schema": {"$ref": "#/schemas/Note"}}}}}}}},
"schemas": {
  "Draft": {"required": ["text"], "properties": {"text": {"type": "string", "maxLength": 9}, "tone": {"enum": ["dry", "warm"]}, "tags": {"items": {"type": "number"}}}},
  "Note": {"required": ["id"], "properties": {"id": {"type": "string", "format": "uuid"}, "state": {"enum": ["new", "old"]}, "parent": {"$ref": "#/schemas/Note"}}}}}`

func TestAPIBreaks(t *testing.T) {
	judge(t, compat.APIBreaks, notes,
		change{`"/notes"`, `"/memos"`, "/notes: is gone"},
		change{`"post"`, `"put"`, "/notes post: is gone"},
		change{`"add"`, `"create"`, "operationId"},
		change{`"security": []`, `"security": [{"token": []}]`, "security"},
		change{`"limit"`, `"count"`, "query limit: is gone"},
		change{`"in": "query"`, `"in": "query", "required": true`, "query limit: is newly required"},
		change{`"parameters": [`, `"parameters": [{"in": "header", "name": "X", "required": true}, `, "header X: is newly required"},
		change{`"requestBody": {`, `"requestBody": {"required": true, `, "body: is newly required"},
		change{`"application/json"`, `"text/plain"`, "body application/json: is gone"},
		change{`"201"`, `"200"`, "201: is gone"},
		change{`"maximum": 10`, `"maximum": 9`, "maximum"},
		change{`"minimum": 1`, `"minimum": 2`, "minimum"},
		change{`"default": 5`, `"default": 6`, "default"},
		change{`"maxLength": 9`, `"maxLength": 9, "minLength": 1`, "minLength"},
		change{`"maxLength": 9`, `"pattern": "^a"`, "pattern"},
		change{`"maxLength": 9`, `"enum": ["a"]`, "enum"},
		change{`"maxLength": 9`, `"not": {"const": "a"}`, "not"},
		change{`"Draft": {`, `"Draft": {"additionalProperties": false, `, "additionalProperties"},
		change{`["text"]`, `["text", "tone"]`, "required"},
		change{`"tone"`, `"mood"`, "tone: is gone"},
		change{`"dry", `, ``, "tone: enum"},
		change{`"number"`, `"string"`, "tags[]: type"},
		change{`["id"]`, `[]`, "required"},
		change{`"state"`, `"status"`, "state: is gone"},
		change{`"new", `, ``, "state: enum"},
		change{`"string", "format"`, `["string", "null"], "format"`, "id: type"},
		change{`"uuid"`, `"date"`, "format"},

		change{`"Add"`, `"Write"`, ""},
		change{`"paths": {`, `"paths": {"/memos": {}, `, ""},
		change{`"parameters": [`, `"parameters": [{"in": "header", "name": "X"}, `, ""},
		change{`"minimum": 1, "maximum": 10`, `"maximum": 11, "description": "How many."`, ""},
		change{`"number"`, `["number", "null"]`, ""},
		change{`["text"]`, `[]`, ""},
		change{`"tone"`, `"mood": {}, "tone"`, ""},
		change{`"dry"`, `"dry", "cold"`, ""},
		change{`["id"]`, `["id", "state"]`, ""},
		change{`"new"`, `"new", "lost"`, ""},
	)
}

func TestToolBreaks(t *testing.T) {
	judge(t, compat.ToolBreaks, `{"find": {"class": "read_only", "input": {"properties": {"query": {}}}, "output": {"required": ["hits"]}}}`,
		change{`"find"`, `"search"`, "find: is gone"},
		change{`"read_only"`, `"financial"`, "class"},
		change{`"query"`, `"words"`, "find query: is gone"},
		change{`"input": {`, `"input": {"required": ["query"], `, "required"},
		change{`["hits"]`, `[]`, "find result: required"},
		change{`"query"`, `"limit": {}, "query"`, ""},
	)
}

func TestReplyBreaks(t *testing.T) {
	judge(t, compat.ReplyBreaks, `{"/runs": {"items": [{"id": "a", "error": null, "steps": [], "warnings": [{"code": "new", "message": "New."}]}]}}`,
		change{`"a"`, `"b"`, "id: was a, and is b"},
		change{`"a"`, `{}`, "id: was a"},
		change{`"error": null, `, ``, "error: is gone"},
		change{`[]`, `null`, "steps"},
		change{`"items": [`, `"items": [{}, `, "had 1 items, and has 2"},
		change{`"new"`, `"old"`, "code"},
		change{`"New."`, `"It is new."`, ""},
		change{`"id"`, `"title": "", "id"`, ""},
	)
}

func TestLinesLost(t *testing.T) {
	judge(t, compat.LinesLost, "serve\nserve --listen\n",
		change{"serve\n", "", "serve: is gone"},
		change{"--listen", "--listen-on", "serve --listen"},
		change{"serve\n", "demo\nserve\n", ""},
	)
}
