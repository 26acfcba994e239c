package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Claim gives the caller the approved arguments of a tool that it carries out itself. It succeeds once.
func (c *Control) Claim(ctx context.Context, caller domain.Caller, id domain.ProposalID) (claimed domain.Claimed, err error) {
	_, err = c.carryOut(ctx, caller, id, workflows.SignalClaim, func(tx *store.RunTx, proposal *domain.Proposal) error {
		tx.VoidOutdated(c.catalog(caller).Outdated)
		if err := tx.Recheck(ctx, proposal); err != nil {
			return err
		}
		if claimed, err = tx.ClaimForCaller(caller.Actor(), proposal); err != nil {
			return store.Recorded{Refusal: err}
		}
		return nil
	})
	return claimed, err
}

// Report records what became of an action that the caller claimed.
func (c *Control) Report(ctx context.Context, caller domain.Caller, id domain.ProposalID, request domain.ReportRequest) (*domain.Proposal, error) {
	request.Result = c.Broker.Secrets.RedactJSON(request.Result)
	return c.carryOut(ctx, caller, id, workflows.SignalReport, func(tx *store.RunTx, proposal *domain.Proposal) error {
		return tx.ReportForCaller(caller.Actor(), proposal, request)
	})
}

func (c *Control) carryOut(ctx context.Context, caller domain.Caller, id domain.ProposalID, signal workflows.Signal, change func(*store.RunTx, *domain.Proposal) error) (*domain.Proposal, error) {
	proposal, err := c.Store.StoredProposal(ctx, caller, id)
	if err != nil {
		return nil, err
	}
	return c.changeProposal(ctx, caller, proposal, signal, func(tx *store.RunTx, proposal *domain.Proposal) error {
		if err := caller.RequireOwns("run", tx.Run.Owner, tx.Run.TokenID); err != nil {
			return err
		}
		return change(tx, proposal)
	})
}
