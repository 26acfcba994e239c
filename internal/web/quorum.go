package web

import (
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// awaitsReader reports whether the visitor's yes would count, and has not been given.
func (view approval) awaitsReader() bool { return view.Awaits(view.reader) }

// lastWord reports whether the visitor's yes would set the action off.
func (view approval) lastWord() bool {
	return view.awaitsReader() && view.LackingAfter(view.reader) == nil
}

// quorumWords says in a line how far a proposal's quorum has come. It is empty if only the owner is asked.
func quorumWords(proposal domain.Proposal) string {
	var names []string
	for _, yes := range proposal.Approvals {
		names = append(names, yes.By.Name)
	}
	approved := "Approved by " + display.Listed(names) + "."
	switch waits := proposal.Status == domain.ProposalPending && proposal.Verdict.Quorum != nil; {
	case waits && names != nil:
		return spelled(approved + " Still needs " + proposal.Lacking().String() + ".")
	case waits:
		return spelled("Needs " + proposal.Lacking().String() + ".")
	case names != nil && proposal.Decision != nil && proposal.Decision.Outcome == domain.ProposalApproved:
		return spelled(approved)
	case names != nil:
		return spelled(approved + " That was not enough.")
	default:
		return ""
	}
}

// loadQuorums words the approvals of each proposal that a step of this page made.
func (a *app) loadQuorums(r *request, moments []domain.TimelineStep) (map[domain.CallID]string, error) {
	words := map[domain.CallID]string{}
	for _, moment := range moments {
		if call := moment.Call; r.inTeam() && call != nil && call.ProposalID != "" {
			proposal, err := a.control.Proposal(r.Context(), r.caller, call.ProposalID)
			if err != nil {
				return nil, err
			}
			words[call.ID] = quorumWords(*proposal)
		}
	}
	return words, nil
}
