package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

func (a *api) tenants() {
	route(a, post("/tenants", "createTenant", "Make a tenant and its first admin").creating(),
		func(ctx context.Context, caller domain.Caller, in *creating[domain.TenantRequest]) (domain.NewTenant, error) {
			return a.control.CreateTenant(ctx, caller, in.Key, in.Body)
		})
	route(a, get("/tenants", "listTenants", "List the server's tenants, oldest first"),
		func(ctx context.Context, caller domain.Caller, in *domain.PageRequest) (domain.Page[domain.Tenant], error) {
			return a.control.Tenants(ctx, caller, *in)
		})
}
