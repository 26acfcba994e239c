package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

const firstPerson = "owner"

var tenants = table[domain.Tenant]{name: "tenants", noun: "tenant", columns: func(t *domain.Tenant) []column {
	return []column{fixed("id", &t.ID), fixed("name", &t.Name), fixed("created_at", asTime(&t.CreatedAt))}
}}

// FirstOwner returns the installation's first person, making them and their tenant on first use.
func (s *Store) FirstOwner(ctx context.Context) (owner domain.Owner, err error) {
	err = s.Update(ctx, func(tx *Tx) error {
		tenant, fresh, err := tx.ensureTenant(ctx, domain.Operator, domain.FirstTenant)
		if err != nil {
			return err
		}
		if fresh {
			if _, err := tx.AddPerson(ctx, domain.Operator, domain.Person{TenantID: tenant.ID, Name: firstPerson, Role: domain.RoleAdmin, MaySend: true}); err != nil {
				return err
			}
		}
		person, err := tx.Person(ctx, tenant.ID, firstPerson)
		if err == nil {
			owner = person.Owner()
		}
		return err
	})
	return owner, err
}

func (tx *Tx) ensureTenant(ctx context.Context, by domain.Actor, name domain.TenantName) (tenant *domain.Tenant, fresh bool, err error) {
	if fresh, err = tx.exec(ctx, "INSERT INTO tenants (id, name, created_at) VALUES ($1, $2, "+tx.dialect.now+") ON CONFLICT DO NOTHING",
		domain.NewID[domain.TenantID]("ten", Random), name); err != nil {
		return nil, false, err
	}
	if tenant, err = tenants.get(ctx, tx.Queries, "WHERE name = $1", name); err == nil && fresh {
		tx.Audit(tenant.ID, domain.Change{Type: domain.ChangeTenantCreated, Actor: by, Subject: string(tenant.ID), Detail: string(name)})
	}
	return tenant, fresh, err
}

// AddTenant makes a tenant, under the server's rules as the host tenant has them.
func (tx *Tx) AddTenant(ctx context.Context, by domain.Actor, host domain.TenantID, name domain.TenantName) (domain.TenantID, error) {
	// A change of the server's rules takes this lock before it lists the tenants, so it cannot miss the new one.
	if err := tx.lockTenant(ctx, host); err != nil {
		return "", err
	}
	tenant, fresh, err := tx.ensureTenant(ctx, by, name)
	if err != nil {
		return "", err
	}
	if !fresh {
		return "", domain.Invalidf("name", "there already is a tenant named %s", name)
	}
	hosts, err := tx.Policy(ctx, host)
	if err != nil {
		return "", err
	}
	_, err = tx.changePolicy(ctx, domain.Operator, tenant.ID, func(policy *domain.Policy) error {
		policy.Rules = hosts.Rules
		return nil
	})
	return tenant.ID, err
}

// Tenant returns a tenant.
func (q Queries) Tenant(ctx context.Context, id domain.TenantID) (*domain.Tenant, error) {
	return tenants.get(ctx, q, "WHERE id = $1", id)
}

// TenantName returns a tenant's name, which never changes and so is read once.
func (q Queries) TenantName(ctx context.Context, id domain.TenantID) (domain.TenantName, error) {
	known, _ := q.tenantNames.Load(id)
	if name, found := known.(domain.TenantName); found {
		return name, nil
	}
	tenant, err := q.Tenant(ctx, id)
	if err != nil {
		return "", err
	}
	q.tenantNames.Store(id, tenant.Name)
	return tenant.Name, nil
}

// Tenants lists the tenants, oldest first.
func (q Queries) Tenants(ctx context.Context, request domain.PageRequest) (domain.Page[domain.Tenant], error) {
	return pageByTime(ctx, q, tenants, &filter{conditions: []string{"TRUE"}}, oldestFirst, request,
		func(t domain.Tenant) (time.Time, domain.TenantID) { return t.CreatedAt, t.ID })
}

// AllTenants returns every tenant, the host first.
func (q Queries) AllTenants(ctx context.Context) ([]domain.Tenant, error) {
	return tenants.list(ctx, q, "ORDER BY name = $1 DESC, id", domain.FirstTenant)
}

func (tx *Tx) lockTenant(ctx context.Context, id domain.TenantID) error {
	_, err := tx.db.ExecContext(ctx, "SELECT 1 FROM tenants WHERE id = $1"+tx.dialect.forUpdate, id)
	return err
}
