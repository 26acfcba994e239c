package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

var steps = table[domain.Step]{name: "steps", noun: "step", key: 2, columns: func(s *domain.Step) []column {
	return []column{
		fixed("run_id", &s.RunID), fixed("number", &s.Number), fixed("kind", &s.Kind), fixed("tool", &s.Tool),
		fixed("call_id", &s.CallID), fixed("proposal_id", &s.ProposalID), fixed("created_at", asTime(&s.CreatedAt)),
		mutable("status", &s.Status), mutable("attempts", asJSON(&s.Attempts)), mutable("not_before", asTime(&s.NotBefore)),
		mutable("failures", &s.Failures), mutable("needs_connection", &s.NeedsConnection), mutable("is_open", &s.Open),
	}
}}

// Steps lists a run's steps in order.
func (q Queries) Steps(ctx context.Context, run domain.RunID, request domain.PageRequest) (domain.Page[domain.Step], error) {
	return pageByNumber(ctx, q, steps, inRun(run), "number", request, func(s domain.Step) int { return s.Number })
}

// Work is what an attempt has been given to do: its lease, and the records as they stood when it got it.
type Work struct {
	Lease    domain.Lease
	Run      domain.Run
	Call     *domain.Call
	Proposal *domain.Proposal
}

// Acquire starts an attempt at a task's step. The work is nil if the step is not due.
func (s *Store) Acquire(ctx context.Context, task domain.Task) (*Work, domain.Due, error) {
	var work *Work
	due, err := s.UpdateRun(ctx, task.RunID, func(tx *RunTx) error {
		if step := tx.Step(task.Step); step == nil || step.Kind != task.Kind {
			return nil
		}
		if lease, ok := tx.Acquire(task.Step); ok {
			step := tx.Step(task.Step)
			work = &Work{Lease: lease, Run: *tx.Run, Call: tx.Call(step.CallID), Proposal: tx.Proposal(step.ProposalID)}
		}
		return nil
	})
	return work, due, err
}
