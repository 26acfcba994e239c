package domain

import (
	"encoding/json"
	"time"
)

// CallStatus is where a call stands.
type CallStatus string

// The statuses of a call. The last four are outcomes.
const (
	// CallRunning means that it has not been served yet. Ask again, with `wait`.
	CallRunning CallStatus = "running"
	// CallPending means that it waits for the owner, for Relay after the owner's yes, or for a child. With `claimable`, the caller's claim would
	// succeed now.
	CallPending CallStatus = "pending"
	// CallDone means that `result` holds what the tool gave, or the receipt. After an edit, edited_to has the arguments that were used.
	CallDone CallStatus = "done"
	// CallDenied means that a check or a person said no, or the proposal expired, became void or was withdrawn. Nothing happened.
	CallDenied CallStatus = "denied"
	// CallFailed means that the tool could not do it.
	CallFailed CallStatus = "failed"
	// CallUnknown means that it may have happened. Do not call again.
	CallUnknown CallStatus = "unknown"
)

// Finished reports whether the call has an outcome.
func (s CallStatus) Finished() bool { return s != CallRunning && s != CallPending }

// Call is one use of a tool by a run's driver, with its outcome. A read is served at once. Any other call stays pending
// while the proposal, question or child that it became is open.
type Call struct {
	ID    CallID `json:"id"`
	RunID RunID  `json:"run_id"`
	CallRequest
	Status     CallStatus      `json:"status" enum:"running,pending,done,denied,failed,unknown"`
	Result     json.RawMessage `json:"result,omitempty"`
	Pictures   []Picture       `json:"pictures,omitempty" doc:"The pictures that came with the result."`
	Error      *Error          `json:"error,omitempty" doc:"Why the call was denied, failed or is unknown."`
	Verdict    *Verdict        `json:"verdict,omitempty" doc:"The verdict that denied the call."`
	ProposalID ProposalID      `json:"proposal_id,omitempty"`
	QuestionID QuestionID      `json:"question_id,omitempty"`
	ChildID    RunID           `json:"child_id,omitempty" doc:"The run that a call of delegate started."`
	ScriptID   CallID          `json:"script_id,omitempty" doc:"The call of run_script that made this one."`
	Edited     bool            `json:"edited,omitempty" doc:"The owner changed the arguments; the proposal has them."`
	EditedTo   json.RawMessage `json:"edited_to,omitempty" doc:"The arguments with which an edited call was carried out."`
	Claimable  bool            `json:"claimable,omitempty" doc:"It is approved, and waits for the caller's claim."`
	CreatedAt  time.Time       `json:"created_at"`

	Number int `json:"-"`
	// KeyHash and Fingerprint stand for the key and the arguments, in comparisons.
	KeyHash     Digest `json:"-"`
	Fingerprint Digest `json:"-"`
	// KeyRound counts the earlier calls that had its key.
	KeyRound int `json:"-"`
	// KeepsKey marks a failure that v0.1.0 recorded. That release took a tool's own error for proof that nothing had happened.
	KeepsKey bool `json:"-"`
	// Kind is the kind of step that serves the call, and Step its number once the budget has allowed it.
	Kind StepKind `json:"-"`
	Step int      `json:"-"`
	// Told is the last status that the agent, or the call's script, has seen.
	Told CallStatus `json:"-"`
	// Untold is set while the agent has yet to see the present status, or the script any.
	Untold bool `json:"-"`
	// Queue names the queue in which the call waits, if it does, and QueuedAt, in microseconds, orders it there before its number does.
	Queue    string `json:"-"`
	QueuedAt int64  `json:"-"`
	// Journalled is what the script was told of an action.
	Journalled json.RawMessage `json:"-"`
	// Acted counts the actions that a script's calls have, or may have, carried out.
	Acted int `json:"-"`
	// Library is how many of the run's functions there were when the call was made.
	Library int `json:"-"`
	// Memories are the entries whose text the call holds.
	Memories []MemoryRef `json:"-"`
}

// CallRequest is a driver's call of a tool.
type CallRequest struct {
	Tool        ToolName        `json:"tool"`
	Arguments   json.RawMessage `json:"arguments,omitempty"`
	Key         string          `json:"key,omitempty" doc:"Unique for each owner and tool, across runs. Repeating it returns the earlier call. After a denial or a proven failure it may carry other arguments."`
	Invocation  string          `json:"invocation,omitempty" doc:"Tells asking anew from a repeat, as the id of a model's tool call does. A new one may propose the same arguments again, unless they were rejected or may have acted."`
	Reason      string          `json:"reason,omitempty" doc:"Why, for the owner to read."`
	Alternative string          `json:"alternative,omitempty" doc:"What the driver will do if the owner says no."`
	ExpiresIn   Duration        `json:"expires_in,omitempty" doc:"How long the proposal stays open. Default: the run's approval_timeout."`
}

// Check refuses bad text in the fields around the arguments.
func (r CallRequest) Check() error {
	return FirstError(CheckLine("key", r.Key), CheckLine("invocation", r.Invocation), CheckText("reason", r.Reason), CheckText("alternative", r.Alternative))
}

// Fingerprint is the same for two calls only if their tools and canonical arguments are.
func (r CallRequest) Fingerprint() Digest {
	return DigestOf(append([]byte(r.Tool+"\n"), r.Arguments...))
}

// callReport is what the model reads of a call.
type callReport struct {
	CallID     CallID          `json:"call_id"`
	Tool       ToolName        `json:"tool"`
	Status     CallStatus      `json:"status"`
	ProposalID ProposalID      `json:"proposal_id,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	Pictures   []string        `json:"pictures,omitempty"`
	EditedTo   json.RawMessage `json:"edited_to,omitempty"`
	Error      *Error          `json:"error,omitempty"`
}

// ForDriver returns the call as the model reads it.
func (c *Call) ForDriver() (string, error) {
	text, err := Canonical(callReport{c.ID, c.Tool, c.Status, c.ProposalID, c.Result, pictureNames(c.Pictures), c.EditedTo, c.Error})
	return string(text), err
}

// QuestionStatus is where a question stands.
type QuestionStatus string

// A question is void when its run can no longer use the answer.
const (
	QuestionPending  QuestionStatus = "pending"
	QuestionAnswered QuestionStatus = "answered"
	QuestionVoid     QuestionStatus = "void"
)

// Ask is the arguments of ask_owner.
type Ask struct {
	Question string   `json:"question"`
	Choices  []string `json:"choices,omitempty" doc:"Suggestions. The owner may answer in other words."`
}

// Question is something that a driver has asked the owner.
type Question struct {
	ID     QuestionID `json:"id"`
	Owner  Owner      `json:"owner"`
	RunID  RunID      `json:"run_id"`
	CallID CallID     `json:"call_id"`
	Chain  []RunID    `json:"chain,omitempty" doc:"If a child asks: the runs from the root down to it."`
	Ask
	Status     QuestionStatus `json:"status" enum:"pending,answered,void"`
	Answer     string         `json:"answer,omitempty"`
	AnsweredBy *Actor         `json:"answered_by,omitempty"`
	AnsweredAt time.Time      `json:"answered_at,omitzero"`
	CreatedAt  time.Time      `json:"created_at"`
}

// QuestionFilter narrows a list of questions.
type QuestionFilter struct {
	Owner  PersonID       `query:"owner" doc:"A person's id or name."`
	RunID  RunID          `query:"run_id"`
	RootID RunID          `query:"root_id" doc:"Lists those of a whole tree of runs."`
	Status QuestionStatus `query:"status" enum:"pending,answered,void"`
}

// AnswerRequest answers a question. It is also the result of ask_owner.
type AnswerRequest struct {
	Answer string `json:"answer"`
}

// MaxBatch is the most calls that a script submits at once. A longer batch goes in parts.
const MaxBatch = 250

// Function is a top-level definition that a script leaves for later ones.
type Function struct {
	Name   string `json:"name"`
	Source string `json:"source"`
}

// JournalEntry is one call that a script has made, with the outcome that it was given.
type JournalEntry struct {
	// Number is that of the call in its run.
	Number int
	// Fingerprint is CallRequest.Fingerprint of the tool and the canonical arguments, as the script gave them.
	Fingerprint Digest
	// Outcome has call_id, tool and status, and any of result, error, proposal_id and edited_to.
	Outcome json.RawMessage
}

// JournalEntry returns a script's call as the script is told of it.
func (c *Call) JournalEntry() (JournalEntry, error) {
	if c.Journalled != nil {
		return JournalEntry{c.Number, c.Fingerprint, c.Journalled}, nil
	}
	report, err := c.ForDriver()
	return JournalEntry{c.Number, c.Fingerprint, json.RawMessage(report)}, err
}

// TaskTypeMCP marks the runs that hold the calls of an MCP client.
const TaskTypeMCP = "mcp"

// MaxMCPWait is the longest `wait` that a client can set.
const MaxMCPWait = time.Hour

// MCPTaskArgument is the argument, of every tool at /mcp, that says to which of the token's runs a call belongs.
const MCPTaskArgument = "countersign_task"

// MCPCall is a call as an MCP client is told of it.
type MCPCall struct {
	Call *Call
	Run  *Run
	// Repeated is set when the request matched this earlier call, and so made no new one.
	Repeated bool
	// AsksOwner is set while the call waits for a person's approval or answer.
	AsksOwner bool
	// UpdatedAt is the time of the newest event of its run.
	UpdatedAt time.Time
}

// Over reports whether there is nothing more to wait for. That is so of an approved mail whose time has yet to come.
func (c MCPCall) Over() bool { return c.Call.Status.Finished() || c.Call.Scheduled() }

// AnswersRepeat reports whether the same request, made again, means this call. An agent repeats a request to poll,
// or because the reply was lost, so an action, a question, a script or a child stands until the agent names it as the one to redo.
// Once it has asked for another action, the repeat is a new one: it may be putting back what that changed.
// That is not so of a question, of a mail, or of an action that was rejected or may have happened.
func (c *Call) AnswersRepeat(redo CallID, actedSince bool) bool {
	switch {
	case c.Status == CallUnknown, !c.Status.Finished() && c.ProposalID == "":
		return true
	case actedSince && c.QuestionID == "" && !c.Tool.WritesMail() && (c.Error == nil || c.Error.Code != CodeRejected):
		return false
	case !c.Status.Finished():
		return true
	}
	return c.ID != redo && (c.ProposalID != "" || c.QuestionID != "" || c.ChildID != "" || c.Tool == ToolRunScript)
}
