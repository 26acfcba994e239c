package domain

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Proposal is one exact action that waits for, or has had, the owner's decision. A call that would change the world
// becomes one once it has passed Assurance. Its Terms never change, and an approval quotes their Digest, so what is done
// is what was shown. An edit is therefore a new proposal. Relay, or the caller, claims an approved one and carries it out.
type Proposal struct {
	Terms
	Owner       Owner          `json:"owner"`
	Digest      Digest         `json:"digest" doc:"The hash of its terms, which an approval must quote."`
	CallID      CallID         `json:"call_id"`
	CallNumber  int            `json:"call_number" doc:"Its call's place among those of the run. Calls that are made together are judged in any order."`
	Reason      string         `json:"reason" doc:"Why the driver wants it."`
	Alternative string         `json:"alternative,omitempty" doc:"What the driver would do if it is refused."`
	Verdict     Verdict        `json:"verdict"`
	Replaces    ProposalID     `json:"replaces,omitempty" doc:"The proposal of which this is an edit."`
	CreatedAt   time.Time      `json:"created_at"`
	Status      ProposalStatus `json:"status" enum:"pending,approved,executing,executed,failed,unknown,rejected,expired,superseded,void"`
	Warnings    []Warning      `json:"warnings" nullable:"false" doc:"Current while pending; then as they stood at the decision."`
	OwnSheets   []OwnSheet     `json:"own_sheets,omitempty" doc:"The sheets that its owner said they wrote while it waited. Their values no longer raise warnings."`
	Doubt       *Doubt         `json:"doubt,omitempty" doc:"Set if it may have been carried out in a time that a restore forgot."`
	Decision    *Decision      `json:"decision"`
	Approvals   []Decision     `json:"approvals,omitempty" doc:"Each person's yes, if the verdict has a quorum. The last that it needs is the decision."`
	GrantID     GrantID        `json:"grant_id,omitempty" doc:"The grant that approved it."`
	Settlement  *Decision      `json:"settlement,omitempty" doc:"The owner's word on an unknown outcome."`
	Receipt     *Receipt       `json:"receipt"`
	Error       *Error         `json:"error,omitempty" doc:"Why it was not carried out, or why that is unknown."`
	ReplacedBy  ProposalID     `json:"replaced_by,omitempty" doc:"The edit that superseded it."`
	UndoRunID   RunID          `json:"undo_run_id,omitempty" doc:"The latest run that was started to undo it."`
	AgainRunID  RunID          `json:"again_run_id,omitempty" doc:"The latest run that was started to propose it again, or to keep it as a draft."`
	LookedAt    time.Time      `json:"looked_at,omitzero" doc:"When its target was last searched for it, with no trace found."`
	NotDone     bool           `json:"not_done,omitempty" doc:"It was approved, and then failed, expired or became void, or it went to only some of its recipients. It is in its owner's inbox until it is dismissed or proposed again."`
	Kept        bool           `json:"kept,omitempty" doc:"It, or what it is an edit of, has been approved for a time. It then outlasts its run's deadline, and expires no sooner than 7 days after send_at."`
	Stranded    bool           `json:"stranded,omitempty" doc:"It is pending, and too few people are left who could approve it."`

	Claim *Claim `json:"-"`
	// Traits are what other proposals are compared by. They are set on a new proposal only.
	Traits []Trait `json:"-"`
}

// Terms are the immutable part of a proposal. Its digest is the hash of their RFC 8785 JSON.
type Terms struct {
	ID       ProposalID `json:"id"`
	RunID    RunID      `json:"run_id"`
	Revision int        `json:"revision"`
	Chain    []RunID    `json:"chain,omitempty" doc:"If a child asks: the runs from the root down to it."`
	Action
	Provenance Provenance `json:"provenance,omitzero" doc:"Where each recipient and link came from."`
	VerdictID  VerdictID  `json:"verdict_id"`
	ExpiresAt  time.Time  `json:"expires_at"`
	Marker     string     `json:"marker" doc:"Random text that travels with the effect, so that it can be found again."`
}

// Root returns the root of the tree of runs in which the action was proposed.
func (t Terms) Root() RunID {
	if len(t.Chain) > 0 {
		return t.Chain[0]
	}
	return t.RunID
}

// ProposalStatus is where a proposal stands.
type ProposalStatus string

// The first three are open. The next three follow a claim; the last four end a proposal before one.
const (
	// ProposalPending means that it waits for its owner, or for those whom the rules name.
	ProposalPending ProposalStatus = "pending"
	// ProposalApproved means that it has every yes that it needs, or a grant, and waits to be claimed. It can still be rejected or edited.
	ProposalApproved ProposalStatus = "approved"
	// ProposalExecuting means that Relay, or the caller that carries it out, has claimed it.
	ProposalExecuting ProposalStatus = "executing"
	// ProposalExecuted means that it happened. Its receipt says how that is known.
	ProposalExecuted ProposalStatus = "executed"
	// ProposalFailed means that it did not happen. It can be proposed again.
	ProposalFailed ProposalStatus = "failed"
	// ProposalUnknown means that it may have happened. It stays so until a look finds it or a person settles it.
	ProposalUnknown ProposalStatus = "unknown"
	// ProposalRejected means that the owner or an approver said no. The driver reads the reason.
	ProposalRejected ProposalStatus = "rejected"
	// ProposalExpired means that its time ran out before the claim, whether or not the server was up.
	ProposalExpired ProposalStatus = "expired"
	// ProposalSuperseded means that it was edited. The edit is a new proposal with its own verdict and digest, and the same expiry.
	ProposalSuperseded ProposalStatus = "superseded"
	// ProposalVoid means that its run ended; its revision, its tool or the rules changed; its thread gained a message; another account was
	// connected; or its owner or an approver lost their standing.
	ProposalVoid ProposalStatus = "void"
)

// Unclaimed reports whether the proposal can still be stopped.
func (s ProposalStatus) Unclaimed() bool { return s == ProposalPending || s == ProposalApproved }

// Open reports whether the proposal may yet have its effect.
func (s ProposalStatus) Open() bool { return s.Unclaimed() || s == ProposalExecuting }

// transitions is the whole state machine. Executing and unknown go back to approved only when
// the claim holder proves that it did not act. Failed goes to executed only on that holder's late receipt.
// Approved goes back to pending when its grant ends, when it misses its time, or at a restore. Unknown is claimed again only for an idempotent tool.
var transitions = map[ProposalStatus][]ProposalStatus{
	ProposalPending:   {ProposalApproved, ProposalRejected, ProposalExpired, ProposalSuperseded, ProposalVoid},
	ProposalApproved:  {ProposalExecuting, ProposalPending, ProposalRejected, ProposalExpired, ProposalSuperseded, ProposalVoid},
	ProposalExecuting: {ProposalExecuted, ProposalFailed, ProposalUnknown, ProposalApproved},
	ProposalUnknown:   {ProposalExecuted, ProposalFailed, ProposalApproved, ProposalExecuting},
	ProposalFailed:    {ProposalExecuted},
}

// CanBecome reports whether the state machine has this transition.
func (s ProposalStatus) CanBecome(next ProposalStatus) bool {
	return slices.Contains(transitions[s], next)
}

// RequireUnclaimed refuses a proposal that is too late to change, and says why.
func (p *Proposal) RequireUnclaimed() error {
	if p.Status.Unclaimed() {
		return nil
	}
	return p.WrongState()
}

// RequireEditable refuses to change a request that a page made, since only the page knows how its fields belong together.
func (p *Proposal) RequireEditable() error {
	if p.Held != nil {
		return Errorf(CodeWrongState, "a page's request cannot be edited; reject it, and tell the agent what to change")
	}
	return nil
}

// WrongState is the refusal of a command that the proposal's status does not allow.
func (p *Proposal) WrongState() *Error {
	switch {
	case p.ReplacedBy != "":
		return Errorf(CodeWrongState, "the proposal is superseded by its edit %s", p.ReplacedBy)
	case p.Error != nil:
		return Errorf(CodeWrongState, "the proposal is %s: %s", p.Status, p.Error.Message)
	default:
		return Errorf(CodeWrongState, "the proposal is %s", p.Status)
	}
}

// ProposalFilter narrows a list of proposals.
type ProposalFilter struct {
	Owner     PersonID       `query:"owner" doc:"A person's id or name."`
	AwaitsMe  bool           `query:"awaits_me" doc:"Only those that the caller's own yes would bring closer."`
	NotDone   bool           `query:"not_done" doc:"Only those that were approved and not carried out, and have not been dismissed."`
	Scheduled bool           `query:"scheduled" doc:"Only the mail that is approved and waits for its time."`
	RunID     RunID          `query:"run_id"`
	RootID    RunID          `query:"root_id" doc:"Lists those of a whole tree of runs."`
	Tool      ToolName       `query:"tool"`
	GrantID   GrantID        `query:"grant_id"`
	Status    ProposalStatus `query:"status" enum:"pending,approved,executing,executed,failed,unknown,rejected,expired,superseded,void"`
}

// SortAsAsked puts proposals in the order of their calls, run by run, so that a mail merge reads as its sheet does.
func SortAsAsked(proposals []Proposal) {
	first := map[RunID]int{}
	for i, proposal := range slices.Backward(proposals) {
		first[proposal.RunID] = i
	}
	slices.SortStableFunc(proposals, func(a, b Proposal) int { return cmp.Or(first[a.RunID]-first[b.RunID], a.CallNumber-b.CallNumber) })
}

// Claim is the one right to carry out a proposal. It outlives its holder's lease.
type Claim struct {
	Step  int       `json:"step"`
	Fence int       `json:"fence"`
	At    time.Time `json:"at"`
	// Checkpoint tells the connector where to start looking for proof.
	Checkpoint string `json:"checkpoint"`
	// Looks counts the searches for proof.
	Looks int `json:"looks"`
	// Tries counts this claim and those before it, of which only an idempotent tool has any.
	Tries int `json:"tries"`
	// FollowUp is set if the action leaves something to do once it has been carried out.
	FollowUp bool `json:"follow_up,omitempty"`
	// Refused is known before the claim. It is kept here for the receipt, which may come from a look or from the owner.
	Refused []RefusedRecipient `json:"refused,omitempty"`

	// By, ReportBy and Reported are set if a caller holds the claim.
	By       TokenID        `json:"by,omitempty"`
	ReportBy time.Time      `json:"report_by,omitzero"`
	Reported ProposalStatus `json:"reported,omitempty"`
}

// ReceiptSource says how an effect is known to have happened.
type ReceiptSource string

// The target answered the sender, a later look found the effect, or the caller or the owner said so.
// Restored is a look after a restore, for an action whose claim the restore forgot.
const (
	ReceiptResponse   ReceiptSource = "response"
	ReceiptReconciled ReceiptSource = "reconciled"
	ReceiptCaller     ReceiptSource = "caller"
	ReceiptOwner      ReceiptSource = "owner"
	ReceiptRestored   ReceiptSource = "restored"
)

// Receipt is the proof of an effect.
type Receipt struct {
	Source    ReceiptSource      `json:"source" enum:"response,reconciled,caller,owner,restored"`
	MessageID string             `json:"message_id,omitempty"`
	ThreadID  string             `json:"thread_id,omitempty"`
	Refused   []RefusedRecipient `json:"refused,omitempty" doc:"The recipients who did not get the mail. The others did."`
	Result    json.RawMessage    `json:"result,omitempty" doc:"What the tool gave back."`
	Pictures  []Picture          `json:"pictures,omitempty" doc:"The pictures that came with the result."`
	At        time.Time          `json:"at"`

	// Files go from the connector to Relay, which makes them the run's own as it records the receipt.
	Files []RunFile `json:"-"`
}

// Claimed is what a caller gets, once, for an action that it must now carry out.
type Claimed struct {
	ProposalID ProposalID      `json:"proposal_id"`
	Tool       ToolName        `json:"tool"`
	Arguments  json.RawMessage `json:"arguments" doc:"As approved. The owner may have edited them."`
	ReportBy   time.Time       `json:"report_by" doc:"With no report by then, the outcome is unknown. A later one still counts."`
}

// ReportRequest is a caller's word on an action that it claimed.
type ReportRequest struct {
	Outcome ProposalStatus  `json:"outcome" enum:"executed,failed" doc:"Say failed only if nothing happened. If you cannot tell, say nothing."`
	Result  json.RawMessage `json:"result,omitempty" doc:"Any JSON."`
}

// Done is the result of a call whose action was carried out, and gave nothing back.
type Done struct {
	Receipt *Receipt `json:"receipt"`
}

// MayLook reports whether the proposal's outcome is unknown, and its target can be searched for proof.
func (p *Proposal) MayLook() bool {
	return p.Status == ProposalUnknown && p.Recovery == RecoverByLooking
}

// RequireNotDone refuses to propose an action again unless it was approved and is known not to have happened.
func (p *Proposal) RequireNotDone() error {
	approved := p.Kept || p.Decision != nil && p.Decision.Outcome == ProposalApproved
	switch {
	case p.Status == ProposalUnknown:
		return Errorf(CodeWrongState, "it may have happened; if you have seen that it did not, settle it as failed first")
	case p.Status != ProposalFailed && (p.Status != ProposalExpired || !approved):
		return Errorf(CodeWrongState, "the proposal is %s; only one that failed, or expired after its approval, can be proposed again", p.Status)
	case p.Tool.WorksInTurn():
		return Errorf(CodeWrongState, "it needs the files or the browser of its own run, so ask the agent to do it again")
	case p.Executor == ExecutorCaller:
		return Errorf(CodeWrongState, "the program that called %s carries it out, so that program must call it again", p.Tool)
	case p.MayBeDone():
		return Errorf(CodeRestored, "it may have been carried out in the time that a restore forgot, so it cannot be proposed again")
	default:
		return nil
	}
}

// AgainCall returns the call that proposes the same action again. It needs an approval of its own. A mail loses a time that has passed.
func (p *Proposal) AgainCall(now time.Time) CallRequest {
	arguments := p.Arguments
	if !p.SendAt.IsZero() && !p.SendAt.After(now) {
		arguments = ArgumentsWithoutTime(arguments)
	}
	return CallRequest{Tool: p.Tool, Arguments: arguments, Reason: "It proposes " + string(p.ID) + " again, which was not carried out."}
}
