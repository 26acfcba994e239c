package domain

import (
	"encoding/json"
	"errors"
	"slices"
)

// MessageRole says who speaks in the agent's transcript.
type MessageRole string

// A result answers a call in the next turn. An outcome comes later, for a call whose result was "pending".
const (
	MessageAssistant MessageRole = "assistant"
	MessageResult    MessageRole = "result"
	MessageOutcome   MessageRole = "outcome"
	// MessageOwner is the owner's own words: a steering or follow-up message.
	MessageOwner MessageRole = "owner"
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
}

// MessageCall is a call as the model made it, under our own id.
type MessageCall struct {
	ID        CallID          `json:"id"`
	Tool      ToolName        `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
}

// Turn is one reply of the model.
type Turn struct {
	Text   string
	Calls  []TurnCall
	Tokens int
	// Fault is set if the reply cannot be used. Its tokens are charged all the same.
	Fault *Error
}

// TurnCall is a call in a model's reply.
type TurnCall struct {
	CallRequest
	Kind StepKind
	// Spoken is the arguments as the transcript will repeat them to the model.
	Spoken json.RawMessage
	// Fault is set if the arguments cannot be read.
	Fault *Error
}

// TakeTurn completes a model step.
func (s *RunState) TakeTurn(lease Lease, turn Turn) error {
	step, err := s.Held(lease)
	if err != nil {
		return err
	}
	s.Run.Usage.Tokens += turn.Tokens
	if turn.Fault != nil {
		s.fail(step, turn.Fault)
		return nil //nolint:nilerr // The fault is the attempt's, and must be committed with its tokens.
	}
	by := Actor{Kind: ActorModel, Name: s.Run.Model}
	s.record(by, EventModelReplied, EventData{Step: step.Number, Tokens: turn.Tokens}, &EventContent{Text: turn.Text})
	message := Message{Step: step.Number, Role: MessageAssistant, Text: turn.Text}
	room := MaxOpenCalls - s.openCalls()
	for _, made := range turn.Calls {
		call := s.addCall(by, made.CallRequest, made.Kind)
		message.Calls = append(message.Calls, MessageCall{ID: call.ID, Tool: call.Tool, Arguments: made.Spoken})
		if made.Fault != nil {
			s.setCall(call, CallFailed, made.Fault)
		} else if room--; room < 0 {
			s.setCall(call, CallDenied, tooManyCalls())
		}
	}
	s.say(message)
	progress := &s.Run.Progress
	if progress.Stopped = len(turn.Calls) == 0; progress.Stopped && turn.Text != "" {
		progress.Draft = turn.Text
	}
	s.closeStep(step, StepCompleted, nil)
	return nil
}

func (s *RunState) say(message Message) {
	s.Run.Progress.Messages++
	message.Number = s.Run.Progress.Messages
	s.Messages = append(s.Messages, message)
}

// driveAgent gives the agent its next turn when one is owed, and completes the run when none ever will be.
// The agent does not stall on an approval: once it has stopped, it is woken only when
// something goes other than proposed, or when everything is settled.
func (s *RunState) driveAgent() {
	busy := slices.ContainsFunc(s.Calls, func(call *Call) bool { return call.Status == CallRunning }) ||
		s.hasStep(func(step *Step) bool { return step.Kind.Drives() }) || slices.ContainsFunc(s.Questions, (*Question).pending)
	if busy {
		return
	}
	open := slices.ContainsFunc(s.Calls, s.awaited)
	news := slices.ContainsFunc(s.Calls, s.news)
	surprise := slices.ContainsFunc(s.Calls, func(call *Call) bool { return s.news(call) && (call.Status != CallDone || call.Edited) })
	switch {
	case !s.Run.Progress.Stopped || surprise || (news && !open):
		if s.afford() {
			s.tell()
			s.addStep(Step{Kind: StepModel})
		}
	case !open:
		s.Run.Answer = s.Run.Progress.Draft
		s.setStatus(system, RunCompleted, "")
	}
}

// awaited reports whether a call's outcome is still to come.
func (s *RunState) awaited(call *Call) bool {
	if call.Status == CallUnknown {
		return s.Proposal(call.ProposalID).Claim.Looks < patientLooks
	}
	return !call.Status.Settled()
}

func (s *RunState) news(call *Call) bool { return call.Untold && !s.awaited(call) }

// callReport is what the model reads of a call.
type callReport struct {
	CallID     CallID          `json:"call_id"`
	Tool       ToolName        `json:"tool"`
	Status     CallStatus      `json:"status"`
	ProposalID ProposalID      `json:"proposal_id,omitempty"`
	Result     json.RawMessage `json:"result,omitempty"`
	Error      *Error          `json:"error,omitempty"`
}

// tell answers every call of the last turn, then adds the outcomes of earlier ones.
// Providers demand that order, and refuse a transcript with a call left unanswered.
func (s *RunState) tell() {
	for _, call := range s.Calls {
		if call.Told == "" {
			s.report(MessageResult, call)
		}
	}
	for _, call := range s.Calls {
		if s.news(call) {
			s.report(MessageOutcome, call)
		}
	}
}

func (s *RunState) report(role MessageRole, call *Call) {
	text, err := Canonical(callReport{call.ID, call.Tool, call.Status, call.ProposalID, call.Result, call.Error})
	s.broken = errors.Join(s.broken, err)
	call.Told, call.Untold = call.Status, false
	s.say(Message{Role: role, CallID: call.ID, Text: string(text)})
}
