package domain

import (
	"cmp"
	"encoding/json"
	"time"
)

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

// Ask completes a tool step by putting a question to the owner.
func (s *RunState) Ask(lease Lease, ask Ask) error {
	s.breakIfTrial()
	return s.finishCall(lease, func(call *Call) {
		if cause := s.mayEscalate(); cause != nil {
			s.setCall(call, CallDenied, cause)
			return
		}
		question := &Question{ID: NewID[QuestionID]("qst", s.Random), Owner: s.Run.Owner, RunID: s.Run.ID, CallID: call.ID, Chain: s.Run.Chain(),
			Ask: ask, Status: QuestionPending, CreatedAt: s.Now}
		s.Questions = append(s.Questions, question)
		call.QuestionID = question.ID
		s.setCall(call, CallPending, nil)
		s.record(system, EventQuestionAsked, call.data(), &EventContent{Ask: &ask})
	})
}

// Answer gives the owner's answer. Repeating the same one is harmless.
func (s *RunState) Answer(by Actor, question *Question, request AnswerRequest) error {
	if err := cmp.Or(by.requireOwner(), Require("answer", request.Answer, CheckText)); err != nil {
		return err
	}
	if question.Status == QuestionAnswered && question.Answer == request.Answer {
		return nil
	}
	if question.Status != QuestionPending {
		return Errorf(CodeWrongState, "the question is already %s", question.Status)
	}
	result, err := json.Marshal(request)
	if err != nil {
		return err
	}
	question.Status, question.Answer, question.AnsweredBy, question.AnsweredAt = QuestionAnswered, request.Answer, &by, s.Now
	call := s.Call(question.CallID)
	call.Result = result
	s.record(by, EventQuestionAnswered, call.data(), &EventContent{Text: request.Answer})
	s.setCall(call, CallDone, nil)
	return nil
}

func (q *Question) pending() bool { return q.Status == QuestionPending }
