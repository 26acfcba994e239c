package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

const (
	keptCase = "deleted_at IS NULL"
	ofTree   = "WHERE run_id IN (SELECT id FROM runs WHERE root_id = $1) ORDER BY created_at, run_id, "
)

var savedCases = table[domain.Case]{name: "cases", noun: "case", columns: func(c *domain.Case) []column {
	return append([]column{fixed("id", &c.ID), fixed("name", &c.Name), fixed("run_id", &c.RunID), fixed("work_item_id", &c.WorkItemID),
		fixed("revision", &c.Revision), fixed("profile", &c.Profile), fixed("recorded", &c.Reads), fixed("wanted", &c.Wanted),
		fixed("rejected", &c.Rejected), fixed("created_at", asTime(&c.CreatedAt))}, owned(&c.Owner)...)
}}

// AddCase saves a locked run, with its descendants, as a case.
func (r *RunTx) AddCase(ctx context.Context, request domain.CaseRequest) (domain.CaseID, error) {
	q := r.Tx.Queries
	made, err := calls.list(ctx, q, ofTree+"number", r.Run.ID)
	if err != nil {
		return "", err
	}
	proposed, err := proposals.list(ctx, q, ofTree+"id", r.Run.ID)
	if err != nil {
		return "", err
	}
	snapshot, err := runstate.NewSnapshot(request, *r.Run, made, proposed)
	if err != nil {
		return "", err
	}
	snapshot.ID, snapshot.CreatedAt = domain.NewID[domain.CaseID]("cas", Random), r.Now
	err = savedCases.insert(ctx, q, &snapshot.Case, fixed("rulings", asJSON(&snapshot.Decided)))
	for i := 0; err == nil && i < len(snapshot.Recordings); i++ {
		err = recordings.insert(ctx, q, &snapshot.Recordings[i], append(owned(&snapshot.Owner), fixed("case_id", &snapshot.ID))...)
	}
	return snapshot.ID, err
}

// Case returns one of an owner's cases.
func (q Queries) Case(ctx context.Context, owner domain.Owner, id domain.CaseID) (*domain.Case, error) {
	return savedCases.get(ctx, q, "WHERE owner_id = $1 AND id = $2 AND "+keptCase, owner.PersonID, id)
}

// Cases lists an owner's cases, newest first.
func (q Queries) Cases(ctx context.Context, owner domain.Owner, request domain.PageRequest) (domain.Page[domain.Case], error) {
	f := ownedBy(owner)
	f.conditions = append(f.conditions, keptCase)
	return pageByTime(ctx, q, savedCases, f, newestFirst, request, func(c domain.Case) (time.Time, domain.CaseID) { return c.CreatedAt, c.ID })
}

// LockCases returns an owner's cases, oldest first, and keeps them from being deleted until the transaction ends.
func (tx *Tx) LockCases(ctx context.Context, owner domain.Owner) ([]domain.Case, error) {
	return savedCases.list(ctx, tx.Queries, "WHERE owner_id = $1 AND "+keptCase+" ORDER BY created_at, id"+tx.dialect.forUpdate, owner.PersonID)
}

// DeleteCase removes a case's content, unless a trial is using it.
func (tx *Tx) DeleteCase(ctx context.Context, id domain.CaseID) error {
	if err := tx.emptyCases(ctx, "id = $1", string(id)); err != nil {
		return err
	}
	open, err := runs.list(ctx, tx.Queries, "WHERE case_id = $1 AND case_id <> '' AND ended_at IS NULL LIMIT 1", id)
	if len(open) > 0 {
		return domain.Errorf(domain.CodeWrongState, "evaluation %s is using the case; wait for it, or cancel it", open[0].Contract.Trial.EvaluationID)
	}
	return err
}

func (tx *Tx) emptyCases(ctx context.Context, condition, id string) error {
	if _, err := tx.exec(ctx, "UPDATE cases SET name = '', rulings = NULL, deleted_at = "+tx.dialect.now+" WHERE "+keptCase+" AND "+condition, id); err != nil {
		return err
	}
	_, err := tx.exec(ctx, "DELETE FROM recordings WHERE case_id IN (SELECT id FROM cases WHERE "+condition+")", id)
	return err
}
