package store

import (
	"context"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// Restored counts, over all tenants, what a restore put on hold.
type Restored struct {
	// Sought proposals will be looked for at their targets. Unsearchable ones are of tools that cannot be searched.
	Runs, Sought, Unsearchable, Grants, Tokens int
}

// Restore makes records safe that have been put back to an earlier time, and lifts the bar on them.
// The source is for the audit trail. No server may be running. Repeating it only puts on hold again what has been let go since.
func (tx *Tx) Restore(ctx context.Context, source string) (held Restored, err error) {
	open, err := runIDs.list(ctx, tx.Queries, "WHERE NOT closed OR id IN (SELECT run_id FROM proposals WHERE "+openProposal+") ORDER BY created_at, id")
	if err != nil {
		return held, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return held, err
	}
	for _, id := range open {
		run, err := tx.LockRun(ctx, id)
		if err != nil {
			return held, err
		}
		run.Restore()
		run.NeedsWake()
		held.count(run.RunState)
	}
	if held.Grants, err = tx.suspendGrants(ctx, now); err != nil {
		return held, err
	}
	if held.Tokens, err = tx.suspendTokens(ctx, now); err != nil {
		return held, err
	}
	if err := tx.auditAll(ctx, domain.Change{Type: domain.ChangeRestored, Actor: domain.Operator, Detail: source}); err != nil {
		return held, err
	}
	if _, err := tx.exec(ctx, "INSERT INTO restores (at) VALUES ($1) ON CONFLICT DO NOTHING", now.UnixMicro()); err != nil {
		return held, err
	}
	return held, tx.Unbar(ctx)
}

// auditAll records in each tenant something that happened to the whole installation.
func (tx *Tx) auditAll(ctx context.Context, change domain.Change) error {
	all, err := tx.AllTenants(ctx)
	for _, tenant := range all {
		tx.Audit(tenant.ID, change)
	}
	return err
}

func (r *Restored) count(run *runstate.RunState) {
	if run.Run.Reason == domain.PauseRestored {
		r.Runs++
	}
	for _, proposal := range run.Proposals {
		if proposal.Searchable() {
			r.Sought++
		} else {
			r.Unsearchable++
		}
	}
}

// RestoreGap says what the latest restore means for the run. A child and a follow-up go on with the work of an earlier run.
func (r *RunTx) RestoreGap(ctx context.Context) (gap runstate.RestoreGap, err error) {
	q := r.Tx.Queries
	if err := q.db.QueryRowContext(ctx, "SELECT max(at) FROM restores").Scan(asTime(&gap.RestoredAt)); err != nil || gap.RestoredAt.IsZero() {
		return gap, err
	}
	for id := r.Run.RootID; id != ""; {
		run, err := q.Run(ctx, id)
		if err != nil {
			return gap, err
		}
		if gap.Spanned = run.Progress.Epoch != 0; gap.Spanned {
			break
		}
		id = run.Contract.Follows
	}
	return gap, nil
}
