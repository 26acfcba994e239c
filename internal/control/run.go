package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Run returns a run.
func (c *Control) Run(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Run, error) {
	run, err := c.Store.Run(ctx, id)
	if err == nil && !caller.Sees(run.Owner, run.TokenID) {
		return nil, domain.NotFound("run")
	}
	return run, err
}

// ownedRun returns a run that the caller owns.
func (c *Control) ownedRun(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Run, error) {
	run, err := c.Store.Run(ctx, id)
	if err != nil {
		return nil, err
	}
	return run, caller.RequireOwns("run", run.Owner, run.TokenID)
}

// Runs lists runs, newest first.
func (c *Control) Runs(ctx context.Context, caller domain.Caller, filter domain.RunFilter, page domain.PageRequest) (domain.Page[domain.Run], error) {
	return c.Store.Runs(ctx, caller, filter, page)
}

// Steps lists a run's steps with their attempts.
func (c *Control) Steps(ctx context.Context, caller domain.Caller, id domain.RunID, page domain.PageRequest) (domain.Page[domain.Step], error) {
	if _, err := c.Run(ctx, caller, id); err != nil {
		return domain.Page[domain.Step]{}, err
	}
	return c.Store.Steps(ctx, id, page)
}

// Chain returns the runs from a run's root down to the run itself.
func (c *Control) Chain(ctx context.Context, caller domain.Caller, id domain.RunID) (chain []domain.Run, err error) {
	run, err := c.Run(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	for _, above := range run.Contract.Delegation.Ancestors {
		ancestor, err := c.Run(ctx, caller, above)
		if err != nil {
			return nil, err
		}
		chain = append(chain, *ancestor)
	}
	return append(chain, *run), nil
}

// Timeline returns a run's steps from first to last, each with its call or the model's reply.
func (c *Control) Timeline(ctx context.Context, caller domain.Caller, id domain.RunID, first, last int) ([]domain.TimelineStep, error) {
	if _, err := c.Run(ctx, caller, id); err != nil {
		return nil, err
	}
	return c.Store.Timeline(ctx, id, first, last)
}

// Live returns the workflow's own view of a run. Unlike every other read, it needs a worker.
func (c *Control) Live(ctx context.Context, caller domain.Caller, id domain.RunID) (domain.Live, error) {
	if _, err := c.Run(ctx, caller, id); err != nil {
		return domain.Live{}, err
	}
	ctx, stop := context.WithTimeout(ctx, answerTimeout)
	defer stop()
	live, err := c.Signaler.Live(ctx, id)
	if err == nil {
		live.Text, err = c.Store.Streamed(ctx, id)
	}
	return live, err
}

// Streamed returns what the model has written so far in the turn in flight, or "". It needs no worker.
func (c *Control) Streamed(ctx context.Context, caller domain.Caller, id domain.RunID) (string, error) {
	if _, err := c.Run(ctx, caller, id); err != nil {
		return "", err
	}
	return c.Store.Streamed(ctx, id)
}

// Pause stops a run's new steps and claims.
func (c *Control) Pause(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Run, error) {
	if err := caller.RequireOwner("pause a run"); err != nil {
		return nil, err
	}
	return c.commandOnVisible(ctx, caller, id, workflows.SignalPause, func(tx *store.RunTx) error { return stopRun(caller, tx, tx.Pause) })
}

// stopRun pauses or cancels a run, if the caller owns it or is an admin.
func stopRun(caller domain.Caller, tx *store.RunTx, how func(domain.Actor) error) error {
	by := caller.ActorFor(tx.Run.Owner)
	if err := caller.RequireOwns("run", tx.Run.Owner, tx.Run.TokenID); err != nil && by.Kind != domain.ActorAdmin {
		return err
	}
	return how(by)
}

// Resume lets a paused run go on, with a higher budget if one is given.
func (c *Control) Resume(ctx context.Context, caller domain.Caller, id domain.RunID, request domain.ResumeRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("resume a run"); err != nil {
		return nil, err
	}
	return c.command(ctx, caller, id, workflows.SignalResume, func(tx *store.RunTx) error { return tx.Resume(caller.Actor(), request) })
}

// Retry gives a failed step a new round of attempts, and tries now what waits for a service, a limit or a hold.
func (c *Control) Retry(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Run, error) {
	if err := caller.RequireOwner("retry a run"); err != nil {
		return nil, err
	}
	return c.retry(ctx, caller, id, func(tx *store.RunTx) error { return tx.Retry(caller.Actor()) })
}

func (c *Control) retry(ctx context.Context, caller domain.Caller, id domain.RunID, retry func(*store.RunTx) error) (*domain.Run, error) {
	return c.command(ctx, caller, id, workflows.SignalRetry, func(tx *store.RunTx) error {
		if err := tx.LockHolds(ctx); err != nil {
			return err
		}
		return retry(tx)
	})
}

// Finish completes an external run.
func (c *Control) Finish(ctx context.Context, caller domain.Caller, id domain.RunID, request domain.FinishRequest) (*domain.Run, error) {
	return c.command(ctx, caller, id, workflows.SignalFinish, func(tx *store.RunTx) error { return tx.Finish(caller.Actor(), request) })
}

// Cancel ends a run. Once it has returned, nothing new is claimed.
func (c *Control) Cancel(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Run, error) {
	run, err := c.commit(ctx, caller, id, func(tx *store.RunTx) error { return stopRun(caller, tx, tx.Cancel) })
	if err == nil {
		notify(ctx, id, c.Signaler.Cancel)
	}
	return run, err
}

// Assure asks the workflow for a verdict on the run as a whole, and waits for it.
func (c *Control) Assure(ctx context.Context, caller domain.Caller, id domain.RunID) (*domain.Verdict, error) {
	if err := caller.RequireOwner("ask for a verdict on a run"); err != nil {
		return nil, err
	}
	if _, err := c.command(ctx, caller, id, workflows.SignalAssure, func(tx *store.RunTx) error { return tx.WantVerdict(caller.Actor()) }); err != nil {
		return nil, err
	}
	run, err := c.awaitRun(ctx, id, func(run *domain.Run) bool { return !run.Progress.VerdictWanted || run.Status.Ended() })
	switch {
	case err != nil:
		return nil, err
	case !run.Progress.VerdictWanted:
		return run.Verdict, nil
	case run.Status.Ended():
		return nil, domain.Errorf(domain.CodeWrongState, "the run is %s", run.Status)
	default:
		return nil, domain.Errorf(domain.CodeUnavailable, "no worker gave the verdict within %s; the request stands, so ask again", answerTimeout)
	}
}

// Advance records one internal step that a verdict allows, and waits for the pause that follows.
func (c *Control) Advance(ctx context.Context, caller domain.Caller, id domain.RunID, request domain.AdvanceRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("advance a run"); err != nil {
		return nil, err
	}
	if _, err := c.command(ctx, caller, id, workflows.SignalAdvance, func(tx *store.RunTx) error { return tx.Advance(caller.Actor(), request) }); err != nil {
		return nil, err
	}
	return c.awaitRun(ctx, id, func(run *domain.Run) bool { return run.Status == domain.RunPaused || run.Status.Ended() })
}

func (c *Control) awaitRun(ctx context.Context, id domain.RunID, done func(*domain.Run) bool) (*domain.Run, error) {
	return await(ctx, c, id, answerTimeout, func() (*domain.Run, error) { return c.Store.Run(ctx, id) }, done)
}
