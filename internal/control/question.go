package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Question returns a question.
func (c *Control) Question(ctx context.Context, caller domain.Caller, id domain.QuestionID) (*domain.Question, error) {
	return c.Store.Question(ctx, caller, id)
}

// Questions lists questions, oldest first.
func (c *Control) Questions(ctx context.Context, caller domain.Caller, filter domain.QuestionFilter, page domain.PageRequest) (domain.Page[domain.Question], error) {
	return c.Store.Questions(ctx, caller, filter, page)
}

// Answer gives the owner's answer to a question.
func (c *Control) Answer(ctx context.Context, caller domain.Caller, id domain.QuestionID, request domain.AnswerRequest) (*domain.Question, error) {
	if err := caller.RequireOwner("answer a question"); err != nil {
		return nil, err
	}
	question, err := c.Store.Question(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	_, err = c.command(ctx, caller, question.RunID, workflows.SignalAnswer, func(tx *store.RunTx) (err error) {
		if question, err = tx.LoadQuestion(ctx, id); err != nil {
			return err
		}
		return tx.Answer(caller.Actor(), question, request)
	})
	return question, err
}
