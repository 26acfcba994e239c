package domain

import (
	"encoding/json"
	"time"
)

// Step is one unit of a run's work, such as a turn of the model or the sending of a mail. The run's workflow starts an
// activity for each step that is due, and each try at it is an Attempt.
type Step struct {
	RunID      RunID      `json:"-"`
	Number     int        `json:"number"`
	Kind       StepKind   `json:"kind" enum:"model,tool,assurance,record,script,relay,reconcile,follow_up"`
	Status     StepStatus `json:"status" enum:"pending,running,completed,failed,cancelled"`
	Tool       ToolName   `json:"tool,omitempty"`
	CallID     CallID     `json:"call_id,omitempty"`
	ProposalID ProposalID `json:"proposal_id,omitempty"`
	Attempts   []Attempt  `json:"attempts" nullable:"false"`
	NotBefore  time.Time  `json:"not_before,omitzero" doc:"The next attempt waits until then."`
	Delay      *Delay     `json:"delay,omitempty" doc:"What keeps the step from getting through."`
	CreatedAt  time.Time  `json:"created_at"`

	// Open is set until the step is over for good. A step that paused its run is failed and open.
	Open bool `json:"-"`
	// Failures counts the attempts of this round that failed or were lost.
	Failures int `json:"-"`
	// NeededProvider holds the step back until the owner has connected that provider again.
	NeededProvider Provider `json:"-"`
	// Hold names the hold on an account that keeps a relay step back.
	Hold HoldName `json:"-"`
}

// StepKind says what a step does.
type StepKind string

// The kinds of step. Only the first four are charged to the budget.
const (
	// StepModel is one turn of the built-in agent. It is charged to the budget.
	StepModel StepKind = "model"
	// StepTool is a call that changes nothing in the world. It is charged to the budget.
	StepTool StepKind = "tool"
	// StepAssurance judges a call that has an effect and, if it passes, proposes it. It is charged to the budget.
	StepAssurance StepKind = "assurance"
	// StepRecord is the internal step of an advance. It is charged to the budget.
	StepRecord StepKind = "record"
	// StepScript takes a script on from where it waited. Its first step, of kind tool, has paid for it.
	StepScript StepKind = "script"
	// StepRelay claims an approved proposal and carries it out.
	StepRelay StepKind = "relay"
	// StepReconcile looks for proof of an action whose outcome is unknown.
	StepReconcile StepKind = "reconcile"
	// StepFollowUp does what an action leaves to do once it has been carried out: it files a mail's copy in Sent.
	StepFollowUp StepKind = "follow_up"
)

// Drives reports whether the step is the driver's work, which an ended run drops.
// Relay's work goes on until its outcome is recorded.
func (k StepKind) Drives() bool { return k != StepRelay && !k.AfterAction() }

// AfterAction reports whether the step comes after an action. It goes on whatever the run's status, and the run does not depend on it.
func (k StepKind) AfterAction() bool { return k == StepReconcile || k == StepFollowUp }

// StepStatus is where a step, or one attempt at it, stands.
type StepStatus string

// An attempt is never pending.
const (
	StepPending   StepStatus = "pending"
	StepRunning   StepStatus = "running"
	StepCompleted StepStatus = "completed"
	StepFailed    StepStatus = "failed"
	StepCancelled StepStatus = "cancelled"
)

// Attempt is one try at a step. Its number is also its fence.
type Attempt struct {
	Number    int        `json:"number"`
	Status    StepStatus `json:"status" enum:"running,completed,failed,cancelled"`
	Error     *Error     `json:"error,omitempty"`
	Routes    []Route    `json:"routes,omitempty" doc:"The model calls of this attempt."`
	StartedAt time.Time  `json:"started_at"`
	EndedAt   time.Time  `json:"ended_at,omitzero"`
}

// MaxFailures is how many attempts in a row may fail before the run is paused. Those that meet an outage or a rate limit do not count.
const MaxFailures = 5

// Delay says what keeps a step from getting through: a service that is down, a limit, or a hold on an account's sends.
// The step is tried again by itself for as long as its run lasts, and it costs the budget one step however often it is tried.
type Delay struct {
	Reason     Reason    `json:"reason" enum:"outage,limit,sends_held"`
	Service    string    `json:"service,omitempty" doc:"What does not answer, in words, such as Gmail. Absent for a limit."`
	Since      time.Time `json:"since" doc:"When the fault began."`
	RetryAt    time.Time `json:"retry_at,omitzero" doc:"When the next try is made. Absent while one is under way, or if needs_retry is set."`
	NeedsRetry bool      `json:"needs_retry,omitempty" doc:"The held sends have had all their probes, and wait until the owner retries."`
	Lasting    bool      `json:"lasting,omitempty" doc:"The owner has been told: it is in their inbox."`
	ExpiresAt  time.Time `json:"expires_at,omitzero" doc:"On a run: when the first of the approvals that it keeps expires."`
}

// HoldName names what a hold stops: one tool on one account. A label that Gmail takes says nothing of its sends.
type HoldName string

// MessageRole says who speaks in the agent's transcript.
type MessageRole string

// A result answers a call in the next turn. An outcome comes later, for a call whose result was "pending".
const (
	MessageAssistant MessageRole = "assistant"
	MessageResult    MessageRole = "result"
	MessageOutcome   MessageRole = "outcome"
	// MessageOwner is the owner's own words: a steering or follow-up message.
	MessageOwner MessageRole = "owner"
	// MessageNotice is Countersign's own word to the agent.
	MessageNotice MessageRole = "notice"
)

// Message is one entry of the agent's append-only transcript.
type Message struct {
	Number int `json:"number"`
	// Step is the model step that gave an assistant message.
	Step   int           `json:"step,omitempty"`
	Role   MessageRole   `json:"role"`
	Text   string        `json:"text,omitempty"`
	Calls  []MessageCall `json:"calls,omitempty"`
	CallID CallID        `json:"call_id,omitempty"`
	// Pictures are those of the call whose result or outcome this is.
	Pictures []Picture `json:"pictures,omitempty"`
	// Native is what Model wants back with this message, such as its thinking.
	Native json.RawMessage `json:"native,omitempty"`
	Model  string          `json:"model,omitempty"`
	// AskedAt is when the request for an assistant message was made.
	AskedAt time.Time `json:"asked_at,omitzero"`
	// Whole is the length of a result, in characters, if Text is only its start.
	Whole int `json:"whole,omitempty"`
	// Memo is what is kept of the message once compaction has left it out.
	Memo *Memo `json:"-"`
	// Pinned is set if the memo must stay in every projection.
	Pinned bool `json:"-"`
}

// Memo is a message in brief.
type Memo struct {
	CallID CallID     `json:"call_id,omitempty"`
	Status CallStatus `json:"status,omitempty"`
	// Owners is set if the text holds the owner's words.
	Owners bool   `json:"owners,omitempty"`
	Text   string `json:"text"`
	// Memories are the entries whose text the message holds.
	Memories []MemoryRef `json:"memories,omitempty"`
}

// MessageCall is a call as the model made it, under our own id.
type MessageCall struct {
	ID        CallID          `json:"id"`
	Tool      ToolName        `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// TimelineStep is a step with what was said or done in it.
type TimelineStep struct {
	Step
	Call *Call
	// Said is the model's reply, in a model step.
	Said *Message
}
