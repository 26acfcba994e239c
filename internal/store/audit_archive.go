package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// AuditSize counts the rows of an answer.
func (q Queries) AuditSize(ctx context.Context, caller domain.Caller, query domain.AuditQuery) (size int, err error) {
	for group, name := range map[domain.AuditKind]string{domain.AuditChange: changes.name, domain.AuditDecision: decisions.name} {
		var count int
		f := auditFilter(caller, query, group, auditPlace{micros: query.From.UnixMicro()})
		if err := q.db.QueryRowContext(ctx, "SELECT count(*) FROM "+name+" "+f.where(), f.args...).Scan(&count); err != nil {
			return 0, err
		}
		size += count
	}
	return size, nil
}

// AuditedRun is a run with a decision in an answer.
type AuditedRun struct {
	ID      domain.RunID
	OwnerID domain.PersonID
	Owner   string
}

var auditedRuns = table[AuditedRun]{name: "runs", columns: func(r *AuditedRun) []column {
	return []column{fixed("id", &r.ID), fixed("owner_id", &r.OwnerID), fixed(ownerName, &r.Owner)}
}}

// AuditedRuns returns the runs of an answer.
func (q Queries) AuditedRuns(ctx context.Context, caller domain.Caller, query domain.AuditQuery) ([]AuditedRun, error) {
	f := auditFilter(caller, query, domain.AuditDecision, auditPlace{micros: query.From.UnixMicro()})
	return auditedRuns.list(ctx, q, "WHERE id IN (SELECT run_id FROM decisions "+f.where()+") ORDER BY id", f.args...)
}
