package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// SaveCase keeps a run that has ended as a test case.
func (c *Control) SaveCase(ctx context.Context, caller domain.Caller, key Key, request domain.CaseRequest) (*domain.Case, error) {
	if err := cmp.Or(caller.RequireOwner("save a case"), domain.Require("run_id", string(request.RunID), domain.CheckLine)); err != nil {
		return nil, err
	}
	if _, err := c.heldRun(ctx, caller, request.RunID); err != nil {
		return nil, err
	}
	var id domain.CaseID
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		run, err := tx.LockRun(ctx, request.RunID)
		if err != nil {
			return err
		}
		id, err = createOnce(ctx, tx, caller, key, "case", request, func() (domain.CaseID, error) { return run.AddCase(ctx, request) })
		return err
	}); err != nil {
		return nil, err
	}
	return c.Case(ctx, caller, id)
}

// Case returns a case.
func (c *Control) Case(ctx context.Context, caller domain.Caller, id domain.CaseID) (*domain.Case, error) {
	if err := caller.RequireOwner("use cases"); err != nil {
		return nil, err
	}
	return c.Store.Case(ctx, caller.Owner, id)
}

// Cases lists cases, newest first.
func (c *Control) Cases(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Case], error) {
	if err := caller.RequireOwner("use cases"); err != nil {
		return domain.Page[domain.Case]{}, err
	}
	return c.Store.Cases(ctx, caller.Owner, page)
}

// DeleteCase removes a case, and returns it as it was. Past evaluations keep their scores.
func (c *Control) DeleteCase(ctx context.Context, caller domain.Caller, id domain.CaseID) (*domain.Case, error) {
	saved, err := c.Case(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return saved, c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error { return tx.DeleteCase(ctx, id) })
}
