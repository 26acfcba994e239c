package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// ListModels lists the models, the default first.
func (c *Client) ListModels(ctx context.Context) List[domain.ModelSpec] {
	return list[domain.ModelSpec](ctx, c, "/models", nil)
}

// GetUsage returns the owner's model use, and what their limits leave.
func (c *Client) GetUsage(ctx context.Context) (domain.OwnerUsage, error) {
	return get[domain.OwnerUsage](ctx, c, "/usage")
}
