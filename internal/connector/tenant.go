package connector

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign/countersign/domain"
)

// Within returns the catalog as one tenant has it now. For that tenant, another's tool does not exist.
func (c *Catalog) Within(tenant domain.TenantName) *Catalog {
	foreign := func(e entry) bool { return e.For != nil && !e.For(tenant) }
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	if !slices.ContainsFunc(c.entries, foreign) {
		return c
	}
	return &Catalog{entries: slices.DeleteFunc(slices.Clone(c.entries), foreign), unheard: maps.Clone(c.unheard)}
}

// Tenants knows what tenants are called.
type Tenants interface {
	TenantName(context.Context, domain.TenantID) (domain.TenantName, error)
}

// Of is Within for the tenant of a record's owner.
func (c *Catalog) Of(ctx context.Context, tenants Tenants, owner domain.Owner) (*Catalog, error) {
	name, err := tenants.TenantName(ctx, owner.TenantID)
	return c.Within(name), err
}
