package control

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

// Impact says what a change would do to the actions that are waiting. It changes nothing.
func (c *Control) Impact(ctx context.Context, caller domain.Caller, query domain.ImpactQuery) (impact domain.Impact, err error) {
	impact.Unmet = []string{}
	switch query.Of {
	case domain.ImpactOfConnection:
		if err := caller.RequireOwner("connect an account"); err != nil {
			return impact, err
		}
		own, err := c.Store.UnclaimedOf(ctx, caller.Owner)
		for _, proposal := range own {
			if proposal.Target.MailProvider() != "" {
				impact.Voids++
			}
		}
		return impact, err
	case domain.ImpactOfPolicy:
		unclaimed, err := c.unclaimed(ctx, caller)
		impact.Voids = len(unclaimed)
		return impact, err
	}
	impactOf, err := c.PersonImpacts(ctx, caller)
	if err != nil {
		return impact, err
	}
	person, err := c.Store.Person(ctx, caller.Owner.TenantID, query.Person)
	if err != nil {
		return impact, err
	}
	if query.Of == domain.ImpactOfRemoval {
		person.RemovedAt = time.Now()
	} else if err := person.Change(domain.PersonChange{Role: query.Role, MaySend: new(person.MaySend && !query.NoSending)}); err != nil {
		return impact, err
	}
	return impactOf(*person), nil
}

// PersonImpacts reads the tenant once. What it returns gives the impact of a person's becoming as they are passed.
func (c *Control) PersonImpacts(ctx context.Context, caller domain.Caller) (func(changed domain.Person) domain.Impact, error) {
	unclaimed, err := c.unclaimed(ctx, caller)
	if err != nil {
		return nil, err
	}
	people, peopleErr := c.Store.Members(ctx, caller.Owner.TenantID)
	policy, policyErr := c.Store.Policy(ctx, caller.Owner.TenantID)
	return func(changed domain.Person) domain.Impact {
		return domain.PersonImpact(changed, people, *policy, unclaimed)
	}, cmp.Or(peopleErr, policyErr)
}

func (c *Control) unclaimed(ctx context.Context, caller domain.Caller) ([]domain.Proposal, error) {
	if err := caller.RequireAdmin("change people or rules"); err != nil {
		return nil, err
	}
	return c.Store.UnclaimedIn(ctx, caller.Owner.TenantID)
}
