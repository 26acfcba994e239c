package runstate

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// Claim takes the right to act on the lease's proposal. It reports false if the run was paused meanwhile,
// the account is held, or the proposal's grant has ended. Expire has already ended what a cancel, an expiry,
// a new revision or a new policy ends, and the lease with it.
func (s *RunState) Claim(lease Lease, prepared domain.Terms, checkpoint string) (bool, error) {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return false, err
	}
	proposal := s.Proposal(step.ProposalID)
	if proposal.Status == domain.ProposalExecuting {
		return false, proposal.WrongState()
	}
	if s.holding(proposal) != nil {
		s.cancelAttempt(step, domain.Errorf(domain.CodeUnavailable, "%s has left %d outcomes in a row unknown, so this one is held back", proposal.Target.Service(), UnknownsToHold))
		return false, nil
	}
	cause := s.claim(domain.System, proposal, prepared, domain.Claim{Step: lease.Step, Fence: lease.Fence, Checkpoint: checkpoint})
	if cause != nil {
		s.cancelAttempt(step, cause)
		return false, nil
	}
	s.takeProbe(proposal)
	return true, nil
}

// claim is the one way to the right to act, for Relay and for a caller alike.
func (s *RunState) claim(by domain.Actor, proposal *domain.Proposal, prepared domain.Terms, claim domain.Claim) *domain.Error {
	s.breakIfTrial()
	s.returnIfUncovered(proposal)
	switch {
	case s.awaitsTime(proposal):
		return domain.Errorf(domain.CodeWrongState, "its time has not come")
	case proposal.Status != domain.ProposalApproved && !s.mayRepeat(proposal):
		return proposal.WrongState()
	case !s.Run.MayAct():
		return s.wrongState()
	case !authorizes(proposal, prepared):
		cause := domain.Errorf(domain.CodeWorldChanged, "the stored proposal is not the one that passed Assurance and was approved")
		s.void(proposal, cause)
		return cause
	}
	claim.At, claim.Tries = s.Now, 1
	if proposal.Claim != nil {
		claim.Tries += proposal.Claim.Tries
	}
	if slices.Contains([]domain.Recovery{domain.RecoverByRepeating, domain.RecoverByRestarting, domain.RecoverNever}, proposal.Recovery) {
		claim.Looks = maxLooks
	}
	proposal.Claim = &claim
	s.setProposalStatus(by, proposal, domain.ProposalExecuting, nil)
	return nil
}

// authorizes reports whether the proposal was approved with these very terms.
// It hashes the terms that the sender holds, so that what is done is what was shown even if a row was altered.
func authorizes(proposal *domain.Proposal, prepared domain.Terms) bool {
	digest, err := domain.DigestOfJSON(prepared)
	decision := proposal.Decision
	return err == nil && proposal.Verdict.Passed() && proposal.Verdict.ID == prepared.VerdictID &&
		decision != nil && decision.Outcome == domain.ProposalApproved && decision.Digest == digest &&
		(decision.By.Kind != domain.ActorGrant || proposal.GrantID != "") && (proposal.Verdict.Quorum.MetBy(decision.By) || quorumMet(proposal, digest))
}

func quorumMet(proposal *domain.Proposal, digest domain.Digest) bool {
	return proposal.Lacking() == nil && !slices.ContainsFunc(proposal.Approvals, func(approval domain.Decision) bool { return approval.Digest != digest })
}

// Void ends the lease's proposal before the claim, because the world changed under it.
func (s *RunState) Void(lease Lease, cause *domain.Error) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	s.void(s.Proposal(step.ProposalID), cause)
	s.closeStep(step, domain.StepCancelled, cause)
	return nil
}

func (s *RunState) void(proposal *domain.Proposal, cause *domain.Error) {
	if proposal.Status == domain.ProposalUnknown {
		proposal.Claim.Tries = maxTries // The first try may have worked.
		return
	}
	s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, domain.Errorf(domain.CodeVoid, "%s", cause.Message))
}

// ClaimForCaller hands the right to act to the caller. If it refuses, what it changed is meant to be committed.
func (s *RunState) ClaimForCaller(by domain.Actor, proposal *domain.Proposal) (domain.Claimed, error) {
	if proposal.Executor != domain.ExecutorCaller {
		return domain.Claimed{}, domain.Errorf(domain.CodeWrongState, "Countersign carries out %s itself", proposal.Tool)
	}
	if proposal.Claim != nil {
		return domain.Claimed{}, domain.Errorf(domain.CodeAlreadyClaimed, "the proposal has been claimed, and is %s", proposal.Status)
	}
	claim := domain.Claim{By: by.TokenID, ReportBy: domain.After(s.Now, proposal.ReportWithin)}
	if cause := s.claim(by, proposal, proposal.Terms, claim); cause != nil {
		return domain.Claimed{}, cause
	}
	return domain.Claimed{ProposalID: proposal.ID, Tool: proposal.Tool, Arguments: proposal.Arguments, ReportBy: claim.ReportBy}, nil
}

// ReportForCaller records the claim holder's word, however late. Repeating it is harmless.
func (s *RunState) ReportForCaller(by domain.Actor, proposal *domain.Proposal, request domain.ReportRequest) error {
	result, err := canonicalResult(request.Result)
	switch claim := proposal.Claim; {
	case err != nil:
		return err
	case request.Outcome != domain.ProposalExecuted && request.Outcome != domain.ProposalFailed:
		return domain.Invalidf("outcome", "must be executed or failed")
	case claim == nil || claim.By == "":
		return domain.Errorf(domain.CodeWrongState, "no caller has claimed the proposal; it is %s", proposal.Status)
	case claim.By != by.TokenID:
		return domain.Errorf(domain.CodeForbidden, "only the token that claimed the proposal can report on it")
	case claim.Reported == request.Outcome:
		return nil
	case claim.Reported != "":
		return domain.Errorf(domain.CodeWrongState, "the proposal was already reported as %s", claim.Reported)
	}
	proposal.Claim.Reported = request.Outcome
	data := proposalData(proposal)
	data.Outcome = request.Outcome
	if request.Outcome == domain.ProposalExecuted {
		s.record(by, domain.EventProposalReported, data, nil)
		s.recordReceipt(proposal, domain.Receipt{Result: result}, domain.ReceiptCaller)
		return nil
	}
	cause := domain.Errorf(domain.CodeRefused, "the caller reported that it failed")
	if result != nil {
		cause.Message += ": " + domain.Excerpt(string(result), 2000)
	}
	s.record(by, domain.EventProposalReported, data, errorContent(cause))
	if proposal.Status.CanBecome(domain.ProposalFailed) {
		s.setProposalStatus(domain.System, proposal, domain.ProposalFailed, cause)
	}
	return nil
}

func canonicalResult(result json.RawMessage) (json.RawMessage, error) {
	if len(result) == 0 || string(result) == "null" {
		return nil, nil
	}
	if len(result) > domain.MaxArgumentsBytes {
		return nil, domain.TooLarge("result", len(result), domain.MaxArgumentsBytes)
	}
	canonical, err := domain.Canonical(result)
	if err != nil {
		return nil, domain.Invalidf("result", "is not well-formed JSON: %v", err)
	}
	return canonical, nil
}

// withCaller reports whether the proposal waits for its caller's claim or report.
func withCaller(proposal *domain.Proposal) bool {
	return proposal.Executor == domain.ExecutorCaller && (proposal.Status == domain.ProposalApproved || proposal.Status == domain.ProposalExecuting)
}

func (s *RunState) expireCallerClaim(proposal *domain.Proposal) {
	if withCaller(proposal) && !s.Now.Before(proposal.Claim.ReportBy) {
		s.setProposalStatus(domain.System, proposal, domain.ProposalUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "the caller claimed the action, and had not reported after %s", proposal.ReportWithin))
	}
}

// RecordOutcome records what the claim holder saw: a receipt, or else the cause. It needs no lease,
// since the truth about an effect is wanted however late it comes.
func (s *RunState) RecordOutcome(lease Lease, proposal *domain.Proposal, receipt domain.Receipt, cause *domain.Error) {
	claim := proposal.Claim
	if claim == nil {
		return
	}
	repeated := claim.Tries > 1
	if holds := claim.Step == lease.Step && claim.Fence == lease.Fence; !holds && (!repeated || cause != nil) {
		return
	}
	// What a later try proves says nothing of the first.
	didNotAct := cause != nil && (provesNothingHappened(cause) && !repeated || proposal.Recovery == domain.RecoverByRestarting)
	undecided := proposal.Status == domain.ProposalExecuting || proposal.Status == domain.ProposalUnknown
	step, _ := s.LeasedStep(lease) // Nil once the lease is lost.
	switch {
	case cause == nil:
		s.recordReceipt(proposal, receipt, domain.ReceiptResponse)
		if step != nil {
			s.closeStep(step, domain.StepCompleted, nil)
		}
		return
	case !undecided:
		return
	case didNotAct && cause.Retryable():
		s.release(proposal, cause)
		if step != nil {
			s.fail(step, cause)
		}
		return
	case didNotAct:
		s.countKnown(proposal)
		s.setProposalStatus(domain.System, proposal, domain.ProposalFailed, cause)
	case proposal.Status == domain.ProposalExecuting && cause.Answered:
		claim.Tries = maxTries // Another try would only get the same answer.
		s.countKnown(proposal)
		s.setProposalStatus(domain.System, proposal, domain.ProposalUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "%s", cause.Message))
	case proposal.Status == domain.ProposalExecuting:
		s.setProposalStatus(domain.System, proposal, domain.ProposalUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "%s", cause.Message))
		// A fault of the server's own says nothing of the service, and an action that will be repeated is not lost yet.
		if !cause.Unexpected() && !s.mayRepeat(proposal) {
			s.countUnknown(proposal)
		}
	}
	if step != nil {
		s.closeStep(step, domain.StepFailed, cause)
	}
}

// release gives up a claim under which nothing has happened, so that the approval can be claimed again.
func (s *RunState) release(proposal *domain.Proposal, cause *domain.Error) {
	proposal.Claim = nil
	s.keepProbe(proposal)
	s.setProposalStatus(domain.System, proposal, domain.ProposalApproved, cause)
}

// provesNothingHappened lists the codes with which a connector states that it did not act.
// An outage of the database proves nothing: it may have committed first.
func provesNothingHappened(cause *domain.Error) bool {
	return cause.Code == domain.CodeUnavailable && !cause.Unexpected() || cause.Code == domain.CodeRateLimited || cause.Code == domain.CodeConnectionNeeded || cause.Code == domain.CodeRefused
}

func (s *RunState) recordReceipt(proposal *domain.Proposal, receipt domain.Receipt, source domain.ReceiptSource) {
	if proposal.Receipt != nil && proposal.Receipt.Source == domain.ReceiptResponse {
		return
	}
	receipt.Source, receipt.At = source, s.Now
	if proposal.Claim != nil {
		receipt.Refused = proposal.Claim.Refused
	}
	proposal.Receipt = &receipt
	s.countKnown(proposal)
	if proposal.Status == domain.ProposalExecuted {
		s.record(domain.System, domain.EventProposalReceipt, proposalData(proposal), &domain.EventContent{Receipt: &receipt})
		s.updateCall(s.Call(proposal.CallID), proposal)
		return
	}
	s.setProposalStatus(domain.System, proposal, domain.ProposalExecuted, nil)
}

// maxTries is how often an action of an idempotent tool is tried.
const maxTries = 3

// mayRepeat reports whether an action whose outcome is unknown will be tried again.
// It needs all that a first claim needs. Whatever stops it leaves the outcome unknown, since the first try may have worked.
func (s *RunState) mayRepeat(proposal *domain.Proposal) bool {
	return proposal.Status == domain.ProposalUnknown && proposal.Recovery == domain.RecoverByRepeating && proposal.Claim.Tries < maxTries &&
		!s.cannotContinue() && s.stale(proposal.Verdict) == "" && s.Now.Before(proposal.ExpiresAt) && s.uncovered(proposal) == ""
}

func (s *RunState) repeatAt(proposal *domain.Proposal) time.Time {
	if proposal.Claim == nil {
		return time.Time{}
	}
	return s.Now.Add(time.Second << (proposal.Claim.Tries - 1))
}

// endRepeats tells the driver of an unknown outcome that no further try will clear up.
func (s *RunState) endRepeats(proposal *domain.Proposal) {
	if call := s.Call(proposal.CallID); call.Status == domain.CallPending && !s.mayRepeat(proposal) {
		proposal.Claim.Tries = maxTries
		s.updateCall(call, proposal)
	}
}

const (
	// maxLooks is how often an action whose outcome is unknown is looked for, at intervals that double from one second.
	maxLooks = 10
	// patientLooks is how many looks (7 s) the agent's next turn waits for, since most proof comes soon.
	patientLooks = 4
	// lookPatience is how long a look goes on trying to reach its target once its run has ended.
	lookPatience = 7 * domain.Day
)

// Reconcile records one look for proof. A nil receipt proves nothing, so the proposal stays unknown.
func (s *RunState) Reconcile(lease Lease, found *domain.Receipt) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	proposal := s.Proposal(step.ProposalID)
	switch {
	case found == nil:
		proposal.LookedAt = s.Now
		s.fail(step, domain.Errorf(domain.CodeOutcomeUnknown, "no trace of the action yet"))
	case proposal.Claim == nil:
		return s.RecordFound(lease, proposal, *found)
	default:
		s.recordReceipt(proposal, *found, domain.ReceiptReconciled)
		s.closeStep(step, domain.StepCompleted, nil)
	}
	return nil
}

func lookInterval(looks int) time.Duration { return time.Second << looks }

// afterLook follows a look that found nothing or could not be made. One that did not reach the target does not count.
func (s *RunState) afterLook(step *domain.Step, cause *domain.Error) {
	proposal, ended := s.Proposal(step.ProposalID), s.Run.Status.Ended()
	claim, disconnected := proposal.Claim, cause.Provider != ""
	patient := !ended || s.Now.Sub(s.Run.EndedAt) < lookPatience || s.Now.Sub(step.CreatedAt) < lookPatience
	if patient && (cause.Waitable() || disconnected && ended && claim != nil) {
		s.delay(step, cause)
		return
	}
	switch step.Delay = nil; {
	case disconnected && !ended:
		step.NeededProvider = cause.Provider
	case claim == nil:
		s.searchAgain(step, proposal, cause)
	default:
		step.NotBefore = s.Now.Add(lookInterval(claim.Looks))
		if claim.Looks++; claim.Looks >= maxLooks {
			s.closeStep(step, domain.StepFailed, domain.Errorf(domain.CodeOutcomeUnknown, "no proof was found; the owner can settle the outcome, or ask for another look"))
		}
	}
}

// Look asks for a look for proof now, even if the looks are over and the run has ended. It returns the step that will make it.
func (s *RunState) Look(by domain.Actor, proposal *domain.Proposal) (*domain.Step, error) {
	switch {
	case !by.MaySettle():
		return nil, domain.Errorf(domain.CodeForbidden, "only the owner or an admin can ask for another look")
	case proposal.Status != domain.ProposalUnknown:
		return nil, domain.Errorf(domain.CodeWrongState, "the proposal is %s; only an unknown outcome is looked for", proposal.Status)
	case !proposal.MayLook():
		return nil, domain.Errorf(domain.CodeWrongState, "Countersign cannot search %s for it; check there yourself, and settle it", proposal.Target)
	}
	looking := func(step *domain.Step) bool {
		return step.Open && step.Kind == domain.StepReconcile && step.ProposalID == proposal.ID
	}
	if !s.hasStep(looking) {
		proposal.Claim.Looks = maxLooks - 1
		s.addStep(domain.Step{Kind: domain.StepReconcile, Tool: proposal.Tool, CallID: proposal.CallID, ProposalID: proposal.ID})
	}
	step := find(s.Steps, looking)
	step.NotBefore = time.Time{}
	s.record(by, domain.EventLookRequested, proposalData(proposal), nil)
	return step, nil
}
