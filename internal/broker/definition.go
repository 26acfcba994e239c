package broker

import (
	"context"
)

// Redefine voids the grants and unclaimed proposals of tools that have changed or gone.
func (b *Broker) Redefine(ctx context.Context) error {
	return b.Store.Redefine(ctx, b.Catalog.Outdated)
}
