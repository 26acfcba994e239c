package domain

import (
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
