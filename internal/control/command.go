package control

import (
	"context"
	"log/slog"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// command commits a change to a run that is the caller's, and then signals its workflow.
func (c *Control) command(ctx context.Context, caller domain.Caller, id domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) (*domain.Run, error) {
	return c.commandOnVisible(ctx, caller, id, signal, func(tx *store.RunTx) error {
		if err := caller.RequireOwns("run", tx.Run.Owner, tx.Run.TokenID); err != nil {
			return err
		}
		return change(tx)
	})
}

// commandOnVisible is like command, but for any run that the caller can see. The change must itself check who may make it.
func (c *Control) commandOnVisible(ctx context.Context, caller domain.Caller, id domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) (*domain.Run, error) {
	run, err := c.commit(ctx, caller, id, change)
	if store.Committed(err) {
		c.signal(ctx, id, signal)
	}
	return run, err
}

// changeProposal is commandOnVisible for one proposal, which it reads again under the run's lock and names in the signal.
func (c *Control) changeProposal(ctx context.Context, caller domain.Caller, stored *domain.Proposal, signal workflows.Signal,
	change func(*store.RunTx, *domain.Proposal) error) (proposal *domain.Proposal, err error) {
	_, err = c.commit(ctx, caller, stored.RunID, func(tx *store.RunTx) (err error) {
		if proposal, err = tx.LoadProposal(ctx, stored.ID); err != nil {
			return err
		}
		return change(tx, proposal)
	})
	if store.Committed(err) {
		notify(ctx, stored.RunID, func(ctx context.Context, id domain.RunID) error {
			return c.Signaler.SignalAbout(ctx, id, signal, stored.ID)
		})
	}
	return proposal, err
}

// recordedIf marks an error with this code so that the transaction still commits, and the refusal stays on record.
func recordedIf(code domain.Code, err error) error {
	if domain.CodeOf(err) == code {
		return store.Recorded{Refusal: err}
	}
	return err
}

// commit changes a run that the caller can see, under its lock. It sends no signal.
func (c *Control) commit(ctx context.Context, caller domain.Caller, id domain.RunID, change func(*store.RunTx) error) (run *domain.Run, err error) {
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		locked, err := tx.LockRun(ctx, id)
		if err != nil {
			return err
		}
		if run = locked.Run; !caller.Sees(run.Owner, run.TokenID) {
			return domain.NotFound("run")
		}
		locked.NeedsWake()
		return change(locked)
	})
	return run, err
}

// updateRuns applies the consequences of a committed change to each run that it affects, even if the caller has since
// disconnected or lost their credential. It signals the runs that changed, and leaves the rest to the sweep.
func (c *Control) updateRuns(ctx context.Context, runs []domain.RunID, signal workflows.Signal, change func(*store.RunTx) error) error {
	ctx = context.WithoutCancel(ctx)
	for _, id := range runs {
		var before int
		due, err := c.Store.UpdateRun(ctx, id, func(tx *store.RunTx) error {
			before = tx.Run.Progress.Version()
			tx.NeedsWake()
			return change(tx)
		})
		if err != nil {
			return err
		}
		if due.Version > before {
			c.signal(ctx, id, signal)
		}
	}
	return nil
}

func (c *Control) signal(ctx context.Context, id domain.RunID, signal workflows.Signal) {
	notify(ctx, id, func(ctx context.Context, id domain.RunID) error { return c.Signaler.Signal(ctx, id, signal) })
}

// notify tells Temporal of a committed change. It only logs a failure, because the change is already saved.
func notify(ctx context.Context, id domain.RunID, tell func(context.Context, domain.RunID) error) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), signalTimeout)
	defer stop()
	if err := tell(ctx, id); err != nil {
		slog.WarnContext(ctx, "Temporal did not take a signal; the sweep will send it", "run", id, "cause", err)
	}
}

// await reads until done reports true, the time is up or the caller leaves, and returns what it last read.
func await[T any](ctx context.Context, c *Control, id domain.RunID, limit time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	changed, stop := c.Store.Watch(id)
	defer stop()
	return awaitOn(ctx, c, changed, limit, read, done)
}

func awaitOn[T any](ctx context.Context, c *Control, changed <-chan struct{}, limit time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	timeout := time.After(limit)
	for {
		value, err := read()
		if err != nil || done(value) {
			return value, err
		}
		select {
		case <-changed:
		case <-timeout:
			return value, nil
		case <-c.shutdown.waitsEnded():
			return value, nil
		case <-ctx.Done():
			return value, nil
		}
	}
}
