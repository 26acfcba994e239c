package store

import (
	"context"
	"errors"
	"strconv"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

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
	tx.Audit(tenant, domain.Change{Type: domain.ChangePolicy, Actor: by, Subject: strconv.Itoa(policy.Version), Detail: string(text)})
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
