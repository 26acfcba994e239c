package runstate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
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
	proposal.NotDone = ended && from != domain.ProposalPending
	if to == domain.ProposalExecuted {
		s.Run.Progress.Executed++
		s.noteActions(proposal.Effect)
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
		content = &domain.EventContent{Grant: new(*s.grant(proposal.GrantID))}
	case to == domain.ProposalApproved && len(proposal.Warnings) > 0:
		content = &domain.EventContent{Warnings: proposal.Warnings}
	case to == domain.ProposalExecuted:
		content = &domain.EventContent{Receipt: proposal.Receipt}
	}
	s.record(by, event, proposalData(proposal), content)
	s.updateCall(s.Call(proposal.CallID), proposal)
}

func (s *RunState) updateCall(call *domain.Call, proposal *domain.Proposal) {
	if proposal.ReplacedBy != "" && proposal.Status == domain.ProposalExecuted {
		return // The call has moved on to the edit.
	}
	call.Claimable = proposal.Executor == domain.ExecutorCaller && proposal.Status == domain.ProposalApproved
	switch proposal.Status {
	case domain.ProposalExecuted:
		result, err := receiptResult(proposal.Receipt)
		call.Result, call.EditedTo, s.broken = result, editedArguments(proposal), errors.Join(s.broken, err)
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
	}
}

func receiptResult(r *domain.Receipt) (json.RawMessage, error) {
	if r.Result != nil {
		return r.Result, nil
	}
	return json.Marshal(domain.Done{Receipt: r})
}

func editedArguments(p *domain.Proposal) json.RawMessage {
	if p.Replaces == "" {
		return nil
	}
	return p.Arguments
}

func proposalData(p *domain.Proposal) domain.EventData {
	return domain.EventData{ProposalID: p.ID, CallID: p.CallID, Tool: p.Tool, Digest: p.Digest, GrantID: p.GrantID}
}

// grantsFor gives the state's active grants that reach an action, with their conditions.
func (s *RunState) grantsFor(action domain.Action) iter.Seq2[*domain.Grant, policy.GrantCondition] {
	return func(yield func(*domain.Grant, policy.GrantCondition) bool) {
		for _, grant := range s.Grants {
			if grant.StatusAt(s.Now) != domain.GrantActive || !policy.Reaches(*grant, *s.Run, action) {
				continue
			}
			if condition, err := policy.CompileGrantCondition(grant.Condition); err == nil && !yield(grant, condition) {
				return
			}
		}
	}
}

// TrustGrantRecipients adds to an action's provenance that an address in the condition of a grant is the owner's own word.
func (s *RunState) TrustGrantRecipients(action domain.Action, provenance domain.Provenance) domain.Provenance {
	for _, condition := range s.grantsFor(action) {
		provenance = condition.TrustRecipients(action, provenance)
	}
	return provenance
}

// cover approves a new proposal by the first grant that fits it, which pays one use.
// What is proposed again is left to the owner, like an edit.
func (s *RunState) cover(proposal *domain.Proposal) {
	if s.Run.Contract.ProposesAgain != "" {
		return
	}
	heldBack := ""
	for grant, condition := range s.grantsFor(proposal.Action) {
		if !condition.Fits(proposal) {
			continue
		}
		if heldBack = policy.HeldBack(*grant, condition, proposal); heldBack != "" {
			continue
		}
		grant.Uses++
		by := grant.CreatedBy
		by.Kind = domain.ActorGrant
		proposal.GrantID, proposal.Decision = grant.ID, s.decide(by, proposal, domain.ProposalApproved, "")
		s.setProposalStatus(by, proposal, domain.ProposalApproved, nil)
		return
	}
	if heldBack != "" {
		s.tellHeldBack(proposal, heldBack)
	}
}

func (s *RunState) grant(id domain.GrantID) *domain.Grant {
	return find(s.Grants, func(grant *domain.Grant) bool { return grant.ID == id })
}

// uncovered says why the grant that approved a proposal no longer stands behind it, or returns "".
// A spent grant still does: this was one of its uses.
func (s *RunState) uncovered(proposal *domain.Proposal) string {
	grant := s.grant(proposal.GrantID)
	switch {
	case proposal.GrantID == "":
		return ""
	case grant == nil:
		return "its grant was not found"
	case !slices.Contains([]domain.GrantStatus{domain.GrantActive, domain.GrantSpent}, grant.StatusAt(s.Now)):
		return fmt.Sprintf("its grant is %s", grant.StatusAt(s.Now))
	default:
		return proposal.Ungrantable()
	}
}

// returnIfUncovered hands a proposal back to the owner once its grant no longer covers it. The use stays spent.
func (s *RunState) returnIfUncovered(proposal *domain.Proposal) {
	if why := s.uncovered(proposal); why != "" && proposal.Status == domain.ProposalApproved {
		s.setProposalStatus(domain.System, proposal, domain.ProposalPending, domain.Errorf(domain.CodeUncovered, "it needs approval after all: %s", why))
		proposal.GrantID, proposal.Decision = "", nil
		s.escalate(proposal)
	}
}

// tellHeldBack tells the owner why their grant did not apply. The driver is not told which reading
// it was, since a reader's words must not reach its parent.
func (s *RunState) tellHeldBack(proposal *domain.Proposal, why string) {
	proposal.Error = domain.Errorf(domain.CodeUncovered, "a grant fits this, but does not cover it: %s", why)
	if len(proposal.Provenance.Unshared) == 0 {
		return
	}
	told := domain.Errorf(domain.CodeUncovered, "it waits for the owner in spite of a grant, since you have read something that its recipient was not meant to see; do not propose it again")
	if proposal.Reply != nil && MayDelegateReplies(*s.Run) {
		told.Message += ". Hand further replies to delegate with the preset replier"
	}
	s.Call(proposal.CallID).Error = told
}

// MaxEscalations bounds the proposals and questions that the descendants of one root can have waiting for the owner.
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
