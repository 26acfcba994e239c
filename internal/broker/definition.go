package broker

import (
	"context"
)

// VoidOutdated voids the grants and unclaimed proposals of tools that have changed or gone.
func (b *Broker) VoidOutdated(ctx context.Context) error {
	return b.Store.VoidOutdated(ctx, b.Catalog.Outdated)
}
