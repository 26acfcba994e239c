package activities

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"

	"go.temporal.io/sdk/temporal"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// What an activity returns is kept in Temporal's history, so it holds ids and codes and never an error's text.
// Its errors are marked as benign, which keeps Temporal's SDK from logging them: the run's own record has them.

// result is what an activity returns once Temporal has no more to try. It succeeds only if the step completed with no error,
// so that a send that failed does not look like one that went. Otherwise it is a final error whose details are what is due.
func (a *Activities) result(ctx context.Context, task domain.Task, due runstate.Due) (runstate.Due, error) {
	own := slices.IndexFunc(due.Outcomes, func(outcome runstate.Outcome) bool { return outcome.Step == task.Step })
	if own < 0 {
		outcome, err := a.storedOutcome(context.WithoutCancel(ctx), task)
		if err != nil {
			return runstate.Due{}, forHistory(ctx, task.RunID, err)
		}
		own, due.Outcomes = len(due.Outcomes), append(due.Outcomes, outcome)
	}
	outcome := due.Outcomes[own]
	if outcome.Status == domain.StepCompleted && outcome.Code == "" {
		return due, nil
	}
	kind := cmp.Or(string(outcome.Code), string(outcome.Status))
	return runstate.Due{}, temporal.NewApplicationErrorWithOptions(kind, kind,
		temporal.ApplicationErrorOptions{NonRetryable: true, Details: []any{due}, Category: temporal.ApplicationErrorCategoryBenign})
}

// storedOutcome is for a step that this attempt did not end: an earlier attempt or a command did, or it may not start yet.
func (a *Activities) storedOutcome(ctx context.Context, task domain.Task) (runstate.Outcome, error) {
	step, err := a.Store.Step(ctx, task.RunID, task.Step)
	if err != nil {
		return runstate.Outcome{}, err
	}
	outcome := runstate.Outcome{Step: step.Number, Status: step.Status, ProposalID: step.ProposalID}
	if last := len(step.Attempts) - 1; last >= 0 && step.Attempts[last].Error != nil {
		outcome.Code = step.Attempts[last].Error.Code
	}
	return outcome, nil
}

// forHistory reduces an error to its code, and has Temporal try again unless the run is unknown.
func forHistory(ctx context.Context, run domain.RunID, err error) error {
	if err == nil {
		return nil
	}
	logUncoded(ctx, run, err)
	code := domain.CodeOf(err)
	if code == domain.CodeNotFound {
		// This database has no such run, and never will.
		return temporal.NewNonRetryableApplicationError(string(code), string(code), nil)
	}
	return retry(code)
}

// retry is an error after which Temporal tries again.
func retry(code domain.Code) error {
	return temporal.NewApplicationErrorWithOptions(string(code), string(code), temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

// logUncoded logs an error that has no code of ours, since the run's record does not keep its text.
func logUncoded(ctx context.Context, run domain.RunID, err error) {
	if domain.AsError(err).Unexpected() && !errors.Is(err, context.Canceled) {
		slog.ErrorContext(ctx, "a step failed", "run", run, "cause", err)
	}
}
