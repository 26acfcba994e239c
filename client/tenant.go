package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// AddTenant makes a tenant and its first admin.
func (c *Client) AddTenant(ctx context.Context, request domain.TenantRequest) (domain.NewTenant, error) {
	return post[domain.NewTenant](ctx, c, "/tenants", request)
}

// Tenants lists the server's tenants, oldest first.
func (c *Client) Tenants(ctx context.Context) List[domain.Tenant] {
	return list[domain.Tenant](ctx, c, "/tenants", nil)
}
