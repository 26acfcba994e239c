package client

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/countersign/countersign/domain"
)

// SaveCase keeps a run that has ended as a test case.
func (c *Client) SaveCase(ctx context.Context, request domain.CaseRequest) (domain.Case, error) {
	return post[domain.Case](ctx, c, "/cases", request)
}

// GetCase returns a test case.
func (c *Client) GetCase(ctx context.Context, id domain.CaseID) (domain.Case, error) {
	return get[domain.Case](ctx, c, at("cases", id))
}

// ListCases lists test cases, newest first.
func (c *Client) ListCases(ctx context.Context) List[domain.Case] {
	return list[domain.Case](ctx, c, "/cases", nil)
}

// DeleteCase removes a test case.
func (c *Client) DeleteCase(ctx context.Context, id domain.CaseID) (domain.Case, error) {
	return exchange[domain.Case](ctx, c, http.MethodDelete, at("cases", id), nil)
}

// StartEvaluation starts an evaluation, which goes on without the client.
func (c *Client) StartEvaluation(ctx context.Context, request domain.EvaluationRequest) (domain.Evaluation, error) {
	return post[domain.Evaluation](ctx, c, "/evaluations", request)
}

// GetEvaluation returns an evaluation as it stands.
func (c *Client) GetEvaluation(ctx context.Context, id domain.EvaluationID) (domain.Evaluation, error) {
	return get[domain.Evaluation](ctx, c, at("evaluations", id))
}

// AwaitEvaluation returns an evaluation again once another of its trials has ended, or the time is up.
func (c *Client) AwaitEvaluation(ctx context.Context, known domain.Evaluation, wait time.Duration) (domain.Evaluation, error) {
	return get[domain.Evaluation](ctx, c, fmt.Sprintf("%s?ended=%d&wait=%s", at("evaluations", known.ID), known.Ended, wait))
}

// ListEvaluations lists evaluations, newest first.
func (c *Client) ListEvaluations(ctx context.Context) List[domain.Evaluation] {
	return list[domain.Evaluation](ctx, c, "/evaluations", nil)
}

// CancelEvaluation cancels the trials that have not ended.
func (c *Client) CancelEvaluation(ctx context.Context, id domain.EvaluationID) (domain.Evaluation, error) {
	return exchange[domain.Evaluation](ctx, c, http.MethodPost, at("evaluations", id)+"/cancel", nil)
}
