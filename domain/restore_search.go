package domain

// sought reports whether the proposal's search after a restore goes on. It outlasts the proposal's own end.
func (p *Proposal) sought() bool { return p.Resurfaced() && p.Doubt.Search == SearchUnderWay }

// Found records that the lease's proposal was carried out in the time that a restore forgot.
// Its approval and its claim were lost with that time, and neither is made up.
func (s *RunState) Found(lease Lease, receipt Receipt) error {
	step, err := s.Held(lease)
	if err != nil {
		return err
	}
	proposal := s.Proposal(step.ProposalID)
	if edit := s.Proposal(s.Call(proposal.CallID).ProposalID); edit != nil && edit != proposal && edit.Status.Unclaimed() {
		s.void(edit, Errorf(CodeVoid, "proposal %s, of which it is an edit, turns out to have been carried out before the restore", proposal.ID))
	}
	if proposal.Resurfaced() {
		s.noteActed(s.Call(proposal.CallID), 1)
		s.receive(proposal, receipt, ReceiptRestored)
		proposal.noteSearch(SearchFound)
	}
	s.closeStep(step, StepCompleted, nil)
	return nil
}

// foundAfterRestore is the one move that needs no claim.
func (p *Proposal) foundAfterRestore(to ProposalStatus) bool {
	return to == ProposalExecuted && p.Resurfaced() && p.Receipt != nil && p.Receipt.Source == ReceiptRestored
}

// seekAgain follows a look that found nothing, or could not be made. An open run waits for its owner to connect the account.
func (s *RunState) seekAgain(step *Step, proposal *Proposal, cause *Error) {
	switch doubt := proposal.Doubt; {
	case cause.Code == CodeConnectionNeeded && !s.Run.Status.Ended():
		step.NeedsConnection = true
	case cause.Code == CodeOutcomeUnknown && doubt.Looks >= cleanLooks:
		proposal.noteSearch(SearchNoTrace)
		s.closeStep(step, StepCompleted, nil)
	case doubt.Looks+1 >= maxLooks:
		proposal.noteSearch(SearchImpossible)
		s.closeStep(step, StepFailed, cause)
	default:
		step.NotBefore = s.Now.Add(lookInterval(doubt.Looks))
		doubt.Looks++
	}
}
