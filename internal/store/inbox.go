package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

const (
	connectionWanted = `(status = 'needs_renewal' OR status <> 'connected' AND EXISTS (SELECT 1 FROM steps WHERE needs_connection AND steps.owner_id = connections.owner_id))`
	// A child's pause counts only if it is the child that the owner must resume.
	pauseWanted = `status = 'paused' AND evaluation_id = '' AND (parent_id IS NULL OR reason IN ('owner', 'step_failed'))`
)

// waiting is everything that waits for a person. A question or a pause lasts as long as its run.
func waiting(person domain.Person, args *arguments) string {
	args.add(person.ID)
	return `(
	SELECT 'connection' AS matter, provider AS id, '' AS run_id, CAST(NULL AS BIGINT) AS expires_at, CAST(0 AS BIGINT) AS created_at
		FROM connections WHERE owner_id = $1 AND ` + connectionWanted + `
	UNION ALL SELECT 'unknown', id, run_id, NULL, created_at FROM proposals WHERE owner_id = $1 AND status = 'unknown'
	UNION ALL SELECT 'approval', id, run_id, expires_at, created_at FROM proposals WHERE owner_id = $1 AND status = 'pending' AND awaits = ''
	UNION ALL SELECT 'approval', id, run_id, expires_at, created_at FROM proposals WHERE tenant_id = ` + args.add(person.TenantID) + `
		AND status = 'pending' AND awaits <> '' AND ` + awaiting(person, args) + `
	UNION ALL SELECT 'question', id, run_id, (SELECT deadline FROM runs WHERE runs.id = run_id), created_at
		FROM questions WHERE owner_id = $1 AND status = 'pending'
	UNION ALL SELECT 'pause', id, id, deadline, created_at FROM runs WHERE owner_id = $1 AND ` + pauseWanted + `
) AS waiting`
}

// grouped gives each item of one tree, or of all trees, its place among its like, and its root's turn.
func grouped(person domain.Person, root domain.RunID, args *arguments) string {
	return `(SELECT placed.*, dense_rank() OVER (ORDER BY soonest, oldest, root_id) AS turn FROM (
	SELECT matter, waiting.id, run_id, expires_at, waiting.created_at, COALESCE(root_id, '') AS root_id,
		row_number() OVER (PARTITION BY root_id, matter ORDER BY expires_at, waiting.created_at, waiting.id) AS place,
		count(*) OVER (PARTITION BY root_id, matter) AS alike,
		min(COALESCE(expires_at, 0)) OVER (PARTITION BY root_id) AS soonest,
		min(waiting.created_at) OVER (PARTITION BY root_id) AS oldest
	FROM ` + waiting(person, args) + ` LEFT JOIN runs ON runs.id = run_id WHERE ` + args.add(root) + ` IN ('', root_id)
) AS placed) AS grouped`
}

var inbox = table[domain.InboxItem]{columns: func(i *domain.InboxItem) []column {
	return []column{fixed("matter", &i.Matter), fixed("id", &i.ID), fixed("run_id", &i.RunID), fixed("root_id", &i.RootID),
		fixed("alike", &i.Alike), fixed("expires_at", asTime(&i.ExpiresAt))}
}}

// Inbox returns part of what waits for a person, root by root and soonest expiry first, without the records themselves.
func (q Queries) Inbox(ctx context.Context, person domain.Person, wanted domain.InboxQuery) ([]domain.InboxItem, error) {
	var args arguments
	from := inbox
	from.name = grouped(person, wanted.Root, &args)
	clauses := "WHERE turn > " + args.add(wanted.Skip) + " AND turn <= " + args.add(wanted.Skip+wanted.Roots) + " AND place <= " + args.add(wanted.Each)
	return from.list(ctx, q, clauses+" ORDER BY turn, expires_at NULLS FIRST, created_at, id", args...)
}

// InboxCount counts what waits for a person.
func (q Queries) InboxCount(ctx context.Context, person domain.Person) (count int, err error) {
	var args arguments
	from := waiting(person, &args)
	err = q.db.QueryRowContext(ctx, "SELECT count(*) FROM "+from, args...).Scan(&count)
	return count, err
}
