package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

// Tenants lists the server's tenants.
func (c *Control) Tenants(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Tenant], error) {
	if err := caller.RequireServerAdmin("list tenants"); err != nil {
		return domain.Page[domain.Tenant]{}, err
	}
	return c.Store.Tenants(ctx, page)
}

// CreateTenant makes a tenant and its first admin.
func (c *Control) CreateTenant(ctx context.Context, caller domain.Caller, key Key, request domain.TenantRequest) (added domain.NewTenant, err error) {
	request.Name, request.Admin.Role = domain.NormalName(request.Name), cmp.Or(request.Admin.Role, domain.RoleAdmin)
	if err := cmp.Or(caller.RequireServerAdmin("add tenants"), domain.Require("name", string(request.Name), domain.CheckName)); err != nil {
		return added, err
	}
	if request.Admin.Role != domain.RoleAdmin {
		return added, domain.Invalidf("admin.role", "a tenant's first person must be an admin")
	}
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		id, err := createOnce(ctx, tx, caller, key, "tenant", request, func() (id domain.TenantID, err error) {
			if id, err = tx.AddTenant(ctx, caller.ActorInRole(), caller.Owner.TenantID, request.Name); err == nil {
				added.Admin, err = addPerson(ctx, tx, caller, id, request.Admin)
			}
			return id, err
		})
		if err != nil {
			return err
		}
		tenant, err := tx.Tenant(ctx, id)
		if err != nil {
			return err
		}
		added.Tenant = *tenant
		if err := tx.SetWebhooks(ctx, *tenant, c.Endpoints.Describe(c.PublicURL)); err != nil {
			return err
		}
		return reread(ctx, tx, id, domain.PersonID(request.Admin.Name), &added.Admin)
	})
	return added, err
}
