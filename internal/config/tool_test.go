package config_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
)

func TestExampleToolIsRead(t *testing.T) {
	t.Parallel()
	settings, err := config.Load("../../examples/countersign.yaml")
	require.NoError(t, err)
	require.Len(t, settings.Tools, 1)
	tool := settings.Tools[0]
	assert.Equal(t, domain.ClassFinancial, tool.Class)
	assert.Equal(t, domain.Duration(5*time.Minute), tool.ReportTimeout())
	assert.JSONEq(t, `{"type": "object", "required": ["order", "cents"], "additionalProperties": false,
		"properties": {"order": {"type": "string"}, "cents": {"type": "integer", "minimum": 1}}}`, string(tool.Schema))
}

func TestMistakeInAToolNamesItsField(t *testing.T) {
	t.Parallel()
	const hold = "name: hold, executor: caller, schema: {type: object}"
	for tools, want := range map[string]string{
		"{name: pay-out, executor: caller, class: financial, schema: {}}":         "tools[0].name",
		"{" + hold + ", class: financial}, {" + hold + ", class: financial}":      "tools[1].name",
		"{name: hold, class: financial, schema: {}}":                              "tools[0].executor",
		"{name: hold, executor: caller, class: financial}":                        "tools[0].schema",
		"{name: hold, executor: caller, class: financial, schema: {type: thing}}": "tools[0].schema",
		"{" + hold + "}": "tools[0].class",
		"{" + hold + ", class: financial, recipient_fields: [payee]}":                 `tools[0].recipient_fields: the tool's schema has no property "payee"`,
		"{" + hold + ", class: read_only}":                                            "tools[0].class",
		"{" + hold + ", class: financial, undo: {tool: free}}":                        "tools[0].undo",
		"{" + hold + ", class: reversible_write, undo: {}}":                           "tools[0].undo.tool",
		"{" + hold + ", class: reversible_write, undo: {tool: a, arguments: {b: c}}}": "tools[0].undo.arguments.b",
		"{" + hold + ", class: financial, report_in: 1m}":                             "report_in",
	} {
		_, err := parse("tools: [" + tools + "]\n")
		assert.ErrorContains(t, err, want, tools)
	}
}
