package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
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
		tx.Audit(tenant.ID, domain.Change{Type: changeTenantCreated, Actor: by, Subject: string(tenant.ID), Detail: string(name)})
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

var policies = table[domain.Policy]{name: "policies", noun: "policy", columns: func(p *domain.Policy) []column {
	return []column{fixed("version", &p.Version), fixed("rules", asJSON(&p.Rules)), fixed("tenant_rules", asJSON(&p.Tenant))}
}}

// Policy returns a tenant's newest policy.
func (q Queries) Policy(ctx context.Context, tenant domain.TenantID) (*domain.Policy, error) {
	return policies.get(ctx, q, "WHERE tenant_id = $1 ORDER BY version DESC LIMIT 1", tenant)
}

// SetServerRules puts the config's rules into every tenant's policy.
func (s *Store) SetServerRules(ctx context.Context, host domain.TenantID, rules domain.Rules) error {
	set := func(policy *domain.Policy) error {
		policy.Rules = rules
		return nil
	}
	if _, err := s.setPolicy(ctx, s.Update, domain.Operator, host, set); err != nil {
		return err
	}
	all, err := s.AllTenants(ctx)
	for i := 1; err == nil && i < len(all); i++ {
		_, err = s.setPolicy(ctx, s.Update, domain.Operator, all[i].ID, set)
	}
	return err
}

// ChangePolicy applies change to the newest policy of the caller's tenant, adding a version only if the rules then differ.
// It returns once every unclaimed proposal that older rules judged is void.
func (s *Store) ChangePolicy(ctx context.Context, caller domain.Caller, change func(*domain.Policy) error) (domain.Policy, error) {
	return s.setPolicy(ctx, s.as(caller), caller.ActorInRole(), caller.Owner.TenantID, change)
}

func (s *Store) setPolicy(ctx context.Context, update updater, by domain.Actor, tenant domain.TenantID, change func(*domain.Policy) error) (policy domain.Policy, err error) {
	if err := update(ctx, func(tx *Tx) error {
		policy, err = tx.changePolicy(ctx, by, tenant, change)
		return err
	}); err != nil {
		return policy, err
	}
	stale, err := s.RunsWithStaleVerdicts(ctx, tenant, policy.Version)
	for i := 0; err == nil && i < len(stale); i++ {
		_, err = s.UpdateRun(ctx, stale[i], func(run *RunTx) error {
			run.NeedsWake()
			return nil
		})
	}
	return policy, err
}

func (tx *Tx) changePolicy(ctx context.Context, by domain.Actor, tenant domain.TenantID, change func(*domain.Policy) error) (policy domain.Policy, err error) {
	if err := tx.lockTenant(ctx, tenant); err != nil {
		return policy, err
	}
	if newest, err := tx.Policy(ctx, tenant); err == nil {
		policy = *newest
	} else if domain.CodeOf(err) != domain.CodeNotFound {
		return policy, err
	}
	// The stored forms are compared, in which an empty list and none are the same.
	before, beforeErr := domain.DigestOfJSON(policy)
	changeErr := change(&policy)
	after, afterErr := domain.DigestOfJSON(policy)
	if err := errors.Join(beforeErr, changeErr, afterErr); err != nil || before == after && policy.Version > 0 {
		return policy, err
	}
	policy.Version++
	text, err := domain.Canonical(policy)
	if err != nil {
		return policy, err
	}
	tx.Audit(tenant, domain.Change{Type: changePolicy, Actor: by, Subject: strconv.Itoa(policy.Version), Detail: string(text)})
	return policy, policies.insert(ctx, tx.Queries, &policy, fixed("tenant_id", &tenant))
}

// World returns the clock and the newest policy, for a change that is to no run.
func (q Queries) World(ctx context.Context, owner domain.Owner) (runstate.World, error) {
	policy, err := q.Policy(ctx, owner.TenantID)
	if err != nil {
		return runstate.World{}, err
	}
	now, err := q.Now(ctx)
	return runstate.World{Now: now, Policy: *policy}, err
}
