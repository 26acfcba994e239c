package store

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var steps = table[domain.Step]{name: "steps", noun: "step", key: 2, columns: func(s *domain.Step) []column {
	return []column{
		fixed("run_id", &s.RunID), fixed("number", &s.Number), fixed("kind", &s.Kind), fixed("tool", &s.Tool),
		fixed("call_id", &s.CallID), fixed("proposal_id", &s.ProposalID), fixed("created_at", asTime(&s.CreatedAt)),
		mutable("status", &s.Status), mutable("attempts", asJSON(&s.Attempts)), mutable("not_before", asTime(&s.NotBefore)),
		mutable("failures", &s.Failures), mutable("needed_provider", &s.NeededProvider), mutable("is_open", &s.Open),
		mutable("delay", asJSON(&s.Delay)), mutable("hold", &s.Hold),
	}
}}

// Steps lists a run's steps in order.
func (q Queries) Steps(ctx context.Context, run domain.RunID, request domain.PageRequest) (domain.Page[domain.Step], error) {
	return pageByNumber(ctx, q, steps, inRun(run), "number", request, func(s domain.Step) int { return s.Number })
}

// Step returns one of a run's steps.
func (q Queries) Step(ctx context.Context, run domain.RunID, number int) (*domain.Step, error) {
	return steps.get(ctx, q, "WHERE run_id = $1 AND number = $2", run, number)
}

// Work is what an attempt has been given to do: its lease, and the records as they stood when it got it.
type Work struct {
	Lease    runstate.Lease
	Run      domain.Run
	Call     *domain.Call
	Proposal *domain.Proposal
}

// Begin does the first part of an attempt in the transaction that takes its lease, which spares it one of its own.
// It must read through that transaction, and may not use the network. It returns what is left to do, or nil.
type Begin func(context.Context, *RunTx, Work) (Rest, error)

// Rest is the part of an attempt that follows once its lease has been committed.
type Rest func(context.Context) (runstate.Due, error)

// Afterwards is the Begin of work that has no first part.
func Afterwards(do func(context.Context, Work) (runstate.Due, error)) Begin {
	return func(_ context.Context, _ *RunTx, work Work) (Rest, error) {
		return func(ctx context.Context) (runstate.Due, error) { return do(ctx, work) }, nil
	}
}

// Acquire starts an attempt at a task's step, and calls begin with it, unless the step is not due.
func (s *Store) Acquire(ctx context.Context, task domain.Task, begin func(*RunTx, Work)) (runstate.Due, error) {
	return s.UpdateRun(ctx, task.RunID, func(tx *RunTx) error {
		if step := tx.Step(task.Step); step == nil || step.Kind != task.Kind {
			return nil
		}
		if lease, ok := tx.Acquire(task.Step); ok {
			step := tx.Step(task.Step)
			begin(tx, Work{Lease: lease, Run: *tx.Run, Call: tx.Call(step.CallID), Proposal: tx.Proposal(step.ProposalID)})
		}
		return nil
	})
}
