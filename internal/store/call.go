package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// openCall repeats the condition of the index calls_open.
const openCall = "(status IN ('running', 'pending', 'unknown') OR untold)"

var calls = table[domain.Call]{name: "calls", noun: "call", key: 1, columns: func(c *domain.Call) []column {
	return []column{
		fixed("id", &c.ID), fixed("run_id", &c.RunID), fixed("number", &c.Number), fixed("kind", &c.Kind), fixed("tool", &c.Tool),
		fixed("arguments", asJSON(&c.Arguments)), fixed("key", &c.Key), fixed("reason", &c.Reason),
		fixed("alternative", &c.Alternative), fixed("expires_in", &c.ExpiresIn), fixed("created_at", asTime(&c.CreatedAt)),
		mutable("status", &c.Status), mutable("step", &c.Step), mutable("result", asJSON(&c.Result)), mutable("error", asJSON(&c.Error)),
		mutable("verdict", asJSON(&c.Verdict)), mutable("proposal_id", &c.ProposalID), mutable("question_id", &c.QuestionID),
		mutable("edited", &c.Edited), mutable("told", &c.Told), mutable("untold", &c.Untold),
	}
}}

// Call returns one of a run's calls.
func (q Queries) Call(ctx context.Context, run domain.RunID, id domain.CallID) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE run_id = $1 AND id = $2", run, id)
}

// CallByKey returns the run's call with this key.
func (q Queries) CallByKey(ctx context.Context, run domain.RunID, key string) (*domain.Call, error) {
	return calls.get(ctx, q, "WHERE run_id = $1 AND key = $2 AND key <> ''", run, key)
}

// Calls lists a run's calls in order.
func (q Queries) Calls(ctx context.Context, run domain.RunID, request domain.PageRequest) (domain.Page[domain.Call], error) {
	return pageByNumber(ctx, q, calls, inRun(run), "number", request, func(c domain.Call) int { return c.Number })
}
