package control

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// Look searches once more for proof of an action whose outcome is unknown, and waits a little for the result.
// It returns the proposal only if the search was made, so that "still unknown" never stands for "could not look".
func (c *Control) Look(ctx context.Context, caller domain.Caller, id domain.ProposalID) (*domain.Proposal, error) {
	var number, tries int
	proposal, err := c.decide(ctx, caller, "look for", id, workflows.SignalLook, func(tx *store.RunTx, proposal *domain.Proposal) error {
		step, err := tx.Look(caller.ActorFor(proposal.Owner), proposal)
		if err != nil {
			return err
		}
		if number, tries = step.Number, len(step.Attempts); step.Status != domain.StepRunning {
			tries++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	tried := func(step *domain.Step) bool {
		return !step.Open || step.NeededProvider != "" || len(step.Attempts) >= tries && step.Attempts[tries-1].Status != domain.StepRunning
	}
	read := func() (*domain.Step, error) { return c.Store.Step(ctx, proposal.RunID, number) }
	step, err := await(ctx, c, proposal.RunID, answerTimeout, read, tried)
	if err != nil {
		return nil, err
	}
	if proposal, err = c.Store.Proposal(ctx, caller, id); err != nil || proposal.Status != domain.ProposalUnknown {
		return proposal, err
	}
	if !tried(step) || len(step.Attempts) == 0 {
		return nil, domain.Errorf(domain.CodeUnavailable, "the look has not finished within %s; it goes on by itself", answerTimeout)
	}
	switch fault := step.Attempts[min(tries, len(step.Attempts))-1].Error; {
	case fault == nil || fault.Code == domain.CodeOutcomeUnknown:
		return proposal, nil
	case step.Open:
		return nil, domain.Errorf(domain.CodeUnavailable, "the look did not get through, and will be made again by itself: %s", fault.Message)
	default:
		return nil, domain.Errorf(domain.CodeRefused, "the look could not be made: %s", fault.Message)
	}
}
