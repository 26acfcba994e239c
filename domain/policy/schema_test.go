package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain/policy"
)

func TestSchemaHasThePropertiesOfWhatItApplies(t *testing.T) {
	t.Parallel()
	const buyer = `{"properties": {"buyer": {}}}`
	for text, want := range map[string]bool{
		buyer: true,
		`{"$ref": "#/$defs/order", "$defs": {"order": ` + buyer + `}}`: true,
		`{"allOf": [{}, {"oneOf": [` + buyer + `]}]}`:                  true,
		`{"anyOf": [{"if": {}, "then": ` + buyer + `}]}`:               true,
		`{"properties": {"order": ` + buyer + `}}`:                     false,
		`{"not": ` + buyer + `}`:                                       false,
		`{"anyOf": [{}, {"$ref": "#"}]}`:                               false,
	} {
		schema, err := policy.CompileSchema("schema", []byte(text))
		require.NoError(t, err)
		assert.Equal(t, want, schema.Has("buyer"), text)
	}
}
