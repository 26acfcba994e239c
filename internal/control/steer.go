package control

import (
	"context"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Steer gives the agent the owner's message for its next turn.
func (c *Control) Steer(ctx context.Context, caller domain.Caller, key Key, id domain.RunID, request domain.SteerRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("steer a run"); err != nil {
		return nil, err
	}
	return c.command(ctx, caller, id, workflows.SignalSteer, func(tx *store.RunTx) error {
		_, err := createOnce(ctx, tx.Tx, caller, key, "steer "+string(id), request, func() (domain.RunID, error) { return id, tx.Steer(caller.Actor(), request) })
		return err
	})
}

// FollowUp starts a new run, on the newest revision and as a rerun would be, where another left off.
func (c *Control) FollowUp(ctx context.Context, caller domain.Caller, key Key, id domain.RunID, request domain.FollowUpRequest) (*domain.Run, error) {
	if err := caller.RequireOwner("follow up a run"); err != nil {
		return nil, err
	}
	old, err := c.heldRun(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	run, err := c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "follow-up of "+string(id), request, func() (domain.RunID, error) {
			return c.followUp(ctx, tx, caller, *old, request)
		})
	})
	if err == nil && !old.Status.Ended() {
		notify(ctx, id, c.Signaler.Cancel)
	}
	return run, err
}

func (c *Control) followUp(ctx context.Context, tx *store.Tx, caller domain.Caller, of domain.Run, request domain.FollowUpRequest) (domain.RunID, error) {
	// The Work Item's lock comes before any run's.
	if _, err := tx.LockWorkItem(ctx, caller, of.WorkItemID); err != nil {
		return "", err
	}
	old, err := tx.LockRun(ctx, of.ID)
	if err != nil {
		return "", err
	}
	if !old.Run.Status.Ended() {
		old.NeedsWake()
	}
	if err := old.FollowUp(caller.Actor(), request); err != nil {
		return "", err
	}
	again, err := rerunOf(ctx, tx.Queries, *old.Run)
	if err != nil {
		return "", err
	}
	for earlier := old.Run; !request.Fresh && earlier.Contract.Carried; {
		if earlier, err = tx.Run(ctx, earlier.Contract.Follows); err != nil {
			return "", err
		}
		if !earlier.CanCarryContext() {
			return "", domain.Invalidf("fresh", "must be set, since part of this run's context has been erased")
		}
	}
	return c.admit(ctx, tx, caller, again, func(run *store.RunTx, item domain.WorkItem) error {
		run.Run.Contract.Follows, run.Run.Contract.Carried = of.ID, !request.Fresh
		run.Run.Contract.ToolsChosen = of.Contract.ToolsChosen
		run.Begin(caller.Actor(), item)
		if !request.Fresh {
			transcript, err := tx.Transcript(ctx, of.ID, 0)
			if err != nil {
				return err
			}
			run.CarryContext(old.RunState, transcript)
		}
		if strings.TrimSpace(request.Message) == "" {
			return nil
		}
		return run.Steer(caller.Actor(), domain.SteerRequest{Message: request.Message})
	})
}
