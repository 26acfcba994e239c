package control

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/connector"
	"github.com/countersign/countersign/internal/connector/profile"
	"github.com/countersign/countersign/internal/store"
)

// ProposeProfile makes a person's call of profile_propose.
func (c *Control) ProposeProfile(ctx context.Context, caller domain.Caller, key Key, request domain.ProfileProposal) (*domain.Call, error) {
	if err := caller.RequireOwner("propose a profile outside a run"); err != nil {
		return nil, err
	}
	return c.startSingleCall(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "profile proposal", request, func() (domain.RunID, error) {
			single, err := c.proposalOf(ctx, tx, caller, request)
			if err != nil {
				return "", err
			}
			return c.admitSingleCall(ctx, tx, caller, single)
		})
	})
}

func (c *Control) proposalOf(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.ProfileProposal) (singleCall, error) {
	change, err := profile.Complete(ctx, tx.Queries, caller.Owner, request.ProfileChange, c.offer(caller))
	if err != nil {
		return singleCall{}, err
	}
	call := domain.CallRequest{Tool: domain.ToolProfilePropose, Reason: request.Reason}
	if call.Arguments, err = domain.Canonical(change); err == nil {
		call.Arguments, err = c.catalog(caller).Accept(call.Tool, call.Arguments)
	}
	return singleCall{call: call, item: domain.WorkItemRequest{Title: "Change the profile " + change.Name,
		Instructions: "Propose the next version of the profile " + change.Name + "."}}, cmp.Or(err, call.Check())
}

// DiffProfile returns how a candidate differs from the version that it would replace, and how it did beside it.
func (c *Control) DiffProfile(ctx context.Context, caller domain.Caller, choice domain.ProfileChoice) (*domain.ProfileDiff, error) {
	owner, change, err := c.reviewed(ctx, caller, choice)
	if err != nil {
		return nil, err
	}
	current, err := c.Store.ProfileOrNone(ctx, owner, change.Name, 0)
	if err != nil {
		return nil, err
	}
	review := &domain.ProfileDiff{Candidate: change.Content(), Replaces: *change.On(current).Replaces, Current: current.Version}
	var replaced domain.Profile
	if review.Replaces > 0 {
		if replaced, err = c.Store.ProfileOrNone(ctx, owner, change.Name, review.Replaces); err != nil {
			return nil, err
		}
	}
	review.Differences = policy.Differences(replaced.ProfileRequest, review.Candidate, c.offer(caller))
	review.Evaluation, err = c.Store.LatestEvaluation(ctx, owner, review.Candidate, review.Replaces)
	return review, err
}

// candidate returns what a choice names, spelt out in full.
func (c *Control) candidate(ctx context.Context, caller domain.Caller, choice domain.ProfileChoice) (change domain.ProfileChange, err error) {
	if err := caller.RequireOwner("review or evaluate a profile"); err != nil {
		return change, err
	}
	switch {
	case choice.Profile != nil && choice == domain.ProfileChoice{Profile: choice.Profile}:
		return choice.Profile.Change(), profile.Check(*choice.Profile, c.offer(caller))
	case choice.Stored != nil && choice == domain.ProfileChoice{Stored: choice.Stored}:
		if err := domain.CheckProfileName("stored.name", choice.Stored.Name); err != nil {
			return change, err
		}
		stored, err := c.Store.Profile(ctx, caller.Owner, choice.Stored.Name, choice.Stored.Version)
		if err != nil {
			return change, err
		}
		return stored.Change(), nil
	case choice.ProposalID != "" && choice == domain.ProfileChoice{ProposalID: choice.ProposalID}:
		if err := domain.CheckLine("proposal_id", string(choice.ProposalID)); err != nil {
			return change, err
		}
		proposal, err := c.heldProposal(ctx, caller, "review", choice.ProposalID)
		if err != nil {
			return change, err
		}
		return proposedChange(proposal)
	default:
		return change, domain.Invalidf("candidate", "needs exactly one of proposal_id, stored and profile")
	}
}

// reviewed is candidate, and also lets a person see the change that they are asked to approve in someone else's profile.
func (c *Control) reviewed(ctx context.Context, caller domain.Caller, choice domain.ProfileChoice) (domain.Owner, domain.ProfileChange, error) {
	if choice == (domain.ProfileChoice{ProposalID: choice.ProposalID}) && domain.CheckLine("proposal_id", string(choice.ProposalID)) == nil {
		proposal, err := c.toDecide(ctx, caller, "review", choice.ProposalID)
		if err == nil && proposal.Verdict.Quorum.Admits(caller.ActorFor(proposal.Owner)) {
			change, err := proposedChange(proposal)
			return proposal.Owner, change, err
		}
	}
	change, err := c.candidate(ctx, caller, choice)
	return caller.Owner, change, err
}

func proposedChange(proposal *domain.Proposal) (change domain.ProfileChange, err error) {
	if proposal.Tool != domain.ToolProfilePropose {
		return change, domain.Invalidf("proposal_id", "is a proposal of %s, and not of a profile", proposal.Tool)
	}
	if change, err = connector.Decode[domain.ProfileChange](proposal.Arguments); err == nil && change.Name == "" {
		err = domain.Errorf(domain.CodeWrongState, "the proposal's content has been erased")
	}
	return change, err
}
