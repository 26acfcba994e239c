package runstate

import (
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// cleanLooks is the first look (3 s) at which finding nothing ends the search for a proposal that a restore brought back.
const cleanLooks = 2

// RestoreGap is what the latest restore means for a run. It is zero if there has been none.
type RestoreGap struct {
	RestoredAt time.Time
	// Spanned is set if the run goes on with work that was open at the restore.
	Spanned bool
}

// Restore makes a run safe whose records have been put back to an earlier time. Anything may have happened since:
// so it pauses, no approval stands, and each open action is looked for. It comes after Expire, which
// may have ended a proposal that was sent in time.
func (s *RunState) Restore() {
	s.ReadAll()
	s.Run.Progress.Epoch = int(s.Now.UnixMicro())
	s.pause(domain.Operator, domain.PauseRestored)
	for _, proposal := range s.Proposals {
		if proposal.Claim == nil {
			s.doubt(proposal)
		} else {
			s.reopen(proposal)
		}
	}
}

func (s *RunState) doubt(proposal *domain.Proposal) {
	proposal.Doubt = &domain.Doubt{RestoredAt: s.Now, Originals: proposal.Originals()}
	if proposal.Status.Unclaimed() {
		proposal.Approvals = nil
	}
	if proposal.Status == domain.ProposalApproved {
		s.setProposalStatus(domain.System, proposal, domain.ProposalPending, domain.Errorf(domain.CodeRestored, "its approval was withdrawn when the records were restored"))
		proposal.GrantID, proposal.Decision = "", nil
		s.escalate(proposal)
	} else {
		s.record(domain.System, domain.EventProposalRestored, proposalData(proposal), nil)
	}
	if !proposal.Searchable() {
		noteSearch(proposal, domain.SearchImpossible)
		return
	}
	noteSearch(proposal, domain.SearchUnderWay)
	if !s.hasStep(func(step *domain.Step) bool {
		return step.Kind == domain.StepReconcile && step.ProposalID == proposal.ID
	}) {
		s.addStep(domain.Step{Kind: domain.StepReconcile, Tool: proposal.Tool, CallID: proposal.CallID, ProposalID: proposal.ID})
	}
}

// reopen gives a claimed action a new round of looks, and no further try.
func (s *RunState) reopen(proposal *domain.Proposal) {
	proposal.Claim.Tries = maxTries
	if proposal.Recovery == domain.RecoverByLooking && !s.Run.Erased() {
		proposal.Claim.Looks = 0
	}
	if proposal.Status == domain.ProposalExecuting {
		s.setProposalStatus(domain.System, proposal, domain.ProposalUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "it was under way in the backup from which the records were restored"))
	}
}

// inheritDoubt keeps an edit from being a way round what its original needs.
func inheritDoubt(proposal, old *domain.Proposal) {
	if !old.MayBeDone() {
		return
	}
	proposal.Doubt = &domain.Doubt{RestoredAt: old.Doubt.RestoredAt, Originals: slices.Clone(old.Originals())}
	if old.RestoredUnclaimed() {
		proposal.Doubt.Originals = append(proposal.Doubt.Originals, old.ID)
	}
	noteSearch(proposal, "")
}

// doubtOf returns the doubt with which a new proposal starts, or nil.
func (g RestoreGap) doubtOf(call *domain.Call, now time.Time) *domain.Doubt {
	if g.Spanned || call.Key != "" && now.Before(domain.After(g.RestoredAt, domain.ForgottenKeyWindow)) {
		return &domain.Doubt{RestoredAt: g.RestoredAt}
	}
	return nil
}

// noteSearch keeps the warning true on a proposal that is no longer pending, whose warnings are not worked out again.
func noteSearch(proposal *domain.Proposal, search domain.Search) {
	proposal.Doubt.Search = search
	others := slices.DeleteFunc(slices.Clone(proposal.Warnings), func(w domain.Warning) bool { return w.Code == domain.WarnRestored })
	proposal.Warnings = slices.Insert(others, 0, proposal.Doubt.Warning())
}

// requireTold refuses an approval that may have been given in ignorance, since a restore leaves the digest as it was.
func requireTold(request domain.ApproveRequest, proposal *domain.Proposal) error {
	if proposal.MayBeDone() && !request.DespiteRestore {
		return domain.Errorf(domain.CodeRestored, "%s Read it again, and approve it by itself: over the API with despite_restore, or with approve --despite-restore", proposal.Doubt.Warning().Message)
	}
	return nil
}

// beingSearched reports whether the proposal's search after a restore goes on. It outlasts the proposal's own end.
func beingSearched(proposal *domain.Proposal) bool {
	return proposal.RestoredUnclaimed() && proposal.Doubt.Search == domain.SearchUnderWay
}

func requireSearchOver(proposal *domain.Proposal) error {
	if beingSearched(proposal) {
		return domain.Errorf(domain.CodeRestored, "the proposal may have been carried out before the restore, and is still being looked for at its target; edit it once that is over")
	}
	return nil
}

// RecordFound records that the lease's proposal, or one of its originals, was carried out in the time that a restore forgot.
// Its approval and its claim were lost with that time, and neither is made up.
func (s *RunState) RecordFound(lease Lease, proposal *domain.Proposal, receipt domain.Receipt) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	if edit := s.Proposal(s.Call(proposal.CallID).ProposalID); edit != nil && edit != proposal && edit.Status.Unclaimed() {
		s.void(edit, domain.Errorf(domain.CodeVoid, "proposal %s, of which it is an edit, turns out to have been carried out before the restore", proposal.ID))
	}
	if proposal.RestoredUnclaimed() {
		s.noteActed(s.Call(proposal.CallID), 1)
		s.recordReceipt(proposal, receipt, domain.ReceiptRestored)
		noteSearch(proposal, domain.SearchFound)
	}
	s.closeStep(step, domain.StepCompleted, nil)
	return nil
}

// foundAfterRestore is the one move that needs no claim.
func foundAfterRestore(proposal *domain.Proposal, to domain.ProposalStatus) bool {
	return to == domain.ProposalExecuted && proposal.RestoredUnclaimed() && proposal.Receipt != nil && proposal.Receipt.Source == domain.ReceiptRestored
}

// searchAgain follows a look that found nothing, or could not be made.
func (s *RunState) searchAgain(step *domain.Step, proposal *domain.Proposal, cause *domain.Error) {
	switch doubt := proposal.Doubt; {
	case cause.Code == domain.CodeOutcomeUnknown && doubt.Looks >= cleanLooks:
		noteSearch(proposal, domain.SearchNoTrace)
		s.closeStep(step, domain.StepCompleted, nil)
	case doubt.Looks+1 >= maxLooks:
		noteSearch(proposal, domain.SearchImpossible)
		s.closeStep(step, domain.StepFailed, cause)
	default:
		step.NotBefore = s.Now.Add(lookInterval(doubt.Looks))
		doubt.Looks++
	}
}
