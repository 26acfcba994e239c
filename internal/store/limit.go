package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

var spending = table[domain.Spending]{name: "spending", columns: func(s *domain.Spending) []column {
	return []column{fixed("at", asTime(&s.At)), fixed("tokens", &s.Tokens), fixed("cost_usd", &s.CostUSD), fixed("in_flight", &s.InFlight)}
}}

// Spending returns an owner's model use in the week up to now, oldest first.
func (q Queries) Spending(ctx context.Context, owner domain.Owner, now time.Time) ([]domain.Spending, error) {
	return spending.list(ctx, q, "WHERE owner_id = $1 AND at > $2 ORDER BY at", owner.PersonID, now.Add(-domain.Week).UnixMicro())
}

// LockSpending is Spending under the owner's lock, so that two runs cannot both reserve the last of a limit.
func (r *RunTx) LockSpending(ctx context.Context) ([]domain.Spending, error) {
	if err := r.Tx.lockOwner(ctx, r.Run.Owner); err != nil {
		return nil, err
	}
	return r.Tx.Spending(ctx, r.Run.Owner, r.Now)
}

// lockOwner is the last lock that a transaction takes.
func (tx *Tx) lockOwner(ctx context.Context, owner domain.Owner) error {
	_, err := tx.db.ExecContext(ctx, "SELECT 1 FROM people WHERE id = $1"+tx.dialect.forUpdate, owner.PersonID)
	return err
}

func (r *RunTx) saveCharges(ctx context.Context) error {
	owner := r.Run.Owner
	for _, charge := range r.Charges {
		if err := r.Tx.write(ctx, statement{about: spending.name, text: `INSERT INTO spending (run_id, step, attempt, route, tenant_id, owner_id, at, tokens, cost_usd, in_flight)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (run_id, step, attempt, route) DO UPDATE SET tokens = excluded.tokens, cost_usd = excluded.cost_usd, in_flight = excluded.in_flight`,
			args: []any{charge.RunID, charge.Step, charge.Fence, charge.Route, owner.TenantID, owner.PersonID, r.Now.UnixMicro(), charge.Tokens, float64(charge.CostUSD), charge.InFlight}}); err != nil {
			return err
		}
	}
	return nil
}
