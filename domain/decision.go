package domain

import "time"

// Decision is what a person said of a proposal, with which credential, and when.
type Decision struct {
	Outcome ProposalStatus `json:"outcome"`
	Digest  Digest         `json:"digest"`
	Reason  string         `json:"reason,omitempty"`
	By      Actor          `json:"by"`
	At      time.Time      `json:"at"`
	SendNow bool           `json:"send_now,omitempty" doc:"The mail had missed its time, and the approval is for sending it at once."`
	Passkey *Proof         `json:"passkey,omitempty" doc:"The person's own signature of an approval."`
}

// ApproveRequest says yes to one digest.
type ApproveRequest struct {
	Digest         Digest        `json:"digest" doc:"The digest of the proposal that was shown."`
	Grant          *GrantRequest `json:"grant,omitempty" doc:"A grant to give with it, for later calls. Both are saved or neither."`
	DespiteRestore bool          `json:"despite_restore,omitempty" doc:"Needed if the proposal has the warning restored. It says that the warning was shown."`
	SendNow        bool          `json:"send_now,omitempty" doc:"Send a mail at once if it has missed its time by over an hour. Without this, it comes back to the inbox first."`

	// Passkey is set by the server, once the person has signed the request.
	Passkey *Proof `json:"-"`
}

// RejectRequest says no.
type RejectRequest struct {
	Reason string `json:"reason,omitempty" doc:"The driver reads this."`
}

// SettleRequest says what became of an action whose outcome is unknown.
type SettleRequest struct {
	Outcome ProposalStatus `json:"outcome" enum:"executed,failed"`
}

// NotFor is the refusal for someone who has no say in the proposal.
func (p *Proposal) NotFor(verb string) error {
	return Errorf(CodeForbidden, "it is not yours to %s: it needs %s", verb, p.Verdict.Quorum)
}

// Rejectable reports whether this person's no counts. The owner's always does.
func (p *Proposal) Rejectable(by Actor) bool {
	return by.Kind == ActorOwner || p.Verdict.Quorum.Admits(by)
}

// MaySettle reports whether this person can say what became of an action whose outcome is unknown.
func (a Actor) MaySettle() bool { return a.Kind == ActorOwner || a.Kind == ActorAdmin }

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

// BatchTally counts what came of a batch of decisions.
type BatchTally struct {
	Approved, Rejected int
	// Endorsed counts the proposals that now have the caller's approval, and still wait for someone else's.
	Endorsed int
	Refused  []BatchItem
}

// Add counts the decisions of one request.
func (t *BatchTally) Add(result BatchResult) {
	for _, item := range result.Items {
		switch {
		case item.Error != nil:
			t.Refused = append(t.Refused, item)
		case item.Status == ProposalRejected:
			t.Rejected++
		case item.Status == ProposalPending:
			t.Endorsed++
		default:
			t.Approved++
		}
	}
}

// SettleBatchRequest says the same of several unknown outcomes. Each is settled apart from the rest.
type SettleBatchRequest struct {
	IDs []ProposalID `json:"ids" minItems:"1" maxItems:"500" nullable:"false"`
	SettleRequest
}
