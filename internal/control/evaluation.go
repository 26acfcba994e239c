package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// Evaluate admits all of an evaluation's trials in one commit, and starts the first few. Each starts another as it ends.
func (c *Control) Evaluate(ctx context.Context, caller domain.Caller, key Key, request domain.EvaluationRequest) (*domain.Evaluation, error) {
	change, err := c.candidate(ctx, caller, request.Candidate)
	if err != nil {
		return nil, err
	}
	var id domain.EvaluationID
	var first []domain.RunID
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		id, err = createOnce(ctx, tx, caller, key, "evaluation", request, func() (domain.EvaluationID, error) {
			plan, err := planEvaluation(ctx, tx, caller.Owner, change.Content(), request.Cases)
			if err == nil {
				first, err = c.admitTrials(ctx, tx, caller, plan)
			}
			return plan.ID, err
		})
		return err
	}); err != nil {
		return nil, err
	}
	for _, trial := range first {
		notify(ctx, trial, c.Signaler.Start)
	}
	return c.Store.Evaluation(ctx, caller.Owner, id)
}

// Evaluation returns an evaluation, first waiting up to the given time for more than so many of its trials to have ended.
func (c *Control) Evaluation(ctx context.Context, caller domain.Caller, id domain.EvaluationID, ended int, wait time.Duration) (*domain.Evaluation, error) {
	if err := caller.RequireOwner("read evaluations"); err != nil {
		return nil, err
	}
	changed, stop := c.Store.WatchOwner(caller.Owner)
	defer stop()
	return awaitOn(ctx, c, changed, min(wait, MaxWait), func() (*domain.Evaluation, error) { return c.Store.Evaluation(ctx, caller.Owner, id) },
		func(evaluation *domain.Evaluation) bool {
			return wait == 0 || evaluation.Ended > ended || evaluation.Status.Ended()
		})
}

// Evaluations lists evaluations, newest first.
func (c *Control) Evaluations(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Evaluation], error) {
	if err := caller.RequireOwner("read evaluations"); err != nil {
		return domain.Page[domain.Evaluation]{}, err
	}
	return c.Store.Evaluations(ctx, caller.Owner, page)
}

// CancelEvaluation cancels the trials that have not ended. Cancelling again is harmless.
func (c *Control) CancelEvaluation(ctx context.Context, caller domain.Caller, id domain.EvaluationID) (*domain.Evaluation, error) {
	if _, err := c.Evaluation(ctx, caller, id, 0, 0); err != nil {
		return nil, err
	}
	var cancelled []domain.RunID
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		cancelled, err = tx.CancelEvaluation(ctx, id, caller.Actor())
		return err
	}); err != nil {
		return nil, err
	}
	// The first are those that may be at work. The sweep tells the rest.
	for _, trial := range cancelled[:min(len(cancelled), 2*domain.TrialsAtOnce)] {
		notify(ctx, trial, c.Signaler.Cancel)
	}
	return c.Store.Evaluation(ctx, caller.Owner, id)
}
