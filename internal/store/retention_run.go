package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// runErasures remove what needs no more than SQL from the run $1. A reply's trait stays, so that the mail is not answered twice.
var runErasures = []string{
	"UPDATE events SET content = NULL, result_of = NULL, salt = '' WHERE run_id = $1 AND salt <> ''",
	"DELETE FROM proposal_traits WHERE proposal_id IN (SELECT id FROM proposals WHERE run_id = $1 AND (kind <> 'reply' OR status <> 'executed'))",
	"DELETE FROM messages WHERE run_id = $1",
	"DELETE FROM functions WHERE run_id = $1",
	"DELETE FROM streams WHERE run_id = $1",
	`UPDATE idempotency_keys SET request_hash = '' WHERE created IN (SELECT id FROM runs WHERE id = $1
		UNION ALL SELECT id FROM calls WHERE run_id = $1 UNION ALL SELECT id FROM proposals WHERE run_id = $1)`,
}

// tree erases a root and its descendants, and then deals with the runs that repeat them. Its Work Item must be locked.
func (e *eraser) tree(ctx context.Context, root domain.Run, with domain.RunID) error {
	if slices.Contains(e.reached, root.ID) {
		return nil
	}
	if err := e.lockTree(ctx, root.ID); err != nil {
		return err
	}
	children, err := runIDs.list(ctx, e.Queries, "WHERE root_id = $1 AND id <> $1 ORDER BY created_at, id", root.ID)
	if err != nil {
		return err
	}
	if err := e.run(ctx, root.ID, with); err != nil {
		return err
	}
	for _, child := range children {
		if err := e.run(ctx, child, cmp.Or(with, root.ID)); err != nil {
			return err
		}
	}
	e.upTo[root.WorkItemID] = max(e.upTo[root.WorkItemID], root.Revision)
	if err := e.cases(ctx, root.ID, cmp.Or(with, root.ID)); err != nil {
		return err
	}
	if e.asker == nil {
		return e.dropCarried(ctx, root, root.ID)
	}
	return e.copies(ctx, root, cmp.Or(with, root.ID))
}

func (e *eraser) run(ctx context.Context, id, with domain.RunID) error {
	e.reached = append(e.reached, id)
	run, err := e.LockRun(ctx, id)
	if err != nil || run.Run.Erased() {
		return err
	}
	if err := run.Erase(e.asker, with); err != nil {
		return err
	}
	e.done.Runs, e.news = append(e.done.Runs, id), append(e.news, erasedTopic+topic(id))
	for _, statement := range runErasures {
		if _, err := e.exec(ctx, statement, id); err != nil {
			return err
		}
	}
	q := e.Queries
	given, err := grants.list(ctx, q, "WHERE owner_id = $1 AND created_at >= $2", e.owner.PersonID, run.Run.CreatedAt.UnixMicro())
	if err != nil {
		return err
	}
	return cmp.Or(runs.overwrite(ctx, q, run.Run),
		strip(ctx, q, steps, id, domain.Step.Redacted), strip(ctx, q, calls, id, domain.Call.Redacted), strip(ctx, q, questions, id, domain.Question.Redacted),
		strip(ctx, q, proposals, id, func(proposal domain.Proposal) domain.Proposal {
			for _, grant := range given {
				e.quoting[grant.ID] = e.quoting[grant.ID] || policy.GrantQuotes(grant, proposal)
			}
			return proposal.Redacted()
		}))
}

// stripPage bounds the rows that are in memory at once.
const stripPage = 200

// strip overwrites each of a run's rows with what remains of it.
func strip[T any](ctx context.Context, q Queries, t table[T], run domain.RunID, remains func(T) T) error {
	key := t.columns(new(T))[t.key-1].name
	for clauses, args := "", []any{run, stripPage}; ; clauses = " AND " + key + " > $3" {
		rows, err := t.list(ctx, q, "WHERE run_id = $1"+clauses+" ORDER BY "+key+" LIMIT $2", args...)
		for i := 0; err == nil && i < len(rows); i++ {
			err = t.overwrite(ctx, q, new(remains(rows[i])))
		}
		if err != nil || len(rows) < stripPage {
			return err
		}
		last, err := t.columns(&rows[len(rows)-1])[t.key-1].value()
		if err != nil {
			return err
		}
		args = append(args[:2], last)
	}
}
