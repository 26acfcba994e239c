package client

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// CreateTenant makes a tenant and its first admin.
func (c *Client) CreateTenant(ctx context.Context, request domain.TenantRequest) (domain.NewTenant, error) {
	return post[domain.NewTenant](ctx, c, "/tenants", request)
}

// ListTenants lists the server's tenants, oldest first.
func (c *Client) ListTenants(ctx context.Context) List[domain.Tenant] {
	return list[domain.Tenant](ctx, c, "/tenants", nil)
}
