package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
)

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
	if plan.cases, err = domain.PickCases(all, wanted, content.Name); err != nil {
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

// admitTrials returns the trials that start at once. It goes from the last, since each names the one that waits for it.
func (c *Control) admitTrials(ctx context.Context, tx *store.Tx, caller domain.Caller, plan evaluationPlan) ([]domain.RunID, error) {
	count := 2 * len(plan.cases)
	ids := make([]domain.RunID, count+domain.TrialsAtOnce)
	for i := count - 1; i >= 0; i-- {
		saved, side := plan.cases[i/2], plan.sides[i%2]
		trial := domain.Trial{EvaluationID: plan.ID, CaseID: saved.ID, Number: i + 1, Wanted: saved.Wanted, Next: ids[i+domain.TrialsAtOnce]}
		run, err := c.admitTrial(ctx, tx, caller, saved, side, trial)
		if cause := domain.AsError(err); cause != nil && !cause.Unexpected() {
			return nil, domain.Errorf(cause.Code, "case %s cannot be tried under the %s: %v", saved.ID, []string{"current version", "candidate"}[i%2], cause)
		}
		if err != nil {
			return nil, err
		}
		if ids[i], run.Run.Progress.Queued = run.Run.ID, i >= domain.TrialsAtOnce; i < domain.TrialsAtOnce {
			run.NeedsWake()
		}
	}
	return ids[:min(count, domain.TrialsAtOnce)], nil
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
