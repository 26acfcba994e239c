package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
)

// SaveCase keeps a run that has ended as a test case.
func (c *Control) SaveCase(ctx context.Context, caller domain.Caller, key Key, request domain.CaseRequest) (*domain.Case, error) {
	if err := domain.FirstError(caller.RequireOwner("save a case"), domain.Require("run_id", string(request.RunID), domain.CheckLine)); err != nil {
		return nil, err
	}
	if _, err := c.ownedRun(ctx, caller, request.RunID); err != nil {
		return nil, err
	}
	var id domain.CaseID
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		run, err := tx.LockRun(ctx, request.RunID)
		if err != nil {
			return err
		}
		id, err = createOnce(ctx, tx, caller, key, "case", request, func() (domain.CaseID, error) { return run.AddCase(ctx, request) })
		return err
	}); err != nil {
		return nil, err
	}
	return c.Case(ctx, caller, id)
}

// Case returns a case.
func (c *Control) Case(ctx context.Context, caller domain.Caller, id domain.CaseID) (*domain.Case, error) {
	if err := caller.RequireOwner("use cases"); err != nil {
		return nil, err
	}
	return c.Store.Case(ctx, caller.Owner, id)
}

// Cases lists cases, newest first.
func (c *Control) Cases(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Case], error) {
	if err := caller.RequireOwner("use cases"); err != nil {
		return domain.Page[domain.Case]{}, err
	}
	return c.Store.Cases(ctx, caller.Owner, page)
}

// DeleteCase removes a case, and returns it as it was. Past evaluations keep their scores.
func (c *Control) DeleteCase(ctx context.Context, caller domain.Caller, id domain.CaseID) (*domain.Case, error) {
	saved, err := c.Case(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return saved, c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error { return tx.DeleteCase(ctx, id) })
}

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

// Evaluation returns an evaluation, first waiting up to the given time until more than ended of its trials have ended.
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
	// Only the first few can be running. The sweep signals the rest.
	for _, trial := range cancelled[:min(len(cancelled), 2*policy.TrialsAtOnce)] {
		notify(ctx, trial, c.Signaler.Cancel)
	}
	return c.Store.Evaluation(ctx, caller.Owner, id)
}

// evaluationPlan is a new evaluation with what its trials are made from.
type evaluationPlan struct {
	domain.Evaluation
	cases []domain.Case
	// sides are the current version and the candidate.
	sides [2]domain.Profile
}

func planEvaluation(ctx context.Context, tx *store.Tx, owner domain.Owner, content domain.ProfileRequest, wanted []domain.CaseID) (plan evaluationPlan, err error) {
	all, err := tx.LockCases(ctx, owner)
	if err != nil {
		return plan, err
	}
	if plan.cases, err = policy.PickCases(all, wanted, content.Name); err != nil {
		return plan, err
	}
	candidate, err := tx.VersionOf(ctx, owner, content)
	if err != nil {
		return plan, err
	}
	current, err := tx.ProfileOrNone(ctx, owner, content.Name, 0)
	if err != nil {
		return plan, err
	}
	plan.sides, plan.Evaluation = [2]domain.Profile{current, *candidate}, domain.Evaluation{Owner: owner, Profile: content.Name, Current: current.Version, Candidate: candidate.Version}
	err = tx.AddEvaluation(ctx, &plan.Evaluation)
	return plan, err
}

// admitTrials adds all the trials, and returns those that start at once. It works backwards, since each trial names the one that starts after it.
func (c *Control) admitTrials(ctx context.Context, tx *store.Tx, caller domain.Caller, plan evaluationPlan) ([]domain.RunID, error) {
	count := 2 * len(plan.cases)
	ids := make([]domain.RunID, count+policy.TrialsAtOnce)
	for i := count - 1; i >= 0; i-- {
		saved, side := plan.cases[i/2], plan.sides[i%2]
		trial := domain.Trial{EvaluationID: plan.ID, CaseID: saved.ID, Number: i + 1, Wanted: saved.Wanted, Next: ids[i+policy.TrialsAtOnce]}
		run, err := c.admitTrial(ctx, tx, caller, saved, side, trial)
		if cause := domain.AsError(err); cause != nil && !cause.Unexpected() {
			return nil, domain.Errorf(cause.Code, "case %s cannot be tried under the %s: %v", saved.ID, []string{"current version", "candidate"}[i%2], cause)
		}
		if err != nil {
			return nil, err
		}
		if ids[i], run.Run.Progress.Queued = run.Run.ID, i >= policy.TrialsAtOnce; i < policy.TrialsAtOnce {
			run.NeedsWake()
		}
	}
	return ids[:min(count, policy.TrialsAtOnce)], nil
}

// admitTrial needs no lock on the Work Item, since no revision supersedes a trial.
func (c *Control) admitTrial(ctx context.Context, tx *store.Tx, caller domain.Caller, saved domain.Case, tried domain.Profile, trial domain.Trial) (*store.RunTx, error) {
	source, err := tx.Run(ctx, saved.RunID)
	if err != nil {
		return nil, err
	}
	under, err := tx.ProfileOrNone(ctx, caller.Owner, source.Contract.Profile.Name, source.Contract.Profile.Version)
	if err != nil {
		return nil, err
	}
	item, err := tx.WorkItem(ctx, saved.WorkItemID, saved.Revision)
	if err != nil {
		return nil, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	admitted, err := policy.Admit(policy.TrialRequest(*source, under, tried, c.offer(caller)), caller, *item, c.offer(caller), now)
	if err != nil {
		return nil, err
	}
	trial.AsOf = source.CreatedAt
	admitted.Contract.Trial, admitted.Contract.CorrelationID = trial, string(trial.EvaluationID)
	run, err := tx.AddRun(ctx, *admitted)
	if err == nil {
		run.Begin(caller.Actor(), *item)
	}
	return run, err
}
