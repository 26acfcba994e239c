package control

import (
	"cmp"
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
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
	offer := c.offer(caller)
	rules, err := request.Normal(offer.Tools)
	if err := cmp.Or(err, rules.CheckApprovals(offer)); err != nil {
		return domain.Policy{}, err
	}
	for i, rule := range rules.Approvals {
		for _, name := range rule.People {
			if person, err := c.Store.Person(ctx, caller.Owner.TenantID, domain.UserID(name)); err != nil && domain.CodeOf(err) != domain.CodeNotFound {
				return domain.Policy{}, err
			} else if err != nil || person.Name != name || person.Removed() {
				return domain.Policy{}, domain.Invalidf(fmt.Sprintf("assurance.approvals[%d].people", i), "nobody here is named %q", name)
			}
		}
	}
	return c.Store.ChangePolicy(context.WithoutCancel(ctx), caller.Official(), caller.Owner.TenantID, func(policy *domain.Policy) error {
		if request.Replaces != 0 && request.Replaces != policy.Version {
			return domain.Errorf(domain.CodeWrongState, "the policy is now at version %d; read it again", policy.Version)
		}
		policy.Tenant = rules
		return nil
	})
}
