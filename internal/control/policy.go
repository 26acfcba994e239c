package control

import (
	"cmp"
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// Policy returns the rules that the caller's runs are under.
func (c *Control) Policy(ctx context.Context, caller domain.Caller) (*domain.Policy, error) {
	if err := caller.RequirePerson("read the policy"); err != nil {
		return nil, err
	}
	return c.Store.Policy(ctx, caller.Owner.TenantID)
}

// SetPolicy replaces the tenant's own rules. If they differ, every unclaimed proposal is void once it has returned.
func (c *Control) SetPolicy(ctx context.Context, caller domain.Caller, request domain.PolicyRequest) (domain.Policy, error) {
	if err := caller.RequireAdmin("change the policy"); err != nil {
		return domain.Policy{}, err
	}
	rules, err := policy.NormalTenantRules(request, c.catalog(caller).Nameable(request.Assurance))
	if err := cmp.Or(err, policy.CheckApprovals(rules, c.offer(caller))); err != nil {
		return domain.Policy{}, err
	}
	members, err := c.Store.Members(ctx, caller.Owner.TenantID)
	if err != nil {
		return domain.Policy{}, err
	}
	for i, rule := range rules.Approvals {
		for _, name := range rule.People {
			if err := c.checkApprover(ctx, caller, fmt.Sprintf("assurance.approvals[%d].people", i), name); err != nil {
				return domain.Policy{}, err
			}
		}
		if quorum := (domain.Quorum{rule.Approvers}); !quorum.MeetableByAnyone(members) {
			return domain.Policy{}, domain.Invalidf(fmt.Sprintf("assurance.approvals[%d]", i), "asks for %s, and too few such people are here; add them first", quorum)
		}
	}
	return c.Store.ChangePolicy(context.WithoutCancel(ctx), caller, func(policy *domain.Policy) error {
		if request.Replaces != 0 && request.Replaces != policy.Version {
			return domain.Errorf(domain.CodeWrongState, "the policy is now at version %d; read it again", policy.Version)
		}
		policy.Tenant = rules
		return nil
	})
}

// checkApprover refuses a name whose yes could never come. An owner's can, in their own runs.
func (c *Control) checkApprover(ctx context.Context, caller domain.Caller, field, name string) error {
	switch person, err := c.Store.Person(ctx, caller.Owner.TenantID, domain.PersonID(name)); {
	case err != nil && domain.CodeOf(err) != domain.CodeNotFound:
		return err
	case err != nil || person.Name != name || person.Removed():
		return domain.Invalidf(field, "nobody here is named %q", name)
	case person.Role == domain.RoleViewer:
		return domain.Invalidf(field, "%s is a viewer, and can approve nothing; make them an approver first", name)
	default:
		return nil
	}
}
