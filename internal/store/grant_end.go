package store

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

// EndGrant applies end to a grant, and returns the runs with a proposal that it had covered and that has not been claimed.
func (tx *Tx) EndGrant(ctx context.Context, owner domain.Owner, id domain.GrantID, end func(*domain.Grant, time.Time) error) (covered []domain.RunID, err error) {
	if err := tx.lockOwner(ctx, owner); err != nil {
		return nil, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	rows := track(grants)
	found, err := rows.load(ctx, tx.Queries, "WHERE owner_id = $1 AND id = $2", owner.PersonID, id)
	if err != nil || len(found) == 0 {
		return nil, cmp.Or(err, domain.NotFound("grant"))
	}
	grant, before := found[0], found[0].Status
	if err := end(grant, now); err != nil {
		return nil, err
	}
	if grant.Status != before && grant.EndedBy != nil {
		tx.Audit(owner.TenantID, grant.Audited(*grant.EndedBy, domain.ChangeType("grant."+grant.Status)))
	}
	if err := rows.save(ctx, tx.Queries, found, nil); err != nil {
		return nil, err
	}
	return runIDs.list(ctx, tx.Queries, "WHERE id IN (SELECT run_id FROM proposals WHERE grant_id = $1 AND grant_id <> '' AND status = 'approved')", id)
}

// voidGrantsOf ends the grants of a person who no longer has work of their own.
func (tx *Tx) voidGrantsOf(ctx context.Context, by domain.Actor, owner domain.Owner) error {
	held, err := grants.list(ctx, tx.Queries, "WHERE owner_id = $1 AND "+standingGrant+" AND expires_at > "+tx.dialect.now, owner.PersonID)
	for i := 0; err == nil && i < len(held); i++ {
		_, err = tx.EndGrant(ctx, owner, held[i].ID, func(grant *domain.Grant, now time.Time) error {
			grant.Void(now)
			grant.EndedBy = &by
			return nil
		})
	}
	return err
}

// expireGrants ends the grants for a run in the change that ends the run. It takes the owner's lock only if there are any.
func (r *RunTx) expireGrants(ctx context.Context) error {
	if !r.Run.EndedAt.Equal(r.Now) {
		return nil
	}
	_, err := r.Tx.exec(ctx, "UPDATE grants SET expires_at = $1 WHERE owner_id = $2 AND "+standingGrant+" AND run_id = $3 AND expires_at > $1"+
		" AND EXISTS (SELECT 1 FROM people WHERE people.id = grants.owner_id"+r.Tx.dialect.forUpdate+")",
		r.Now.UnixMicro(), r.Run.Owner.PersonID, r.Run.ID)
	return err
}
