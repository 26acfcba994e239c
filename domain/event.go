package domain

import (
	"encoding/json"
	"time"
)

// EventType says what happened.
type EventType string

// A change of status is named for the record and its new status. The rest are named for the deed.
const (
	// EventRunStarted means that the run was admitted, under its contract.
	EventRunStarted EventType = "run.started"
	// EventRunRunning means that the run has work to do again.
	EventRunRunning EventType = "run.running"
	// EventRunWaiting means that the run waits, for the reason that the event gives.
	EventRunWaiting EventType = "run.waiting"
	// EventRunPaused means that the run was paused, for the reason that the event gives.
	EventRunPaused EventType = "run.paused"
	// EventRunResumed means that the run was resumed or retried. The event has its budget from then on.
	EventRunResumed EventType = "run.resumed"
	// EventRunDelayed means that a wait for a service or a limit has lasted long enough to appear in the inbox.
	EventRunDelayed EventType = "run.delayed"
	// EventRunSteered means that the owner gave the agent a message.
	EventRunSteered EventType = "run.steered"
	// EventRunErased means that the run's content was erased, on request or at the end of its retention.
	EventRunErased EventType = "run.erased"
	// EventRunAdvanced means that an advance recorded its step.
	EventRunAdvanced EventType = "run.advanced"
	// EventRunEnding means that the run's work is over, and it stays open only for its scheduled mail.
	EventRunEnding EventType = "run.ending"
	// EventRunCompleted means that the driver finished.
	EventRunCompleted EventType = "run.completed"
	// EventRunFailed means that a child or a trial could not go on.
	EventRunFailed EventType = "run.failed"
	// EventRunCancelled means that the run was cancelled.
	EventRunCancelled EventType = "run.cancelled"
	// EventRunExpired means that the run's deadline passed.
	EventRunExpired EventType = "run.expired"

	// EventContextErased means that a follow-up lost its transcript, since the retention of a run whose context it carried ended.
	EventContextErased EventType = "context.erased"

	// EventStepStarted means that an attempt at a step began.
	EventStepStarted EventType = "step.started"
	// EventStepCompleted means that a step is done.
	EventStepCompleted EventType = "step.completed"
	// EventStepFailed means that a step failed for good.
	EventStepFailed EventType = "step.failed"
	// EventStepCancelled means that a step was ended without being done.
	EventStepCancelled EventType = "step.cancelled"
	// EventStepHeld means that an approved action is held, after unknown outcomes of its tool and account.
	EventStepHeld EventType = "step.held"
	// EventStepUnblocked means that a step no longer waits for a hold, a connection or its next try.
	EventStepUnblocked EventType = "step.unblocked"
	// EventAttemptFailed means that one attempt at a step failed.
	EventAttemptFailed EventType = "attempt.failed"
	// EventModelRouted means that a model was chosen for a turn, and its tokens reserved.
	EventModelRouted EventType = "model.routed"
	// EventModelFailed means that a call of a model failed.
	EventModelFailed EventType = "model.failed"
	// EventModelReplied means that the model's reply was recorded.
	EventModelReplied EventType = "model.replied"

	// EventCallRequested means that the driver or a script called a tool.
	EventCallRequested EventType = "call.requested"
	// EventCallDone means that a call has its result.
	EventCallDone EventType = "call.done"
	// EventCallDenied means that a call was denied, and nothing happened.
	EventCallDenied EventType = "call.denied"
	// EventCallFailed means that a tool could not do what a call asked.
	EventCallFailed EventType = "call.failed"
	// EventCallUnknown means that a call may or may not have had its effect.
	EventCallUnknown EventType = "call.unknown"
	// EventCallSimulated means that a trial's action was judged and not proposed. It stands for a proposal and all that would follow it.
	EventCallSimulated EventType = "call.simulated"

	// EventFileWritten means that the run made a file. The event has its name, size and hash.
	EventFileWritten EventType = "file.written"
	// EventSheetOwned means that the owner said that they wrote one of the run's sheets.
	EventSheetOwned EventType = "sheet.owned"

	// EventChildStarted means that the run started a child, which has its own ledger and bundle.
	EventChildStarted EventType = "child.started"
	// EventChildEnded means that a child ended, and what it used joined the run's usage.
	EventChildEnded EventType = "child.ended"

	// EventVerdictRequested means that the owner asked for a verdict on the run itself.
	EventVerdictRequested EventType = "verdict.requested"
	// EventVerdictGiven means that Assurance judged a call or the run.
	EventVerdictGiven EventType = "verdict.given"
	// EventQuestionAsked means that the driver asked the owner something.
	EventQuestionAsked EventType = "question.asked"
	// EventQuestionAnswered means that the owner answered.
	EventQuestionAnswered EventType = "question.answered"

	// EventProposalCreated means that an action was put up for approval. The content has the terms of which its digest is the hash.
	EventProposalCreated EventType = "proposal.created"
	// EventProposalEndorsed means that a person said yes, and the rules ask for more people.
	EventProposalEndorsed EventType = "proposal.endorsed"
	// EventProposalApproved means that the proposal has its last yes, or a grant.
	EventProposalApproved EventType = "proposal.approved"
	// EventProposalRejected means that a person said no.
	EventProposalRejected EventType = "proposal.rejected"
	// EventProposalExpired means that the proposal's time ran out before a claim.
	EventProposalExpired EventType = "proposal.expired"
	// EventProposalSuperseded means that an edit replaced the proposal.
	EventProposalSuperseded EventType = "proposal.superseded"
	// EventProposalVoid means that the proposal no longer applies.
	EventProposalVoid EventType = "proposal.void"
	// EventProposalExecuting means that Relay, or the caller that carries it out, claimed the action.
	EventProposalExecuting EventType = "proposal.executing"
	// EventProposalReleased means that the claim was given back, since nothing was done. The action will be tried again.
	EventProposalReleased EventType = "proposal.released"
	// EventProposalExecuted means that the action happened.
	EventProposalExecuted EventType = "proposal.executed"
	// EventProposalFailed means that the action did not happen.
	EventProposalFailed EventType = "proposal.failed"
	// EventProposalUnknown means that the action may or may not have happened.
	EventProposalUnknown EventType = "proposal.unknown"
	// EventProposalUncovered means that an approved proposal waits again: its grant no longer covers it, it missed its time, or the passkey that
	// approved it was removed.
	EventProposalUncovered EventType = "proposal.uncovered"
	// EventProposalRestored means that a restore brought the proposal back, and withdrew its approvals.
	EventProposalRestored EventType = "proposal.restored"
	// EventProposalReported means that the caller that claimed the action said what became of it.
	EventProposalReported EventType = "proposal.reported"
	// EventUndoRequested means that the owner asked to undo an action.
	EventUndoRequested EventType = "undo.requested"
	// EventLookRequested means that a person asked to look once more for an action whose outcome is unknown.
	EventLookRequested EventType = "look.requested"
	// EventDraftRequested means that the owner asked to keep a mail as a draft.
	EventDraftRequested EventType = "draft.requested"
	// EventAgainRequested means that the owner asked to propose an action again.
	EventAgainRequested EventType = "again.requested"
	// EventFailureDismissed means that the owner took an action that was not carried out off the inbox.
	EventFailureDismissed EventType = "failure.dismissed"
	// EventProposalReceipt means that better proof of an executed action came late.
	EventProposalReceipt EventType = "proposal.receipt"
)

// EventTypes lists them all.
var EventTypes = []EventType{
	EventRunStarted, EventRunRunning, EventRunWaiting, EventRunPaused, EventRunResumed, EventRunDelayed, EventRunSteered, EventRunErased,
	EventRunAdvanced, EventRunEnding, EventRunCompleted, EventRunFailed, EventRunCancelled, EventRunExpired, EventContextErased, EventStepStarted,
	EventStepCompleted, EventStepFailed, EventStepCancelled, EventStepHeld, EventStepUnblocked, EventAttemptFailed, EventModelRouted, EventModelFailed,
	EventModelReplied, EventCallRequested, EventCallDone, EventCallDenied, EventCallFailed, EventCallUnknown, EventCallSimulated, EventFileWritten,
	EventSheetOwned, EventChildStarted, EventChildEnded, EventVerdictRequested, EventVerdictGiven, EventQuestionAsked, EventQuestionAnswered,
	EventProposalCreated, EventProposalEndorsed, EventProposalApproved, EventProposalRejected, EventProposalExpired, EventProposalSuperseded,
	EventProposalVoid, EventProposalExecuting, EventProposalReleased, EventProposalExecuted, EventProposalFailed, EventProposalUnknown,
	EventProposalUncovered, EventProposalRestored, EventProposalReported, EventUndoRequested, EventLookRequested, EventDraftRequested,
	EventAgainRequested, EventFailureDismissed, EventProposalReceipt,
}

// EventHeader is the part of an event that is chained. It holds ids, numbers and hashes, never content.
// A field added here must be omitted when empty, or old events would hash differently.
type EventHeader struct {
	Seq         int       `json:"seq"`
	RunID       RunID     `json:"run_id"`
	Type        EventType `json:"type"`
	At          time.Time `json:"at"`
	Actor       Actor     `json:"actor"`
	Data        EventData `json:"data"`
	ContentHash Digest    `json:"content_hash,omitempty" doc:"SHA-256 of the salt followed by the content's RFC 8785 JSON."`
	PrevHash    Digest    `json:"prev_hash" doc:"Empty on the first event."`
}

// EventData says which records an event is about.
type EventData struct {
	WorkItemID WorkItemID     `json:"work_item_id,omitempty"`
	Revision   int            `json:"revision,omitempty"`
	Reason     Reason         `json:"reason,omitempty"`
	Budget     Budget         `json:"budget,omitzero"`
	Step       int            `json:"step,omitempty"`
	Kind       StepKind       `json:"kind,omitempty"`
	Attempt    int            `json:"attempt,omitempty"`
	Tokens     int            `json:"tokens,omitempty"`
	CostUSD    USD            `json:"cost_usd,omitempty"`
	Tool       ToolName       `json:"tool,omitempty"`
	CallID     CallID         `json:"call_id,omitempty"`
	QuestionID QuestionID     `json:"question_id,omitempty"`
	VerdictID  VerdictID      `json:"verdict_id,omitempty"`
	Result     VerdictResult  `json:"result,omitempty"`
	ProposalID ProposalID     `json:"proposal_id,omitempty"`
	Digest     Digest         `json:"digest,omitempty"`
	ScriptID   CallID         `json:"script_id,omitempty"`
	GrantID    GrantID        `json:"grant_id,omitempty"`
	Outcome    ProposalStatus `json:"outcome,omitempty"`
	OtherRunID RunID          `json:"other_run_id,omitempty"`
	Code       Code           `json:"code,omitempty"`
	Provider   Provider       `json:"provider,omitempty"`
	// RoutineID and DueAt say, on run.started, which routine started the run and for what time.
	RoutineID RoutineID `json:"routine_id,omitempty"`
	DueAt     time.Time `json:"due_at,omitzero"`
	// These let a run's report be worked out once the content has gone. Rules counts the acceptance rules and the output schema.
	Rules    int           `json:"rules,omitempty"`
	RulesMet int           `json:"rules_met,omitempty"`
	Warnings int           `json:"warnings,omitempty"`
	Source   ReceiptSource `json:"source,omitempty"`
	// Passkey is the actor's own signature of an approval. It is here so that it outlasts an erasure.
	Passkey *Proof `json:"passkey,omitempty"`
}

// EventContent is what people, models and tools wrote. An event has only the fields of its type.
type EventContent struct {
	Run      *Run            `json:"run,omitempty"`
	WorkItem *WorkItem       `json:"work_item,omitempty"`
	Text     string          `json:"text,omitempty"`
	Call     *CallRequest    `json:"call,omitempty"`
	Result   json.RawMessage `json:"result,omitempty"`
	Pictures []Picture       `json:"pictures,omitempty"`
	File     *Document       `json:"file,omitempty"`
	Route    *Route          `json:"route,omitempty"`
	Ask      *Ask            `json:"ask,omitempty"`
	Verdict  *Verdict        `json:"verdict,omitempty"`
	Terms    *Terms          `json:"terms,omitempty"`
	Warnings []Warning       `json:"warnings,omitempty"`
	Grant    *Grant          `json:"grant,omitempty"`
	Receipt  *Receipt        `json:"receipt,omitempty"`
	Error    *Error          `json:"error,omitempty"`
}

// Event is one entry of a run's ledger. Its salt and content can be erased without breaking the chain.
type Event struct {
	EventHeader
	Hash    Digest          `json:"hash" doc:"SHA-256 of the RFC 8785 JSON of the event without hash, salt and content."`
	Salt    string          `json:"salt,omitempty" doc:"Hashed with the content, and erased with it."`
	Content json.RawMessage `json:"content,omitempty" doc:"All that people, models and tools wrote. An erasure removes it."`
}

// Detail decodes the event's content. It is empty if there is none.
func (e Event) Detail() (EventContent, error) {
	var content EventContent
	if e.Content == nil {
		return content, nil
	}
	return content, json.Unmarshal(e.Content, &content)
}

// ContentHash binds canonical content to an event. The salt keeps erased content from being guessed.
func ContentHash(salt string, canonical []byte) Digest {
	return DigestOf(append([]byte(salt), canonical...))
}

// ContentGone reports whether the event was written with content that it no longer has.
func (e Event) ContentGone() bool { return e.ContentHash != "" && e.Content == nil }

// EvidenceFormat names the version of the bundle's layout.
const EvidenceFormat = "countersign-evidence/1"

// PublicKey is an Ed25519 public key in hex.
type PublicKey string

// Evidence is a run's whole ledger, signed by the server.
type Evidence struct {
	Format     string    `json:"format"`
	RunID      RunID     `json:"run_id"`
	Status     RunStatus `json:"status" doc:"The run's status when the bundle was made."`
	ExportedAt time.Time `json:"exported_at"`
	EventCount int       `json:"event_count"`
	Head       Digest    `json:"head" doc:"The hash of the last event."`
	Events     []Event   `json:"events" nullable:"false"`
	PublicKey  PublicKey `json:"public_key"`
	Signature  string    `json:"signature,omitempty" doc:"Ed25519, in hex, over the RFC 8785 JSON of the bundle without this field."`
}
