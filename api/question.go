package api

import (
	"context"

	"github.com/countersign/countersign/domain"
)

type questionsInput struct {
	domain.QuestionFilter
	domain.PageRequest
}

func (a *api) questions() {
	route(a, get("/questions", "listQuestions", "List questions, oldest first"),
		func(ctx context.Context, caller domain.Caller, in *questionsInput) (domain.Page[domain.Question], error) {
			return a.control.Questions(ctx, caller, in.QuestionFilter, in.PageRequest)
		})
	route(a, get("/questions/{id}", "getQuestion", "Read a question"), byID(a.control.Question))
	route(a, post("/questions/{id}/answer", "answerQuestion", "Answer a question"), withBody(a.control.Answer))
}
