package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

// Terms with no view are those that v0.1.0 stored, and its archives verify only while their rows read as they did.
func TestWhatAnAuditRowSaysOfAnAction(t *testing.T) {
	t.Parallel()
	titled := &domain.View{Fields: []domain.ViewField{{Argument: "topic", Label: "Topic", Kind: domain.FieldTitle}}}
	for want, action := range map[string]domain.Action{
		"Lunch":                       {Tool: domain.ToolMailSend, Arguments: []byte(`{"to":["ada@example.org"],"subject":"Lunch","body":"At one."}`)},
		"":                            {Tool: domain.ToolMailSend, Arguments: []byte(`{"to":["ada@example.org"],"subject":"","body":"At one."}`)},
		"kind: user, text: Be brief.": {Tool: domain.ToolMemoryWrite, Arguments: []byte(`{"kind":"user","text":"Be brief."}`)},
		"name: books":                 {Tool: domain.ToolProfilePropose, Arguments: []byte(`{"name":"books"}`)},
		"Budget":                      {View: titled, Arguments: []byte(`{"room":"Attic","topic":"Budget"}`)},
		"room: Attic, topic: null":    {View: titled, Arguments: []byte(`{"room":"Attic","topic":null}`)},
	} {
		var row domain.AuditRow
		row.Describe(&domain.Terms{Action: action})
		assert.Equal(t, want, row.What)
	}
}
