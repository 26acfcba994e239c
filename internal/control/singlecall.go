package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/internal/store"
)

// admitSingleCall is admitCall on a new Work Item. The item's instructions count as the owner's words, so they must
// repeat none of a driver's.
func (c *Control) admitSingleCall(ctx context.Context, tx *store.Tx, caller domain.Caller, item domain.WorkItemRequest,
	request domain.RunRequest, call domain.CallRequest, before func(*store.RunTx)) (domain.RunID, error) {
	created, err := nextRevision(ctx, tx, caller, "", item, nil)
	if err != nil {
		return "", err
	}
	request.WorkItemID = created.ID
	return c.admitCall(ctx, tx, caller, request, call, before)
}

// admitCall admits a one-call run on the Work Item that the request names. A call that a person makes outside any run,
// such as an undo, gets such a run, so that it is checked, approved and recorded like any other.
// If before is not nil, it can add to the run's contract.
func (c *Control) admitCall(ctx context.Context, tx *store.Tx, caller domain.Caller, request domain.RunRequest, call domain.CallRequest, before func(*store.RunTx)) (domain.RunID, error) {
	request.Driver, request.Tools, request.OutputSchema = domain.DriverExternal, []domain.ToolName{call.Tool}, nil
	offer := c.offer(caller)
	if tool, missing := c.catalog(caller).Tool(call.Tool); missing == nil && tool.Unlisted && tool.Class.HasEffect() { // It only undoes another.
		offer.Tools = append(offer.Tools, tool.Name)
	}
	return admitWithin(ctx, tx, caller, offer, request, func(run *store.RunTx, item domain.WorkItem) error {
		if before != nil {
			before(run)
		}
		run.BeginSingleCall(caller.Actor(), item, call, c.catalog(caller).StepKind(call))
		return nil
	})
}

// stillOpen returns an earlier one-call run for the same purpose, if it is open. It returns an error if that run has already acted.
func stillOpen(ctx context.Context, tx *store.Tx, earlier domain.RunID, tool domain.ToolName, action string) (domain.RunID, error) {
	if earlier == "" {
		return "", nil
	}
	switch run, err := tx.Run(ctx, earlier); {
	case err != nil:
		return "", err
	case run.Progress.Executed > 0 && slices.Contains(run.Tools, domain.ToolMailDraft):
		return "", domain.Errorf(domain.CodeWrongState, "run %s has already saved it as a draft", run.ID)
	case run.Progress.Executed > 0:
		return "", domain.Errorf(domain.CodeWrongState, "run %s has already %s", run.ID, action)
	case run.Status.Ended():
		return "", nil
	case !slices.Contains(run.Tools, tool):
		return "", domain.Errorf(domain.CodeWrongState, "run %s has already taken it up; decide that run's proposal instead", run.ID)
	default:
		return run.ID, nil
	}
}

// startSingleCall starts the run that create returns, and waits a little for its call to be served.
func (c *Control) startSingleCall(ctx context.Context, caller domain.Caller, create func(*store.Tx) (domain.RunID, error)) (*domain.Call, error) {
	run, err := c.start(ctx, caller, create)
	if err != nil {
		return nil, err
	}
	calls, err := c.Store.Calls(ctx, run.ID, domain.PageRequest{})
	if err != nil {
		return nil, err
	}
	return c.awaitCall(ctx, caller, run.ID, calls.Items[0].ID, answerTimeout, served)
}

// ProposeAgain starts a one-call run that proposes an action which was not carried out, and returns that call.
// The run is on the same revision of the same Work Item, whose documents the action may attach.
// While such a run is open, asking again returns its call.
func (c *Control) ProposeAgain(ctx context.Context, caller domain.Caller, key Key, id domain.ProposalID) (*domain.Call, error) {
	proposal, err := c.ownedProposal(ctx, caller, "propose again", id)
	if err != nil {
		return nil, err
	}
	original, err := c.Store.Run(ctx, proposal.RunID)
	if err != nil {
		return nil, err
	}
	return c.startSingleCall(ctx, caller, func(tx *store.Tx) (domain.RunID, error) {
		return createOnce(ctx, tx, caller, key, "again", id, func() (domain.RunID, error) {
			of, proposal, err := lockOriginal(ctx, tx, caller, *original, id)
			if err != nil {
				return "", err
			}
			if err := proposal.RequireNotDone(); err != nil {
				return "", err
			}
			return c.admitAgain(ctx, caller, of, proposal, proposal.AgainCall(of.Now), of.Run.Revision)
		})
	})
}

// lockOriginal locks the run of a proposal that another run is to take up, and reads the proposal under that lock.
func lockOriginal(ctx context.Context, tx *store.Tx, caller domain.Caller, run domain.Run, id domain.ProposalID) (*store.RunTx, *domain.Proposal, error) {
	// A Work Item is locked before its runs.
	if _, err := tx.LockWorkItem(ctx, caller, run.WorkItemID); err != nil {
		return nil, nil, err
	}
	of, err := tx.LockRun(ctx, run.ID)
	if err != nil {
		return nil, nil, err
	}
	if of.Run.Erased() {
		return nil, nil, domain.Errorf(domain.CodeWrongState, "the run has been erased, and with it what the action was")
	}
	proposal, err := of.LoadProposal(ctx, id)
	return of, proposal, err
}

// admitAgain admits the one-call run that takes up a proposal, unless one is open already. Revision zero is the newest.
func (c *Control) admitAgain(ctx context.Context, caller domain.Caller, of *store.RunTx, proposal *domain.Proposal, call domain.CallRequest, revision int) (domain.RunID, error) {
	if open, err := stillOpen(ctx, of.Tx, proposal.AgainRunID, call.Tool, "carried it out"); open != "" || err != nil {
		return open, err
	}
	if err := requireKeyHeld(ctx, of, proposal); err != nil {
		return "", err
	}
	request := domain.RunRequest{WorkItemID: of.Run.WorkItemID, Revision: revision,
		CorrelationID: of.Run.Contract.CorrelationID, Conditions: of.Run.Contract.Conditions}
	return c.admitCall(ctx, of.Tx, caller, request, call, func(run *store.RunTx) { run.ProposesAgain(caller.Actor(), of.RunState, proposal) })
}

// requireKeyHeld refuses to take up a proposal whose key has since carried a counter-offer, since the key could then act twice.
func requireKeyHeld(ctx context.Context, of *store.RunTx, proposal *domain.Proposal) error {
	call, err := of.Tx.Call(ctx, proposal.RunID, proposal.CallID)
	if err != nil || call.KeyHash == "" {
		return err
	}
	history, err := of.Tx.LockKey(ctx, of.Run.Owner, call.KeyHash)
	if err == nil && history.Newest().ID != call.ID {
		return domain.Errorf(domain.CodeWrongState, "the program that asked for it has since asked anew, in run %s", history.Newest().RunID)
	}
	return err
}

// Undo starts the one-call run that undoes an action, and returns that call, which takes the path of any other.
// While such a run is open, asking again returns its call.
func (c *Control) Undo(ctx context.Context, caller domain.Caller, key Key, id domain.ProposalID) (*domain.Call, error) {
	proposal, err := c.ownedProposal(ctx, caller, "undo", id)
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
			if open, err := stillOpen(ctx, tx, proposal.UndoRunID, call.Tool, "undone it"); open != "" || err != nil {
				return open, err
			}
			item := domain.WorkItemRequest{Title: fmt.Sprint("Undo ", proposal.Tool), Instructions: fmt.Sprintf("Undo proposal %s of run %s.", proposal.ID, proposal.RunID)}
			request := domain.RunRequest{CorrelationID: of.Run.Contract.CorrelationID, Conditions: of.Run.Contract.Conditions}
			return c.admitSingleCall(ctx, tx, caller, item, request, call, func(run *store.RunTx) { run.Undoes(caller.Actor(), of.RunState, proposal) })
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
