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
