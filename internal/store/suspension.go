package store

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

func (tx *Tx) suspendGrants(ctx context.Context, now time.Time) (int, error) {
	active, err := grants.list(ctx, tx.Queries, "WHERE "+grantStatus("$1")+" = 'active' ORDER BY id", now.UnixMicro())
	for i := 0; err == nil && i < len(active); i++ {
		tx.Audit(active[i].Owner.TenantID, active[i].Audited(domain.Operator, domain.ChangeGrantSuspended))
		_, err = tx.exec(ctx, "UPDATE grants SET status = 'suspended' WHERE id = $1", active[i].ID)
	}
	return len(active), err
}

// ReinstateGrant lets a suspended grant cover later calls.
func (tx *Tx) ReinstateGrant(ctx context.Context, caller domain.Caller, id domain.GrantID) error {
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
	tx.Audit(caller.Owner.TenantID, grant.Audited(caller.Actor(), domain.ChangeGrantReinstated))
	_, err = tx.exec(ctx, "UPDATE grants SET status = $1 WHERE id = $2", grant.Status, id)
	return err
}

// suspendTokens also ends every sign-in, since a browser may have signed out after the backup.
func (tx *Tx) suspendTokens(ctx context.Context, now time.Time) (int, error) {
	const agents = "WHERE role = 'agent' AND revoked_at IS NULL AND suspended_at IS NULL"
	active, err := tokens.list(ctx, tx.Queries, agents+" ORDER BY id")
	if err != nil {
		return 0, err
	}
	for _, token := range active {
		tx.Audit(token.Owner.TenantID, token.Audited(domain.Operator, domain.ChangeTokenSuspended))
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
	tx.Audit(caller.Owner.TenantID, token.Audited(caller.ActorInRole(), domain.ChangeTokenReinstated))
	_, err = tx.exec(ctx, "UPDATE tokens SET suspended_at = NULL WHERE id = $1", id)
	return err
}
