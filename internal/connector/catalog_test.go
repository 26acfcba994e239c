package connector_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/connector"
)

func TestValidateNamesTheFieldAndTakesNullAsLeftOut(t *testing.T) {
	t.Parallel()
	catalog, err := connector.NewCatalog(connector.Tool{Name: "note", Schema: `{"type": "object", "additionalProperties": false, "required": ["to"],
		"properties": {"to": {"type": "array", "items": {"type": "string"}}, "text": {"type": "string"}}}`})
	require.NoError(t, err)
	_, err = catalog.Validate("note", json.RawMessage(`{"to": [], "text": null}`))
	require.NoError(t, err)

	for arguments, want := range map[string]string{
		`{"to": null}`:              `^arguments: .*'to'`,
		`{"to": [1]}`:               `^arguments\.to\[0\]: `,
		`{"to": [], "text": 1}`:     `^arguments\.text: `,
		`{"to": [], "TO": []}`:      `^arguments: .*'TO'`,
		`{"to": [], "other": null}`: `^arguments: .*'other'`,
	} {
		_, err := catalog.Validate("note", json.RawMessage(arguments))
		require.Equal(t, domain.CodeInvalid, domain.CodeOf(err), arguments)
		assert.Regexp(t, want, err.Error())
	}
}

func TestToolOfAnUnknownClassIsTakenToHaveAnEffect(t *testing.T) {
	t.Parallel()
	catalog, err := connector.NewCatalog(connector.Tool{Name: "note", Schema: `{}`})
	require.NoError(t, err)
	assert.Equal(t, domain.StepAssurance, catalog.StepKind(domain.CallRequest{Tool: "note"}))
}

func TestASlipInAViewStopsTheStart(t *testing.T) {
	t.Parallel()
	title := domain.ViewField{Argument: "a", Label: "A", Kind: domain.FieldTitle}
	start := func(second domain.ViewField) error {
		_, err := connector.NewCatalog(connector.Tool{Name: "note_add", Schema: `{"type": "object", "properties": {"a": {}, "b": {}}}`,
			View: &domain.View{Fields: []domain.ViewField{title, second}}})
		return err
	}
	require.NoError(t, start(domain.ViewField{Argument: "b", Label: "B"}))
	for slip, second := range map[string]domain.ViewField{
		"unknown argument":  {Argument: "c", Label: "B"},
		"repeated argument": {Argument: "a", Label: "B"},
		"no label":          {Argument: "b"},
		"repeated label":    {Argument: "b", Label: "a"},
		"colon":             {Argument: "b", Label: "B:"},
		"unknown kind":      {Argument: "b", Label: "B", Kind: "table"},
		"second title":      {Argument: "b", Label: "B", Kind: domain.FieldTitle},
	} {
		require.Error(t, start(second), slip)
	}
}
