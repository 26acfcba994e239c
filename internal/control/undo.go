package control

import (
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
)

// Undo starts the one-call run that undoes an action, and returns that call, which takes the path of any other.
// While such a run is open, asking again returns its call.
func (c *Control) Undo(ctx context.Context, caller domain.Caller, key Key, id domain.ProposalID) (*domain.Call, error) {
	proposal, err := c.heldProposal(ctx, caller, "undo", id)
	if err != nil {
		return nil, err
	}
	call, err := c.undoCall(ctx, caller, proposal)
	if err != nil {
		return nil, err
	}
	return c.startSingleCall(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "undo", id, func() (domain.RunID, error) {
			of, err := tx.LockRun(ctx, proposal.RunID)
			if err != nil {
				return "", err
			}
			if proposal, err = of.LoadProposal(ctx, id); err != nil {
				return "", err
			}
			if of.Run.Erased() {
				return "", domain.Errorf(domain.CodeWrongState, "the run has been erased, and with it the call that would undo this")
			}
			if open, err := stillOpen(ctx, tx, proposal.UndoRunID, "undone it"); open != "" || err != nil {
				return open, err
			}
			return c.admitUndo(ctx, caller, of, proposal, call)
		})
	})
}

func (c *Control) undoCall(ctx context.Context, caller domain.Caller, proposal *domain.Proposal) (domain.CallRequest, error) {
	call, err := policy.UndoCall(proposal)
	if err != nil {
		return call, err
	}
	if call.Arguments, err = c.catalog(caller).Accept(call.Tool, call.Arguments); err != nil {
		return call, domain.Errorf(domain.CodeRefused, "the call that would undo it cannot be made: %v", domain.AsError(err))
	}
	if tool, missing := c.catalog(caller).Tool(proposal.Tool); missing == nil {
		target, err := tool.Target(ctx, caller.Owner)
		if err == nil && target != proposal.Target {
			err = domain.Errorf(domain.CodeWorldChanged, "it was done on %s, and %s now uses %s", proposal.Target, tool.Name, target)
		}
		return call, err
	}
	return call, nil
}

func (c *Control) admitUndo(ctx context.Context, caller domain.Caller, of *store.RunTx, proposal *domain.Proposal, call domain.CallRequest) (domain.RunID, error) {
	return c.admitSingleCall(ctx, of.Tx, caller, singleCall{
		item:   domain.WorkItemRequest{Title: fmt.Sprint("Undo ", proposal.Tool), Instructions: fmt.Sprintf("Undo proposal %s of run %s.", proposal.ID, proposal.RunID)},
		run:    domain.RunRequest{CorrelationID: of.Run.Contract.CorrelationID, Conditions: of.Run.Contract.Conditions},
		call:   call,
		before: func(run *store.RunTx) { run.Undoes(caller.Actor(), of.RunState, proposal) },
	})
}
