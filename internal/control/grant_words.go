package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// explainGrant adds what the pages and the commands need to say a grant in words. None of it is stored.
func (c *Control) explainGrant(ctx context.Context, grant *domain.Grant) (err error) {
	if !grant.Erased() {
		grant.Choices = new(policy.ReadChoices(grant.Tool, grant.Condition))
	}
	grant.EndedBecause, err = c.grantEnd(ctx, *grant)
	return err
}

func (c *Control) grantEnd(ctx context.Context, grant domain.Grant) (domain.GrantEnd, error) {
	switch {
	case grant.Status.InForce():
		return "", nil
	case grant.Status == domain.GrantRevoked && grant.Holder != domain.HolderOwner:
		token, err := c.Store.Token(ctx, grant.Owner, domain.TokenID(grant.Holder))
		// A token's grants are revoked in the same commit, just after it, and it can be given no more.
		if err == nil && !token.RevokedAt.IsZero() && !grant.EndedAt.Before(token.RevokedAt) {
			return domain.EndTokenRevoked, nil
		}
		return domain.EndRevoked, err
	case grant.Status == domain.GrantRevoked:
		return domain.EndRevoked, nil
	case grant.Status == domain.GrantVoid && grant.EndedBy != nil && *grant.EndedBy == domain.Operator:
		return domain.EndRestored, nil
	case grant.Status == domain.GrantVoid && grant.EndedBy != nil && *grant.EndedBy != domain.System:
		return domain.EndRoleLost, nil
	case grant.Status == domain.GrantVoid && grant.Erased():
		return domain.EndErased, nil
	case grant.Status == domain.GrantVoid:
		return domain.EndToolChanged, nil
	case grant.MaxUses > 0 && grant.Uses >= grant.MaxUses:
		return domain.EndUsedUp, nil
	case grant.Scope == domain.ScopeRun:
		run, err := c.Store.Run(ctx, grant.RunID)
		if err == nil && run.EndedAt.Equal(grant.ExpiresAt) {
			return domain.EndRunEnded, nil
		}
		return domain.EndTimeUp, err
	default:
		return domain.EndTimeUp, nil
	}
}

// OfferedGrant returns the grant that is suggested with a proposal, as it would be saved. Its days are whole ones in the owner's zone.
func (c *Control) OfferedGrant(ctx context.Context, caller domain.Caller, id domain.ProposalID) (domain.Grant, error) {
	request, err := c.SuggestGrant(ctx, caller, id)
	if err != nil {
		return domain.Grant{}, err
	}
	now, err := c.Store.Now(ctx)
	last := domain.After(now, request.ExpiresIn).In(caller.Person.Zone())
	return domain.Grant{GrantTerms: request.GrantTerms, Status: domain.GrantActive, Choices: new(policy.ReadChoices(request.Tool, request.Condition)),
		ExpiresAt: time.Date(last.Year(), last.Month(), last.Day()+1, 0, 0, 0, 0, last.Location())}, err
}
