package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign/countersign/domain"
)

// auditPlace is a place in the audit's order. A change has no run, so it comes before the decisions of the same instant.
type auditPlace struct {
	micros int64
	run    domain.RunID
	seq    int64
}

// auditStart gives one lower bound, the later of cursor and period, so that an index is entered at the right place.
func auditStart(cursor string, period domain.Period) (auditPlace, error) {
	start := auditPlace{micros: period.From.UnixMicro()}
	if cursor == "" {
		return start, nil
	}
	at, rest, _ := strings.Cut(cursor, ".")
	run, number, _ := strings.Cut(rest, ".")
	micros, atErr := strconv.ParseInt(at, 10, 64)
	seq, seqErr := strconv.ParseInt(number, 10, 64)
	if atErr != nil || seqErr != nil {
		return start, domain.BadCursor()
	}
	if micros < start.micros {
		return start, nil
	}
	return auditPlace{micros, domain.RunID(run), seq}, nil
}

// auditFilter is AuditQuery.Matches in SQL, for the table of one group.
func auditFilter(caller domain.Caller, query domain.AuditQuery, group domain.AuditKind, after auditPlace) *filter {
	f := reachOf(caller)
	equal(f, "tool", query.Tool)
	equal(f, "actor_id", query.ApproverID)
	if query.Kind != group {
		equal(f, "kind", query.Kind)
	}
	if !query.Before.IsZero() {
		f.conditions = append(f.conditions, "at < "+f.args.add(query.Before.UnixMicro()))
	}
	switch at := f.args.add(after.micros); {
	case group == domain.AuditDecision:
		f.conditions = append(f.conditions, fmt.Sprintf("(at, run_id, seq) > (%s, %s, %s)", at, f.args.add(after.run), f.args.add(after.seq)))
	case after.run == "":
		f.conditions = append(f.conditions, fmt.Sprintf("(at, seq) > (%s, %s)", at, f.args.add(after.seq)))
	default:
		f.conditions = append(f.conditions, "at > "+at)
	}
	return f
}

const changeOrder, decisionOrder = "at, seq", "at, run_id, seq"

// first writes the limit out, or Postgres would plan a prepared statement for a tenth of the table.
func (f *filter) first(limit int, orderBy string) string {
	return f.where() + " ORDER BY " + orderBy + " LIMIT " + strconv.Itoa(limit)
}

// AuditRows lists the decisions and changes that the caller may see, oldest first.
func (q Queries) AuditRows(ctx context.Context, caller domain.Caller, query domain.AuditQuery, request domain.PageRequest) (page domain.Page[domain.AuditRow], err error) {
	after, err := auditStart(request.Cursor, query.Period)
	if err != nil {
		return page, err
	}
	limit := cmp.Or(request.Limit, defaultPageSize)
	rows := []domain.AuditRow{}
	if f := auditFilter(caller, query, domain.AuditChange, after); query.Reaches(domain.AuditChange) {
		entries, err := trail.list(ctx, q, f.first(limit+1, changeOrder), f.args...)
		if err != nil {
			return page, err
		}
		for _, entry := range entries {
			rows = append(rows, entry.Row())
		}
	}
	if f := auditFilter(caller, query, domain.AuditDecision, after); query.Reaches(domain.AuditDecision) {
		decided, err := describedDecisions.list(ctx, q, f.first(limit+1, decisionOrder), f.args...)
		if err != nil {
			return page, err
		}
		rows = append(rows, decided...)
	}
	slices.SortStableFunc(rows, func(a, b domain.AuditRow) int { return a.At.Compare(b.At) })
	if page.Items = rows; len(rows) > limit {
		last := rows[limit-1]
		page.Items, page.NextCursor = rows[:limit], fmt.Sprintf("%d.%s.%d", last.At.UnixMicro(), last.RunID, last.Seq)
	}
	return page, nil
}
