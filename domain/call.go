package domain

import (
	"encoding/json"
	"slices"
	"time"
)

// MaxOpenCalls bounds the calls of one run that are running or wait for the owner.
const MaxOpenCalls = 500

// CallStatus is where a call stands.
type CallStatus string

// A pending call waits for the owner, for Relay after the owner's yes, or for a child.
const (
	CallRunning CallStatus = "running"
	CallPending CallStatus = "pending"
	CallDone    CallStatus = "done"
	CallDenied  CallStatus = "denied"
	CallFailed  CallStatus = "failed"
	CallUnknown CallStatus = "unknown"
)

// Settled reports whether the call has an outcome.
func (s CallStatus) Settled() bool { return s != CallRunning && s != CallPending }

// Call is one use of a tool, with its outcome.
type Call struct {
	ID    CallID `json:"id"`
	RunID RunID  `json:"run_id"`
	CallRequest
	Status     CallStatus      `json:"status" enum:"running,pending,done,denied,failed,unknown"`
	Result     json.RawMessage `json:"result,omitempty"`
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
	// Kind is the kind of step that serves the call, and Step its number once the budget has allowed it.
	Kind StepKind `json:"-"`
	Step int      `json:"-"`
	// Told is the last status that the agent, or the call's script, has seen.
	Told CallStatus `json:"-"`
	// Untold is set while the agent has yet to see the present status, or the script any.
	Untold bool `json:"-"`
	// Journalled is what the script was told of an action.
	Journalled json.RawMessage `json:"-"`
	// Acted counts the actions that a script's calls have, or may have, carried out.
	Acted int `json:"-"`
	// Library is how many of the run's functions there were when the call was made.
	Library int `json:"-"`
	// Memories are the entries whose text the call holds.
	Memories []MemoryRef `json:"-"`
}

// Submit accepts an external driver's call. When the budget is spent it pauses the run
// and returns an error with CodeBudgetExhausted; that pause is meant to be committed.
func (s *RunState) Submit(by Actor, request CallRequest, kind StepKind) (*Call, error) {
	if err := s.requireExternal(); err != nil {
		return nil, err
	}
	if s.Run.Contract.SingleCall && s.Run.Progress.Calls > 0 {
		return nil, Errorf(CodeWrongState, "this run makes one call, and ends by itself")
	}
	if s.openCalls() >= MaxOpenCalls {
		return nil, tooManyCalls()
	}
	if s.Run.Usage.Steps+count(s.Calls, (*Call).queued) >= s.Run.Budget.Steps {
		s.pause(system, PauseBudget)
		return nil, s.budgetSpent()
	}
	return s.addCall(by, request, kind, ""), nil
}

func (c *Call) queued() bool { return c.Status == CallRunning && c.Step == 0 }

func (s *RunState) openCalls() int {
	return count(s.Calls, func(call *Call) bool { return !call.Status.Settled() })
}

func tooManyCalls() *Error {
	return Errorf(CodeWrongState, "the run has %d open calls, which is the limit; wait for the owner to decide some", MaxOpenCalls)
}

func (s *RunState) addCall(by Actor, request CallRequest, kind StepKind, script CallID) *Call {
	request.ExpiresIn = min(request.ExpiresIn, s.Run.Contract.Risk.longestWait())
	s.Run.Progress.Calls++
	call := &Call{ID: NewID[CallID]("call", s.Random), RunID: s.Run.ID, Number: s.Run.Progress.Calls,
		CallRequest: request, Kind: kind, Status: CallRunning, CreatedAt: s.Now,
		ScriptID: script, Untold: script != "", Library: s.Run.Progress.Functions}
	call.Fingerprint = request.Fingerprint()
	// A call that will be denied for want of the tool must not use up the key.
	if request.Key != "" && slices.Contains(s.Run.Tools, request.Tool) {
		call.KeyHash = request.KeyHash(s.Run.ID)
	}
	s.Calls = append(s.Calls, call)
	s.record(by, EventCallRequested, call.data(), &EventContent{Call: &request})
	return call
}

// Return completes a tool step with what the tool gave back.
func (s *RunState) Return(lease Lease, result json.RawMessage) error {
	return s.finishCall(lease, func(call *Call) {
		call.Result = result
		s.noteIDs(call)
		s.setCall(call, CallDone, nil)
	})
}

// Refuse completes a call's step with a denial, or with a failure that another try would not mend.
func (s *RunState) Refuse(lease Lease, status CallStatus, cause *Error) error {
	return s.finishCall(lease, func(call *Call) { s.setCall(call, status, cause) })
}

func (s *RunState) finishCall(lease Lease, conclude func(*Call)) error {
	step, err := s.Held(lease)
	if err != nil {
		return err
	}
	conclude(s.Call(step.CallID))
	s.closeStep(step, StepCompleted, nil)
	return nil
}

func (s *RunState) setCall(call *Call, status CallStatus, cause *Error) {
	changed := call.Status != status
	call.Status, call.Error = status, cause
	if call.ScriptID == "" {
		call.Untold = s.Run.Driver == DriverAgent && call.Told != status
	}
	if status == CallDone {
		s.noteMemories(call)
	}
	if changed && status.Settled() {
		s.watchForLoop(call)
		s.record(system, EventType("call."+status), call.data(), &EventContent{Result: call.Result, Error: cause})
	}
}

func (c *Call) data() EventData {
	return EventData{CallID: c.ID, Tool: c.Tool, ProposalID: c.ProposalID, QuestionID: c.QuestionID, OtherRunID: c.ChildID, ScriptID: c.ScriptID}
}
