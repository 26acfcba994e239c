package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// Models lists the models, the default first.
func (c *Client) Models(ctx context.Context) List[domain.ModelSpec] {
	return list[domain.ModelSpec](ctx, c, "/models", nil)
}

// Usage returns the owner's model use, and what their limits leave.
func (c *Client) Usage(ctx context.Context) (domain.OwnerUsage, error) {
	return get[domain.OwnerUsage](ctx, c, "/usage")
}
