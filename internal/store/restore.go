package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// Restored counts, over all tenants, what a restore put on hold.
type Restored struct {
	// Sought proposals will be looked for at their targets. Unsearchable ones are of tools that cannot be searched.
	Runs, Sought, Unsearchable, Grants, Tokens, Routines, People int
	// EndedGrants had a limit, and are not among Grants.
	EndedGrants int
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
	if held.Grants, held.EndedGrants, err = tx.restoreGrants(ctx, now); err != nil {
		return held, err
	}
	if held.Routines, err = tx.changeRoutines(ctx, domain.Operator, StopRoutine(domain.RoutineSuspended, domain.PauseRestored), "status = 'active'"); err != nil {
		return held, err
	}
	if held.Tokens, err = tx.suspendTokens(ctx, now); err != nil {
		return held, err
	}
	if _, err := tx.exec(ctx, "DELETE FROM confirmations"); err != nil { // A signed one may have been used since.
		return held, err
	}
	if err := tx.auditAll(ctx, domain.Change{Type: changeRestored, Actor: domain.Operator, Detail: source}); err != nil {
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
	if gap.RestoredAt, err = q.lastRestore(ctx); err != nil || gap.RestoredAt.IsZero() {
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

// lastRestore is zero if there has been none.
func (q Queries) lastRestore(ctx context.Context) (at time.Time, err error) {
	err = q.db.QueryRowContext(ctx, "SELECT max(at) FROM restores").Scan(asTime(&at))
	return at, err
}

// restoreGrants also takes those that are suspended already, since they may have been reinstated and used after the backup.
func (tx *Tx) restoreGrants(ctx context.Context, now time.Time) (suspended, ended int, err error) {
	rows := track(grants)
	inForce, err := rows.load(ctx, tx.Queries, "WHERE "+grantStatus("$1")+" IN ('active', 'suspended') ORDER BY id", now.UnixMicro())
	if err != nil {
		return 0, 0, err
	}
	for _, grant := range inForce {
		before := grant.Status
		grant.Restore(now)
		switch grant.Status {
		case before:
			continue
		case domain.GrantSuspended:
			suspended++
		default:
			ended++
		}
		tx.Audit(grant.Owner.TenantID, grant.Audited(domain.Operator, domain.ChangeType("grant."+grant.Status)))
	}
	return suspended, ended, rows.save(ctx, tx.Queries, inForce, nil)
}

// ReinstateGrant lets a suspended grant cover later calls. The proof is the owner's new signature of it, if they have a passkey.
func (tx *Tx) ReinstateGrant(ctx context.Context, caller domain.Caller, id domain.GrantID, proof *domain.Proof) error {
	if err := tx.lockOwner(ctx, caller.Owner); err != nil {
		return err
	}
	grant, err := tx.Grant(ctx, caller.Owner, id)
	if err != nil || grant.Status == domain.GrantActive {
		return err
	}
	if err := grant.Reinstate(caller.Actor()); err != nil {
		return err
	}
	tx.Audit(caller.Owner.TenantID, grant.Audited(caller.Actor(), changeGrantReinstated))
	_, err = tx.exec(ctx, "UPDATE grants SET status = $1, passkey = $2 WHERE id = $3", grant.Status, asJSON(&proof), id)
	return err
}

// suspendTokens also ends every sign-in, since a browser may have signed out after the backup. It ends each app's token too:
// the backup would take the app's old refresh token, and not the one that the app now has.
func (tx *Tx) suspendTokens(ctx context.Context, now time.Time) (int, error) {
	if err := tx.revoke(ctx, domain.Operator, "WHERE app <> '' AND revoked_at IS NULL"); err != nil {
		return 0, err
	}
	const agents = "WHERE role = 'agent' AND revoked_at IS NULL AND suspended_at IS NULL"
	active, err := tokens.list(ctx, tx.Queries, agents+" ORDER BY id")
	if err != nil {
		return 0, err
	}
	for _, token := range active {
		tx.Audit(token.Owner.TenantID, token.Audited(domain.Operator, changeTokenSuspended))
	}
	if _, err := tx.exec(ctx, "UPDATE tokens SET suspended_at = $1 "+agents, now.UnixMicro()); err != nil {
		return 0, err
	}
	return len(active), tx.revoke(ctx, domain.Operator, "WHERE kind <> 'api' AND revoked_at IS NULL")
}

// ReinstateToken lets a suspended token be used again. Repeating it is harmless.
func (tx *Tx) ReinstateToken(ctx context.Context, caller domain.Caller, id domain.TokenID) error {
	token, err := tokens.get(ctx, tx.Queries, "WHERE owner_id = $1 AND id = $2"+tx.dialect.forUpdate, caller.Owner.PersonID, id)
	switch {
	case err != nil:
		return err
	case !token.RevokedAt.IsZero():
		return domain.Errorf(domain.CodeWrongState, "the token is revoked; only a suspended one can be reinstated")
	case !token.Suspended():
		return nil
	}
	tx.Audit(caller.Owner.TenantID, token.Audited(caller.ActorInRole(), changeTokenReinstated))
	_, err = tx.exec(ctx, "UPDATE tokens SET suspended_at = NULL WHERE id = $1", id)
	return err
}

// BarTable is a table that exists only while the records are restored but not yet safe. No migration makes it and no dump
// holds it, so it outlasts pg_restore.
const BarTable = "countersign_restoring"

// ErrBarred is the error for records that no server may use yet.
var ErrBarred = errors.New("the records come from a backup and have not been made safe: " +
	"run countersign restore FILE --replace again, or countersign restore --in-place if you put them there yourself")

// Bar keeps every process from opening the records until Restore has made them safe.
func (q Queries) Bar(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS "+BarTable+" (unused BIGINT)")
	return err
}

// Unbar undoes Bar.
func (q Queries) Unbar(ctx context.Context) error {
	_, err := q.db.ExecContext(ctx, "DROP TABLE IF EXISTS "+BarTable)
	return err
}

// RequireUnbarred returns ErrBarred while there is a bar.
func (q Queries) RequireUnbarred(ctx context.Context) error {
	id, err := q.tableID(ctx, BarTable)
	if id != 0 {
		return ErrBarred
	}
	return err
}

// tableID is zero if there is no such table.
func (q Queries) tableID(ctx context.Context, name string) (id int64, err error) {
	if err = q.db.QueryRowContext(ctx, q.dialect.tableID, name).Scan(&id); errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return id, err
}
