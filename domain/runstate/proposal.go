package runstate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/countersign/countersign/domain"
)

// Candidate is an action that has been described and judged.
type Candidate struct {
	Action     domain.Action
	Provenance domain.Provenance
	Verdict    domain.Verdict
	Traits     []domain.Trait
	// Related are the owner's other proposals that share a trait.
	Related []domain.Related
	Gap     RestoreGap
}

// Propose completes an assurance step: with a proposal if the verdict passes, else with a denial.
// So a rule that denies beats any grant.
func (s *RunState) Propose(lease Lease, candidate Candidate) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	if !s.RecordCallVerdict(step, candidate.Verdict) {
		return nil
	}
	call := s.Call(step.CallID)
	expiresAt := domain.After(s.Now, cmp.Or(call.ExpiresIn, s.Run.ApprovalTimeout))
	if expiresAt.After(s.Run.Deadline) {
		expiresAt = s.Run.Deadline
	}
	proposal, err := s.newProposal(call, candidate, expiresAt)
	if err != nil {
		return err
	}
	s.addProposal(domain.System, proposal)
	s.cover(proposal)
	s.escalate(proposal)
	s.closeStep(step, domain.StepCompleted, nil)
	return nil
}

// RecordCallVerdict records the verdict on a step's call. If it fails, the call is denied and the step is over.
func (s *RunState) RecordCallVerdict(step *domain.Step, verdict domain.Verdict) (passed bool) {
	call := s.Call(step.CallID)
	s.recordVerdict(verdict, callData(call))
	if !verdict.Passed() {
		call.Verdict = &verdict
		s.setCall(call, domain.CallDenied, verdict.Failure())
		s.closeStep(step, domain.StepCompleted, nil)
	}
	return verdict.Passed()
}

func (s *RunState) newProposal(call *domain.Call, candidate Candidate, expiresAt time.Time) (*domain.Proposal, error) {
	terms := domain.Terms{ID: domain.NewID[domain.ProposalID]("prp", s.Random), RunID: s.Run.ID, Revision: s.Run.Revision, Chain: s.Run.Chain(),
		Action: candidate.Action, Provenance: candidate.Provenance, VerdictID: candidate.Verdict.ID, ExpiresAt: expiresAt, Marker: s.Random()}
	digest, err := domain.DigestOfJSON(terms)
	if err != nil {
		return nil, err
	}
	proposal := &domain.Proposal{Terms: terms, Owner: s.Run.Owner, Digest: digest, CallID: call.ID, CallNumber: call.Number, Reason: call.Reason, Alternative: call.Alternative,
		Verdict: candidate.Verdict, Replaces: call.ProposalID, CreatedAt: s.Now, Status: domain.ProposalPending, Traits: candidate.Traits}
	if write, is := candidate.Action.MemoryWrite(); is {
		proposal.Reason = cmp.Or(call.Reason, write.Reason)
	}
	proposal.Doubt = candidate.Gap.doubtOf(call, s.Now)
	proposal.Warn(candidate.Related)
	return proposal, nil
}

// addProposal makes a new proposal the one that its call waits for.
func (s *RunState) addProposal(by domain.Actor, proposal *domain.Proposal) {
	s.breakIfTrial()
	s.Proposals = append(s.Proposals, proposal)
	call := s.Call(proposal.CallID)
	call.ProposalID = proposal.ID
	s.setCall(call, domain.CallPending, nil)
	s.record(by, domain.EventProposalCreated, proposalData(proposal), &domain.EventContent{Terms: &proposal.Terms, Warnings: proposal.Warnings})
}

// setProposalStatus is the only place where a proposal's status changes. Its call follows.
func (s *RunState) setProposalStatus(by domain.Actor, proposal *domain.Proposal, to domain.ProposalStatus, cause *domain.Error) {
	from := proposal.Status
	if !from.CanBecome(to) && !foundAfterRestore(proposal, to) {
		s.broken = fmt.Errorf("proposal %s cannot go from %s to %s", proposal.ID, from, to)
		return
	}
	proposal.Status, proposal.Error = to, cause
	// An owner who rejects, edits or settles it knows already.
	ended := to == domain.ProposalFailed && by.Kind != domain.ActorOwner || to == domain.ProposalVoid || to == domain.ProposalExpired
	proposal.NotDone = ended && (from != domain.ProposalPending || proposal.Kept) || proposal.PartlySent()
	proposal.Kept = proposal.Kept || to == domain.ProposalApproved && !proposal.SendAt.IsZero()
	if to == domain.ProposalExecuted {
		s.Run.Progress.Executed++
		s.noteActions(proposal.Effect)
		s.addFollowUp(proposal)
	}
	if from == domain.ProposalApproved && to == domain.ProposalExecuting {
		s.noteActed(s.Call(proposal.CallID), 1)
	} else if from == domain.ProposalExecuting && (to == domain.ProposalApproved || to == domain.ProposalFailed) {
		s.noteActed(s.Call(proposal.CallID), -1)
	}
	event, content := domain.EventType("proposal."+to), errorContent(cause)
	switch {
	case to == domain.ProposalApproved && from != domain.ProposalPending:
		event = domain.EventProposalReleased
	case to == domain.ProposalPending && cause.Code == domain.CodeRestored:
		event = domain.EventProposalRestored
	case to == domain.ProposalPending:
		event = domain.EventProposalUncovered
	case to == domain.ProposalApproved && proposal.GrantID != "":
		content = &domain.EventContent{Grant: new(*s.Grant(proposal.GrantID))}
	case to == domain.ProposalApproved && len(proposal.Warnings) > 0:
		content = &domain.EventContent{Warnings: proposal.Warnings}
	case to == domain.ProposalExecuted:
		content = &domain.EventContent{Receipt: proposal.Receipt}
	}
	data := proposalData(proposal)
	if event == domain.EventProposalApproved {
		data.Passkey = proposal.Decision.Passkey
	}
	s.record(by, event, data, content)
	s.updateCall(s.Call(proposal.CallID), proposal)
}

func (s *RunState) updateCall(call *domain.Call, proposal *domain.Proposal) {
	if proposal.ReplacedBy != "" && proposal.Status == domain.ProposalExecuted {
		return // The call has moved on to the edit.
	}
	call.Claimable = proposal.Executor == domain.ExecutorCaller && proposal.Status == domain.ProposalApproved
	call.Result = nil
	switch proposal.Status {
	case domain.ProposalExecuted:
		result, err := receiptResult(proposal.Receipt)
		call.Result, call.EditedTo, s.broken = result, editedArguments(proposal), errors.Join(s.broken, err)
		call.Pictures = proposal.Receipt.Pictures
		s.setCall(call, domain.CallDone, nil)
	case domain.ProposalFailed:
		s.setCall(call, domain.CallFailed, proposal.Error)
	case domain.ProposalUnknown:
		if !s.mayRepeat(proposal) {
			s.setCall(call, domain.CallUnknown, proposal.Error)
		}
	case domain.ProposalRejected, domain.ProposalExpired, domain.ProposalVoid:
		s.setCall(call, domain.CallDenied, proposal.Error)
	case domain.ProposalPending, domain.ProposalApproved, domain.ProposalExecuting, domain.ProposalSuperseded:
		s.setCall(call, domain.CallPending, nil)
		s.tellScheduled(call, proposal)
	}
}

func receiptResult(receipt *domain.Receipt) (json.RawMessage, error) {
	if receipt.Result != nil {
		return receipt.Result, nil
	}
	return json.Marshal(domain.Done{Receipt: receipt})
}

func editedArguments(proposal *domain.Proposal) json.RawMessage {
	if proposal.Replaces == "" {
		return nil
	}
	return proposal.Arguments
}

func proposalData(proposal *domain.Proposal) domain.EventData {
	return domain.EventData{ProposalID: proposal.ID, CallID: proposal.CallID, Tool: proposal.Tool, Digest: proposal.Digest, GrantID: proposal.GrantID}
}

// MaxEscalations is the most proposals and questions that the descendants of one root can have waiting. A further call is denied as
// not_escalated.
const MaxEscalations = 50

// mayEscalate says why the run cannot put one more thing before the owner, or returns nil.
func (s *RunState) mayEscalate() *domain.Error {
	switch {
	case s.Run.Depth() == 0:
		return nil
	case s.Run.Contract.Escalation == domain.FailClosed:
		return domain.Errorf(domain.CodeNotEscalated, "it needs the owner, whom this run's children may not ask; leave it to the parent")
	case s.Escalations >= MaxEscalations:
		return domain.Errorf(domain.CodeNotEscalated, "%d requests from this run's children already wait for the owner, which is the limit; leave it to the parent", MaxEscalations)
	default:
		return nil
	}
}

// escalate leaves a pending proposal for the owner, or voids it.
func (s *RunState) escalate(proposal *domain.Proposal) {
	if cause := s.mayEscalate(); cause != nil && proposal.Status == domain.ProposalPending {
		s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, cause)
	}
}
