package control

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// Decide approves or rejects several proposals, in order. One that is refused does not stop the rest.
func (c *Control) Decide(ctx context.Context, caller domain.Caller, request domain.BatchRequest) (domain.BatchResult, error) {
	result := domain.BatchResult{Items: []domain.BatchItem{}}
	if err := caller.RequirePerson("decide proposals"); err != nil {
		return result, err
	}
	for _, decision := range request.Decisions {
		item := domain.BatchItem{ID: decision.ID}
		switch proposal, err := c.decideOne(ctx, caller, decision); {
		case domain.AsError(err).Unexpected():
			return result, err
		case err != nil:
			item.Error = domain.AsError(err)
		default:
			item.Status = proposal.Status
		}
		result.Items = append(result.Items, item)
	}
	return result, nil
}

func (c *Control) decideOne(ctx context.Context, caller domain.Caller, decision domain.BatchDecision) (*domain.Proposal, error) {
	switch err := domain.CheckLine("id", string(decision.ID)); {
	case err != nil:
		return nil, err
	case decision.Outcome == domain.ProposalApproved && decision.Reason != "":
		return nil, domain.Invalidf("reason", "goes only with a rejection")
	case decision.Outcome == domain.ProposalApproved:
		return c.Approve(ctx, caller, decision.ID, domain.ApproveRequest{Digest: decision.Digest})
	case decision.Outcome == domain.ProposalRejected:
		return c.Reject(ctx, caller, decision.ID, domain.RejectRequest{Reason: decision.Reason})
	default:
		return nil, domain.Invalidf("outcome", "must be approved or rejected")
	}
}
