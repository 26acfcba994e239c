package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// GetQuestion returns a question.
func (c *Client) GetQuestion(ctx context.Context, id domain.QuestionID) (domain.Question, error) {
	return get[domain.Question](ctx, c, at("questions", id))
}

// ListQuestions lists questions, oldest first.
func (c *Client) ListQuestions(ctx context.Context, filter domain.QuestionFilter) List[domain.Question] {
	return list[domain.Question](ctx, c, "/questions", map[string]string{"owner": string(filter.Owner),
		"run_id": string(filter.RunID), "root_id": string(filter.RootID), "status": string(filter.Status)})
}

// AnswerQuestion answers a question.
func (c *Client) AnswerQuestion(ctx context.Context, id domain.QuestionID, request domain.AnswerRequest) (domain.Question, error) {
	return post[domain.Question](ctx, c, at("questions", id)+"/answer", request)
}
