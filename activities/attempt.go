package activities

import (
	"cmp"
	"context"
	"time"

	"go.temporal.io/sdk/activity"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
)

const heartbeatInterval = time.Second

// attempt is one try at a step, with heartbeats. Its error is retryable exactly when Temporal should try again.
func (a *Activities) attempt(ctx context.Context, task domain.Task, begin store.Begin) (runstate.Due, error) {
	ctx, stop := keepAlive(ctx)
	defer stop()
	due, err := a.underLease(ctx, task, begin)
	if err != nil {
		return runstate.Due{}, err
	}
	return a.result(ctx, task, due)
}

// underLease takes a step's lease, does its work and records a failure.
func (a *Activities) underLease(ctx context.Context, task domain.Task, begin store.Begin) (runstate.Due, error) {
	var lease runstate.Lease
	var rest store.Rest
	var failure error
	due, err := a.Store.Acquire(ctx, task, func(tx *store.RunTx, work store.Work) {
		lease = work.Lease
		rest, failure = begin(ctx, tx, work)
	})
	if err != nil && failure != nil {
		// A statement that fails takes Postgres's transaction with it, and the attempt must still be counted.
		lease = runstate.Lease{}
		due, err = a.Store.Acquire(ctx, task, func(_ *store.RunTx, work store.Work) { lease = work.Lease })
	}
	if err != nil || lease == (runstate.Lease{}) {
		return due, forHistory(ctx, task.RunID, err)
	}
	if rest != nil {
		due, failure = rest(ctx)
	}
	cause := domain.AsError(failure)
	if cause != nil {
		logUncoded(ctx, task.RunID, failure)
		if ctx.Err() != nil {
			cause = domain.Interrupted()
		}
		if due, err = a.Store.UpdateRun(context.WithoutCancel(ctx), task.RunID, func(tx *store.RunTx) error {
			tx.Fail(lease, cause)
			return nil
		}); err != nil {
			return runstate.Due{}, forHistory(ctx, task.RunID, err)
		}
	}
	if due.Has(task) {
		return runstate.Due{}, retry(cmp.Or(cause, &domain.Error{Code: domain.CodeUnavailable}).Code)
	}
	return due, nil
}

// keepAlive sends heartbeats until stop is called. They go on after a cancellation,
// since Relay may still be sending. The context also ends when the worker is told to stop.
func keepAlive(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(heartbeatInterval)
		defer ticker.Stop()
		stopping := activity.GetWorkerStopChannel(parent)
		for {
			select {
			case <-ticker.C:
				activity.RecordHeartbeat(context.WithoutCancel(parent))
			case <-stopping:
				cancel()
				stopping = nil
			case <-done:
				return
			}
		}
	}()
	return ctx, func() {
		close(done)
		cancel()
	}
}
