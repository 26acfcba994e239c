package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// StartRun admits a run and starts its workflow.
func (c *Control) StartRun(ctx context.Context, caller domain.Caller, key Key, request domain.RunRequest) (*domain.Run, error) {
	if err := domain.Require("work_item_id", string(request.WorkItemID), domain.CheckLine); err != nil {
		return nil, err
	}
	return c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "run", request, func() (domain.RunID, error) { return c.admitNew(ctx, tx, caller, request) })
	})
}

// Work is a new Work Item together with its first run.
type Work struct {
	Item domain.WorkItemRequest
	Run  domain.RunRequest
}

// StartWork makes a Work Item and starts a run on it, or does neither.
func (c *Control) StartWork(ctx context.Context, caller domain.Caller, key Key, work Work) (*domain.Run, error) {
	files, err := policy.CheckWorkItem(work.Item)
	if err != nil {
		return nil, err
	}
	return c.start(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "work", work, func() (domain.RunID, error) {
			item, err := nextRevision(ctx, tx, caller, "", work.Item, files)
			if err != nil {
				return "", err
			}
			work.Run.WorkItemID = item.ID
			return c.admitNew(ctx, tx, caller, work.Run)
		})
	})
}

func (c *Control) start(ctx context.Context, caller domain.Caller, create func(*store.Tx) (domain.RunID, error)) (*domain.Run, error) {
	var id domain.RunID
	added := false
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		id, err = create(tx)
		added = tx.Added(id)
		return err
	}); err != nil {
		return nil, err
	}
	run, err := c.Store.Run(ctx, id)
	if added {
		notify(ctx, id, c.Signaler.Start)
	} else {
		c.signal(ctx, id, workflows.SignalWake) // A repeated request may name a run that is over, and needs no workflow.
	}
	return run, err
}

func (c *Control) admitNew(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.RunRequest) (domain.RunID, error) {
	profile, err := admittedProfile(ctx, tx.Queries, caller, request.Profile, request.ProfileVersion)
	if err != nil {
		return "", err
	}
	return c.admit(ctx, tx, caller, policy.ApplyProfile(profile, request), func(run *store.RunTx, item domain.WorkItem) error {
		run.Begin(caller.Actor(), item)
		return nil
	})
}

// admit adds a run, whose start begin records.
func (c *Control) admit(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.RunRequest, begin func(*store.RunTx, domain.WorkItem) error) (domain.RunID, error) {
	item, err := tx.LockWorkItem(ctx, caller, request.WorkItemID)
	if err != nil {
		return "", err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return "", err
	}
	admitted, err := policy.Admit(request, caller, *item, c.offer(caller), now)
	if err != nil {
		return "", err
	}
	run, err := tx.AddRun(ctx, *admitted)
	if err != nil {
		return "", err
	}
	run.NeedsWake()
	return run.Run.ID, begin(run, *item)
}
