package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var headers = table[domain.EventHeader]{name: "events", columns: func(h *domain.EventHeader) []column {
	return []column{fixed("header", asJSON(h))}
}}

// HeadersAfter returns what has happened in a run since an event, in order and without content.
func (q Queries) HeadersAfter(ctx context.Context, run domain.RunID, seq int) ([]domain.EventHeader, error) {
	return headers.list(ctx, q, "WHERE run_id = $1 AND seq > $2 ORDER BY seq", run, seq)
}

// ProposalOf returns one of a run's proposals, with its warnings as stored.
func (q Queries) ProposalOf(ctx context.Context, run domain.RunID, id domain.ProposalID) (*domain.Proposal, error) {
	return proposals.get(ctx, q, "WHERE run_id = $1 AND id = $2", run, id)
}

// QuestionOf returns one of a run's questions.
func (q Queries) QuestionOf(ctx context.Context, run domain.RunID, id domain.QuestionID) (*domain.Question, error) {
	return questions.get(ctx, q, "WHERE run_id = $1 AND id = $2", run, id)
}
