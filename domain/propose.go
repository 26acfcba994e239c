package domain

import (
	"cmp"
	"time"
)

// Candidate is an action that has been described and judged.
type Candidate struct {
	Action     Action
	Provenance Provenance
	Verdict    Verdict
	Traits     []Trait
	// Related are the owner's other proposals that share a trait.
	Related []Related
	Gap     Gap
}

// Propose completes an assurance step: with a proposal if the verdict passes, else with a denial.
// So a rule that denies beats any grant.
func (s *RunState) Propose(lease Lease, candidate Candidate) error {
	step, err := s.Held(lease)
	if err != nil {
		return err
	}
	if !s.Judge(step, candidate.Verdict) {
		return nil
	}
	call := s.Call(step.CallID)
	expiresAt := after(s.Now, cmp.Or(call.ExpiresIn, s.Run.ApprovalTimeout))
	if expiresAt.After(s.Run.Deadline) {
		expiresAt = s.Run.Deadline
	}
	proposal, err := s.newProposal(call, candidate, expiresAt)
	if err != nil {
		return err
	}
	s.put(system, proposal)
	s.cover(proposal)
	s.escalate(proposal)
	s.closeStep(step, StepCompleted, nil)
	return nil
}

// Judge records the verdict on a step's call. If it fails, the call is denied and the step is over.
func (s *RunState) Judge(step *Step, verdict Verdict) (passed bool) {
	call := s.Call(step.CallID)
	s.recordVerdict(verdict, call.data())
	if !verdict.Passed() {
		call.Verdict = &verdict
		s.setCall(call, CallDenied, verdict.Failure())
		s.closeStep(step, StepCompleted, nil)
	}
	return verdict.Passed()
}

func (s *RunState) newProposal(call *Call, candidate Candidate, expiresAt time.Time) (*Proposal, error) {
	terms := Terms{ID: NewID[ProposalID]("prp", s.Random), RunID: s.Run.ID, Revision: s.Run.Revision, Chain: s.Run.Chain(),
		Action: candidate.Action, Provenance: candidate.Provenance, VerdictID: candidate.Verdict.ID, ExpiresAt: expiresAt, Marker: s.Random()}
	digest, err := DigestOfJSON(terms)
	if err != nil {
		return nil, err
	}
	proposal := &Proposal{Terms: terms, Owner: s.Run.Owner, Digest: digest, CallID: call.ID, CallNumber: call.Number, Reason: call.Reason, Alternative: call.Alternative,
		Verdict: candidate.Verdict, Replaces: call.ProposalID, CreatedAt: s.Now, Status: ProposalPending, Traits: candidate.Traits}
	if write, is := candidate.Action.MemoryWrite(); is {
		proposal.Reason = cmp.Or(call.Reason, write.Reason)
	}
	proposal.Doubt = candidate.Gap.doubtOf(call, s.Now)
	proposal.Warn(candidate.Related)
	return proposal, nil
}

// put makes a new proposal the one that its call waits for.
func (s *RunState) put(by Actor, proposal *Proposal) {
	s.breakIfTrial()
	s.Proposals = append(s.Proposals, proposal)
	call := s.Call(proposal.CallID)
	call.ProposalID = proposal.ID
	s.setCall(call, CallPending, nil)
	s.record(by, EventProposalCreated, proposal.data(), &EventContent{Terms: &proposal.Terms, Warnings: proposal.Warnings})
}
