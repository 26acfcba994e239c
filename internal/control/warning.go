package control

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
	"github.com/countersign/countersign/internal/store"
)

// warner completes the warnings of the pending proposals that one request reads, so that a page, a command and the
// ledger's record of the decision all have the same list. The store gives the warnings that come from a proposal's
// provenance and from other proposals. A warner adds those about text that could mislead a person who reads it.
// A grant reads nothing, so these do not keep one from covering a call.
type warner struct {
	store  *store.Store
	caller domain.Caller
	// correspondents has the addresses that each owner writes to, once they have been read.
	correspondents map[domain.Owner][]string
}

func (c *Control) newWarner(caller domain.Caller) *warner {
	return &warner{store: c.Store, caller: caller, correspondents: map[domain.Owner][]string{}}
}

// proposal reads a proposal with all its warnings.
func (w *warner) proposal(ctx context.Context, id domain.ProposalID) (*domain.Proposal, error) {
	proposal, err := w.store.Proposal(ctx, w.caller, id)
	if err != nil {
		return nil, err
	}
	return proposal, w.complete(ctx, proposal)
}

func (w *warner) complete(ctx context.Context, proposal *domain.Proposal) error {
	warnings, err := w.aboutText(ctx, proposal)
	proposal.AddWarnings(warnings)
	return err
}

// aboutText finds hidden characters, and look-alikes of the domains that the owner writes to by now.
// An agent token is told of neither: it decides nothing, and must not learn whom its owner writes to.
func (w *warner) aboutText(ctx context.Context, proposal *domain.Proposal) (warnings []domain.Warning, err error) {
	if proposal.Status != domain.ProposalPending || w.caller.Role == domain.TokenAgent {
		return nil, nil
	}
	known, read := w.correspondents[proposal.Owner]
	if !read {
		if known, err = w.store.Correspondents(ctx, proposal.Owner); err != nil {
			return nil, err
		}
		w.correspondents[proposal.Owner] = known
	}
	for _, alike := range display.FamiliarTo(proposal.Action, known).LookAlikes(proposal.Action) {
		warnings = append(warnings, domain.Warning{Code: domain.WarnLookAlike, Message: alike.Reason})
	}
	if slices.ContainsFunc(proposal.Strings(), display.HasHidden) {
		warnings = append(warnings, domain.Warning{Code: domain.WarnHiddenCharacters,
			Message: "It holds characters that are invisible or change the direction of text. Each is shown by its code."})
	}
	return warnings, nil
}
