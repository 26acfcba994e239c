package store

import (
	"context"
	"errors"

	"github.com/countersign/countersign/domain"
)

// Timeline returns a run's steps from first to last, each with its call or the model's reply.
func (q Queries) Timeline(ctx context.Context, run domain.RunID, first, last int) ([]domain.TimelineStep, error) {
	const inRange = "WHERE run_id = $1 AND step BETWEEN $2 AND $3"
	first = max(first, 1)
	listed, stepsErr := steps.list(ctx, q, "WHERE run_id = $1 AND number BETWEEN $2 AND $3 ORDER BY number", run, first, last)
	served, callsErr := calls.query(ctx, q, inRange, run, first, last)
	said, messagesErr := messages.query(ctx, q, inRange, run, first, last)
	moments, byNumber := make([]domain.TimelineStep, len(listed)), map[int]*domain.TimelineStep{}
	for i, step := range listed {
		moments[i].Step, byNumber[step.Number] = step, &moments[i]
	}
	for _, call := range served {
		if moment := byNumber[call.Step]; moment != nil {
			moment.Call = call
		}
	}
	for _, message := range said {
		if moment := byNumber[message.Step]; moment != nil {
			moment.Said = message
		}
	}
	return moments, errors.Join(stepsErr, callsErr, messagesErr)
}
