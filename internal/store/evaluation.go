package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

const ofEvaluation = "WHERE evaluation_id = $1 AND evaluation_id <> ''"

var evaluations = table[domain.Evaluation]{name: "evaluations", noun: "evaluation", columns: func(e *domain.Evaluation) []column {
	return append([]column{fixed("id", &e.ID), fixed("profile", &e.Profile), fixed("current_version", &e.Current),
		fixed("candidate_version", &e.Candidate), fixed("created_at", asTime(&e.CreatedAt))}, owned(&e.Owner)...)
}}

// AddEvaluation gives an evaluation its id and time, unless its owner has one running.
func (tx *Tx) AddEvaluation(ctx context.Context, evaluation *domain.Evaluation) (err error) {
	if err := tx.lockOwner(ctx, evaluation.Owner); err != nil {
		return err
	}
	switch open, err := runs.list(ctx, tx.Queries, "WHERE owner_id = $1 AND evaluation_id <> '' AND ended_at IS NULL LIMIT 1", evaluation.Owner.PersonID); {
	case err != nil:
		return err
	case len(open) > 0:
		return domain.Errorf(domain.CodeWrongState, "evaluation %s is still running; wait for it, or cancel it", open[0].Contract.Trial.EvaluationID)
	}
	if evaluation.CreatedAt, err = tx.Now(ctx); err != nil {
		return err
	}
	evaluation.ID = domain.NewID[domain.EvaluationID]("evl", Random)
	return evaluations.insert(ctx, tx.Queries, evaluation)
}

// Evaluation returns one of an owner's evaluations as it stands.
func (q Queries) Evaluation(ctx context.Context, owner domain.Owner, id domain.EvaluationID) (*domain.Evaluation, error) {
	evaluation, err := evaluations.get(ctx, q, "WHERE owner_id = $1 AND id = $2", owner.PersonID, id)
	if err != nil {
		return nil, err
	}
	return evaluation, q.sum(ctx, evaluation)
}

// LatestEvaluation returns the last evaluation of some content against a version, or nil.
func (q Queries) LatestEvaluation(ctx context.Context, owner domain.Owner, candidate domain.ProfileRequest, against int) (*domain.Evaluation, error) {
	digest, err := domain.DigestOfJSON(candidate)
	if err != nil {
		return nil, err
	}
	found, err := evaluations.query(ctx, q, `WHERE owner_id = $1 AND profile = $2 AND current_version = $3
		AND candidate_version IN (SELECT version FROM profiles WHERE owner_id = $1 AND name = $2 AND digest = $4)
		ORDER BY created_at DESC, id LIMIT 1`, owner.PersonID, candidate.Name, against, digest)
	if len(found) == 0 {
		return nil, err
	}
	return found[0], q.sum(ctx, found[0])
}

// Evaluations lists an owner's evaluations, newest first.
func (q Queries) Evaluations(ctx context.Context, owner domain.Owner, request domain.PageRequest) (domain.Page[domain.Evaluation], error) {
	page, err := pageByTime(ctx, q, evaluations, ownedBy(owner), newestFirst, request,
		func(e domain.Evaluation) (time.Time, domain.EvaluationID) { return e.CreatedAt, e.ID })
	for i := 0; err == nil && i < len(page.Items); i++ {
		err = q.sum(ctx, &page.Items[i])
	}
	return page, err
}

func (q Queries) sum(ctx context.Context, evaluation *domain.Evaluation) error {
	trials, err := runs.list(ctx, q, ofEvaluation+" AND parent_id IS NULL", evaluation.ID)
	if err != nil {
		return err
	}
	used, err := savedCases.list(ctx, q, "WHERE id IN (SELECT case_id FROM runs "+ofEvaluation+")", evaluation.ID)
	names := map[domain.CaseID]string{}
	for _, saved := range used {
		names[saved.ID] = saved.Name
	}
	evaluation.Sum(trials, names)
	return err
}
