package control

import (
	"context"
	"log/slog"

	"github.com/countersign/countersign/domain"
)

// EraseRun erases the content of a root and its tree, wherever it was kept. Asking again is harmless.
func (c *Control) EraseRun(ctx context.Context, caller domain.Caller, id domain.RunID, request domain.EraseRequest) (domain.Erasure, error) {
	if err := caller.RequireOwner("erase a run"); err != nil {
		return domain.Erasure{}, err
	}
	if _, err := c.ownedRun(ctx, caller, id); err != nil {
		return domain.Erasure{}, err
	}
	done, err := c.Store.EraseRun(ctx, caller, id, request)
	return c.wipe(ctx, done, err)
}

// EraseWorkItem erases every revision and run of a Work Item.
func (c *Control) EraseWorkItem(ctx context.Context, caller domain.Caller, id domain.WorkItemID, request domain.EraseRequest) (domain.Erasure, error) {
	if err := caller.RequireOwner("erase a Work Item"); err != nil {
		return domain.Erasure{}, err
	}
	if err := c.requireWorkItem(ctx, caller, id); err != nil {
		return domain.Erasure{}, err
	}
	done, err := c.Store.EraseWorkItem(ctx, caller, id, request)
	return c.wipe(ctx, done, err)
}

// wipe removes the bytes of a committed erasure from the database's file. If that fails, the result says so.
func (c *Control) wipe(ctx context.Context, done domain.Erasure, err error) (domain.Erasure, error) {
	if err != nil || done.Preview {
		return done, err
	}
	if _, err := c.Store.Wipe(ctx); err != nil {
		slog.Warn("erased content is still in the database's file; the sweep will wipe it", "cause", err)
		done.Unwiped = true
	}
	return done, nil
}
