package domain

import (
	"cmp"
	"slices"
)

// SortAsAsked puts proposals in the order of their calls, run by run, so that a mail merge reads as its sheet does.
func SortAsAsked(proposals []Proposal) {
	first := map[RunID]int{}
	for i, proposal := range slices.Backward(proposals) {
		first[proposal.RunID] = i
	}
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return cmp.Or(first[a.RunID]-first[b.RunID], a.CallNumber-b.CallNumber) })
}

// BatchRequest decides several proposals, each by its own digest and each apart from the rest.
type BatchRequest struct {
	Decisions []BatchDecision `json:"decisions" minItems:"1" maxItems:"500" nullable:"false"`
}

// BatchDecision is the owner's word on one of them.
type BatchDecision struct {
	ID      ProposalID     `json:"id"`
	Outcome ProposalStatus `json:"outcome" enum:"approved,rejected"`
	Digest  Digest         `json:"digest,omitempty" doc:"Of the proposal that was shown. An approval needs it; a rejection holds with or without it."`
	Reason  string         `json:"reason,omitempty" doc:"For a rejection."`
}

// BatchResult says what came of each decision, in order.
type BatchResult struct {
	Items []BatchItem `json:"items" nullable:"false"`
}

// BatchItem has the proposal's new status, or why the decision was refused.
type BatchItem struct {
	ID     ProposalID     `json:"id"`
	Status ProposalStatus `json:"status,omitempty"`
	Error  *Error         `json:"error,omitempty"`
}
