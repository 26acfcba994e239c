package store

import (
	"context"
	"strings"

	"github.com/countersign/countersign/domain"
)

// AuditPlan returns how the database would find a page of decisions.
func (q Queries) AuditPlan(ctx context.Context, caller domain.Caller, query domain.AuditQuery, cursor string) (string, error) {
	after, err := auditStart(cursor, query.Period)
	if err != nil {
		return "", err
	}
	f := auditFilter(caller, query, domain.AuditDecision, after)
	var line string
	explain, into := "EXPLAIN", []any{&line}
	if q.dialect.lower == sqlite.lower {
		explain, into = "EXPLAIN QUERY PLAN", []any{new(int), new(int), new(int), &line}
	}
	rows, err := q.db.QueryContext(ctx, explain+" SELECT "+names(describedDecisions.columns(new(domain.AuditRow)))+" FROM decisions "+f.first(defaultPageSize, decisionOrder), f.args...)
	if err != nil {
		return "", err
	}
	defer func() { _ = rows.Close() }()
	var plan strings.Builder
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return "", err
		}
		plan.WriteString(line + "\n")
	}
	return plan.String(), rows.Err()
}

// StoredMemoryWords returns all that the table and its index hold of entries' text, whether or not a query can see it.
func (s *Store) StoredMemoryWords(ctx context.Context) (words string, err error) {
	query := "SELECT string_agg(text || words::text, ' ') FROM memories"
	if !s.dialect.notifies {
		query = `SELECT group_concat(part, ' ') FROM (SELECT text || terms AS part FROM memories UNION ALL SELECT c1 FROM memory_index_content
			UNION ALL SELECT block FROM memory_index_data)`
	}
	err = s.db.QueryRowContext(ctx, query).Scan(&words)
	return words, err
}
