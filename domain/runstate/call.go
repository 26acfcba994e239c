package runstate

import (
	"encoding/json"
	"slices"

	"github.com/countersign/countersign/domain"
)

// MaxOpenCalls is the most calls of one run that are running or wait for the owner.
const MaxOpenCalls = 500

// Submit accepts an external driver's call. When the budget is spent it pauses the run
// and returns an error with CodeBudgetExhausted; that pause is meant to be committed.
func (s *RunState) Submit(by domain.Actor, request domain.CallRequest, kind domain.StepKind) (*domain.Call, error) {
	if err := s.requireExternal(); err != nil {
		return nil, err
	}
	if s.Run.Contract.SingleCall && s.Run.Progress.Calls > 0 {
		return nil, domain.Errorf(domain.CodeWrongState, "this run makes one call, and ends by itself")
	}
	if s.openCalls() >= MaxOpenCalls {
		return nil, tooManyCalls()
	}
	if s.Run.Usage.Steps+count(s.Calls, awaitsStep)+s.countUnread(domain.CallRunning) >= s.Run.Budget.Steps {
		s.pause(domain.System, domain.PauseBudget)
		return nil, s.budgetSpent()
	}
	return s.addCall(by, request, kind, ""), nil
}

func awaitsStep(call *domain.Call) bool { return call.Status == domain.CallRunning && call.Step == 0 }

func (s *RunState) openCalls() int {
	return count(s.Calls, func(call *domain.Call) bool { return !call.Status.Finished() }) + s.countUnread(domain.CallRunning, domain.CallPending)
}

func tooManyCalls() *domain.Error {
	return domain.Errorf(domain.CodeWrongState, "the run has %d open calls, which is the limit; wait for the owner to decide some", MaxOpenCalls)
}

func (s *RunState) addCall(by domain.Actor, request domain.CallRequest, kind domain.StepKind, script domain.CallID) *domain.Call {
	request.ExpiresIn = min(request.ExpiresIn, s.Run.Contract.Risk.LongestWait())
	s.Run.Progress.Calls++
	call := &domain.Call{ID: domain.NewID[domain.CallID]("call", s.Random), RunID: s.Run.ID, Number: s.Run.Progress.Calls,
		CallRequest: request, Kind: kind, Status: domain.CallRunning, CreatedAt: s.Now,
		ScriptID: script, Untold: script != "", Library: s.Run.Progress.Functions}
	call.Fingerprint = request.Fingerprint()
	// A call that will be denied for want of the tool must not use up the key.
	if request.Key != "" && slices.Contains(s.Run.Tools, request.Tool) {
		call.KeyHash = request.KeyHash(s.Run.ID)
	}
	s.Calls = append(s.Calls, call)
	s.record(by, domain.EventCallRequested, callData(call), &domain.EventContent{Call: &request})
	return call
}

// CompleteCall completes a tool step with what the tool gave back.
func (s *RunState) CompleteCall(lease Lease, result json.RawMessage, pictures ...domain.Picture) error {
	return s.finishCall(lease, func(call *domain.Call) {
		call.Result, call.Pictures = result, pictures
		s.noteIDs(call)
		s.setCall(call, domain.CallDone, nil)
	})
}

// FailCall completes a call's step with a denial, or with a failure that another try would not mend.
func (s *RunState) FailCall(lease Lease, status domain.CallStatus, cause *domain.Error) error {
	return s.finishCall(lease, func(call *domain.Call) { s.setCall(call, status, cause) })
}

func (s *RunState) finishCall(lease Lease, conclude func(*domain.Call)) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	conclude(s.Call(step.CallID))
	s.closeStep(step, domain.StepCompleted, nil)
	return nil
}

func (s *RunState) setCall(call *domain.Call, status domain.CallStatus, cause *domain.Error) {
	changed := call.Status != status
	call.Status, call.Error = status, cause
	if call.ScriptID == "" {
		call.Untold = s.Run.Driver == domain.DriverAgent && call.Told != status
	}
	if status == domain.CallDone {
		s.noteMemories(call)
	}
	if changed && status.Finished() {
		s.watchForLoop(call)
		s.record(domain.System, domain.EventType("call."+status), callData(call), &domain.EventContent{Result: call.Result, Pictures: call.Pictures, Error: cause})
	}
}

func callData(call *domain.Call) domain.EventData {
	return domain.EventData{CallID: call.ID, Tool: call.Tool, ProposalID: call.ProposalID, QuestionID: call.QuestionID, OtherRunID: call.ChildID, ScriptID: call.ScriptID}
}

// noteMemories records which entries a finished call holds the text of, so that it can be withheld once they are gone.
// A script may print whatever it has found.
func (s *RunState) noteMemories(call *domain.Call) {
	switch call.Tool {
	case domain.ToolMemoryWrite:
		call.Memories = []domain.MemoryRef{{ID: domain.MemoryOf(call.ID), Version: 1}}
	case domain.ToolMemorySearch, domain.ToolResultRead:
		var result struct {
			Memories []domain.MemoryRef `json:"memories"`
		}
		_ = json.Unmarshal(call.Result, &result) // Both tools are our own.
		call.Memories = result.Memories
		script := s.Call(call.ScriptID)
		for _, found := range result.Memories {
			if script != nil && !slices.Contains(script.Memories, found) {
				script.Memories = append(script.Memories, found)
			}
		}
	default:
	}
}

// Ask completes a tool step by putting a question to the owner.
func (s *RunState) Ask(lease Lease, ask domain.Ask) error {
	s.breakIfTrial()
	return s.finishCall(lease, func(call *domain.Call) {
		if cause := s.mayEscalate(); cause != nil {
			s.setCall(call, domain.CallDenied, cause)
			return
		}
		question := &domain.Question{ID: domain.NewID[domain.QuestionID]("qst", s.Random), Owner: s.Run.Owner, RunID: s.Run.ID, CallID: call.ID, Chain: s.Run.Chain(),
			Ask: ask, Status: domain.QuestionPending, CreatedAt: s.Now}
		s.Questions = append(s.Questions, question)
		call.QuestionID = question.ID
		s.setCall(call, domain.CallPending, nil)
		s.record(domain.System, domain.EventQuestionAsked, callData(call), &domain.EventContent{Ask: &ask})
	})
}

// Answer gives the owner's answer. Repeating the same one is harmless.
func (s *RunState) Answer(by domain.Actor, question *domain.Question, request domain.AnswerRequest) error {
	if err := domain.FirstError(by.RequireOwner(), domain.Require("answer", request.Answer, domain.CheckText)); err != nil {
		return err
	}
	if question.Status == domain.QuestionAnswered && question.Answer == request.Answer {
		return nil
	}
	if question.Status != domain.QuestionPending {
		return domain.Errorf(domain.CodeWrongState, "the question is already %s", question.Status)
	}
	result, err := json.Marshal(request)
	if err != nil {
		return err
	}
	question.Status, question.Answer, question.AnsweredBy, question.AnsweredAt = domain.QuestionAnswered, request.Answer, &by, s.Now
	call := s.Call(question.CallID)
	call.Result = result
	s.record(by, domain.EventQuestionAnswered, callData(call), &domain.EventContent{Text: request.Answer})
	s.setCall(call, domain.CallDone, nil)
	return nil
}

func isPending(question *domain.Question) bool { return question.Status == domain.QuestionPending }
