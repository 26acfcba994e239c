package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// ReinstateGrant lets a grant that a restore suspended cover later calls.
func (c *Control) ReinstateGrant(ctx context.Context, caller domain.Caller, id domain.GrantID) (*domain.Grant, error) {
	if err := caller.RequireOwner("reinstate a grant"); err != nil {
		return nil, err
	}
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error { return tx.ReinstateGrant(ctx, caller, id) }); err != nil {
		return nil, err
	}
	return c.Store.Grant(ctx, caller.Owner, id)
}

// ReinstateToken lets an agent token that a restore suspended be used again. Its runs and grants stay as they are.
func (c *Control) ReinstateToken(ctx context.Context, caller domain.Caller, id domain.TokenID) (*domain.Token, error) {
	if err := caller.RequireOwner("reinstate a token"); err != nil {
		return nil, err
	}
	if err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error { return tx.ReinstateToken(ctx, caller, id) }); err != nil {
		return nil, err
	}
	return c.Store.Token(ctx, caller.Owner, id)
}
