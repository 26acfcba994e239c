package store

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// recordedCalls leaves out the results, which can be large.
var recordedCalls = table[runstate.Recording]{name: "recordings", columns: func(r *runstate.Recording) []column {
	return []column{fixed("number", &r.Number), fixed("tool", &r.Tool), fixed("arguments", asJSON(&r.Arguments)), fixed("error", asJSON(&r.Error))}
}}

var recordings = table[runstate.Recording]{name: "recordings", noun: "recording", columns: func(r *runstate.Recording) []column {
	return append(recordedCalls.columns(r), fixed("result", asJSON(&r.Result)))
}}

// Recording returns what stands for a call in a case, or nil. A result comes before a failure.
func (q Queries) Recording(ctx context.Context, id domain.CaseID, tool domain.ToolName, arguments json.RawMessage) (recording *runstate.Recording, exact bool, err error) {
	all, err := recordedCalls.list(ctx, q, "WHERE case_id = $1 AND tool = $2 ORDER BY error IS NOT NULL, number", id, tool)
	if recording, exact = runstate.Nearest(all, arguments); recording != nil && err == nil {
		recording, err = recordings.get(ctx, q, "WHERE case_id = $1 AND number = $2", id, recording.Number)
	}
	return recording, exact, err
}

// Recordings returns all that a case has of one tool.
func (q Queries) Recordings(ctx context.Context, id domain.CaseID, tool domain.ToolName) ([]runstate.Recording, error) {
	return recordings.list(ctx, q, "WHERE case_id = $1 AND tool = $2 AND error IS NULL ORDER BY number", id, tool)
}

// DecidedActions returns the actions on which the owner decided in a case.
func (q Queries) DecidedActions(ctx context.Context, id domain.CaseID) (rulings []runstate.DecidedAction, err error) {
	err = q.db.QueryRowContext(ctx, "SELECT rulings FROM cases WHERE id = $1", id).Scan(asJSON(&rulings))
	return rulings, err
}

// CancelEvaluation cancels an evaluation's open trials, and returns them.
// It locks them in the order in which one passes its turn to the next.
func (tx *Tx) CancelEvaluation(ctx context.Context, id domain.EvaluationID, by domain.Actor) (ended []domain.RunID, err error) {
	open, err := runs.list(ctx, tx.Queries, ofEvaluation+" AND parent_id IS NULL AND ended_at IS NULL", id)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(open, func(a, b domain.Run) int { return cmp.Compare(a.Contract.Trial.Number, b.Contract.Trial.Number) })
	for _, trial := range open {
		run, err := tx.LockRun(ctx, trial.ID)
		if err == nil && !run.Run.Status.Ended() {
			run.NeedsWake()
			ended, err = append(ended, trial.ID), run.Cancel(by)
		}
		if err != nil {
			return nil, err
		}
	}
	return ended, nil
}

func (r *RunTx) passTurn(ctx context.Context, id domain.RunID) ([]*RunTx, error) {
	next, err := r.Tx.LockRun(ctx, id)
	if err != nil {
		return nil, err
	}
	next.StartTrial()
	return []*RunTx{next}, nil
}
