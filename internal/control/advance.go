package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Assure has the workflow judge the run itself, and waits for the verdict.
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

// Advance records one internal step on the strength of a verdict, and waits for the pause that follows.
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
