package broker

import (
	"context"
	"encoding/json"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/store"
)

// AskOwner is served by the broker itself, since its result comes from a person.
var AskOwner = connector.Tool{
	Name:  domain.ToolAskOwner,
	Class: domain.ClassReadOnly,
	Description: "Ask the owner a question and wait for the answer. Use it for what only they can know or decide, " +
		"and not to ask for approval, which every action gets anyway.",
	Schema: `{"type": "object", "additionalProperties": false, "required": ["question"], "properties": {
		"question": {"type": "string", "minLength": 1, "maxLength": 20000},
		"choices": {"type": "array", "maxItems": 20, "items": {"type": "string", "minLength": 1, "maxLength": 500}, "description": "Suggested answers."}}}`,
}

func ask(ctx context.Context, tx *store.RunTx, lease runstate.Lease, arguments json.RawMessage) error {
	question, err := connector.Decode[domain.Ask](arguments)
	if err != nil {
		return err
	}
	if err := tx.CountEscalations(ctx); err != nil {
		return err
	}
	return tx.Ask(lease, question)
}
