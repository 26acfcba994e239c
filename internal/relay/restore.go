package relay

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/internal/store"
)

// lastLook searches once more for an action that a restore brought back, and for each that it is an edit of.
// The search after the restore may not be over, or may have come before the target showed it.
func (r *Relay) lastLook(ctx context.Context, work store.Work) (domain.ProposalID, *domain.Receipt, error) {
	doubted := []*domain.Proposal{work.Proposal}
	for _, id := range work.Proposal.Originals() {
		original, err := r.Store.ProposalOf(ctx, work.Run.ID, id)
		if err != nil {
			return "", nil, err
		}
		doubted = append(doubted, original)
	}
	for _, proposal := range doubted {
		if !proposal.RestoredUnclaimed() || !proposal.Searchable() {
			continue
		}
		if found, err := r.find(ctx, work.Run.Owner, proposal); found != nil || err != nil {
			return proposal.ID, found, err
		}
	}
	return "", nil, nil
}

func (r *Relay) recordFound(ctx context.Context, work store.Work, id domain.ProposalID, receipt domain.Receipt) (runstate.Due, error) {
	return r.update(ctx, work, func(tx *store.RunTx) error {
		proposal, err := tx.LoadProposal(ctx, id)
		if err != nil {
			return err
		}
		return tx.RecordFound(work.Lease, proposal, receipt)
	})
}
