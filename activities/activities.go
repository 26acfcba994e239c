// Package activities does the steps of a run for Temporal. Each commits its work and returns what is due next.
// Run again, it finds that work done and repeats nothing.
package activities

import (
	"context"
	"errors"
	"log/slog"

	"go.temporal.io/sdk/temporal"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/agent"
	"github.com/countersign/countersign/internal/broker"
	"github.com/countersign/countersign/internal/relay"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/internal/webhook"
)

// Activities are the activities, over the parts that do the work.
type Activities struct {
	Store  *store.Store
	Agent  *agent.Agent
	Broker *broker.Broker
	Relay  *relay.Relay

	Webhooks webhook.Endpoints
}

// Review reads what is due, and lapses what has run out.
func (a *Activities) Review(ctx context.Context, id domain.RunID) (runstate.Due, error) {
	due, err := a.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		tx.Woken()
		return nil
	})
	return due, forHistory(ctx, id, err)
}

// Cancel is Review for a workflow that has been asked to stop. Unless the owner asked, an operator did.
func (a *Activities) Cancel(ctx context.Context, id domain.RunID) (runstate.Due, error) {
	due, err := a.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
		tx.Woken()
		tx.Abort()
		return nil
	})
	return due, forHistory(ctx, id, err)
}

// ModelTurn takes one turn of the built-in agent.
func (a *Activities) ModelTurn(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, a.Agent.Begin)
}

// ToolCall serves a call that has no effect.
func (a *Activities) ToolCall(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, a.Broker.Begin)
}

// Assurance judges a call that has an effect and proposes it, or judges the run itself.
func (a *Activities) Assurance(ctx context.Context, task domain.Task) (runstate.Due, error) {
	if task.Step > 0 {
		return a.attempt(ctx, task, a.Broker.Begin)
	}
	due, err := a.Broker.AssureRun(ctx, task.RunID)
	return due, forHistory(ctx, task.RunID, err)
}

// Record does the internal step of an advance.
func (a *Activities) Record(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, store.Afterwards(func(ctx context.Context, work store.Work) (runstate.Due, error) {
		return a.Store.UpdateRun(ctx, work.Run.ID, func(tx *store.RunTx) error { return tx.CompleteRecordStep(work.Lease) })
	}))
}

// Script takes a script on, now that its calls have outcomes.
func (a *Activities) Script(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, store.Afterwards(a.Broker.Resume))
}

// Act claims an approved proposal and carries it out.
func (a *Activities) Act(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, store.Afterwards(a.Relay.Act))
}

// Reconcile looks once for proof of an action whose outcome is unknown.
func (a *Activities) Reconcile(ctx context.Context, task domain.Task) (runstate.Due, error) {
	return a.attempt(ctx, task, store.Afterwards(a.Relay.Reconcile))
}

// forHistory reduces an error to its code, since Temporal's history must hold no content.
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

// retry is benign so that the SDK does not log it: the run's own record has the failed attempt.
func retry(code domain.Code) error {
	return temporal.NewApplicationErrorWithOptions(string(code), string(code), temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

func logUncoded(ctx context.Context, run domain.RunID, err error) {
	if domain.AsError(err).Unexpected() && !errors.Is(err, context.Canceled) {
		slog.ErrorContext(ctx, "a step failed", "run", run, "cause", err)
	}
}
