package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

var questions = table[domain.Question]{name: "questions", noun: "question", key: 1, columns: func(q *domain.Question) []column {
	return append([]column{
		fixed("id", &q.ID), fixed("run_id", &q.RunID), fixed("call_id", &q.CallID), fixed("ask", asJSON(&q.Ask)),
		fixed("chain", asJSON(&q.Chain)), fixed("created_at", asTime(&q.CreatedAt)),
		mutable("status", &q.Status), mutable("answer", &q.Answer), mutable("answered_by", asJSON(&q.AnsweredBy)),
		mutable("answered_at", asTime(&q.AnsweredAt)),
	}, owned(&q.Owner)...)
}}

// Question returns a question that the caller may see.
func (q Queries) Question(ctx context.Context, caller domain.Caller, id domain.QuestionID) (*domain.Question, error) {
	f := inRunsVisibleTo(caller)
	clauses := f.where() + " AND id = " + f.args.add(id)
	return questions.get(ctx, q, clauses, f.args...)
}

// Questions lists a caller's questions, oldest first.
func (q Queries) Questions(ctx context.Context, caller domain.Caller, wanted domain.QuestionFilter, request domain.PageRequest) (domain.Page[domain.Question], error) {
	f := inRunsVisibleTo(caller)
	ofPerson(f, caller, wanted.Owner)
	equal(f, "run_id", wanted.RunID)
	inTree(f, wanted.RootID)
	equal(f, "status", wanted.Status)
	return pageByTime(ctx, q, questions, f, oldestFirst, request,
		func(q domain.Question) (time.Time, domain.QuestionID) { return q.CreatedAt, q.ID })
}
