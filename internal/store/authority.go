package store

import (
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
)

// UpdateAs is Update for a caller's command. A request can be held open for minutes after it was authenticated,
// so this reads the caller again, and nobody can take their authority away until the change has committed.
func (s *Store) UpdateAs(ctx context.Context, caller domain.Caller, change func(*Tx) error) error {
	return s.updateAs(ctx, caller, s.dialect.lockShared, change)
}

// UpdateAuthority is UpdateAs for a change that can end a credential or a role. It waits for the tenant's
// commands that are under way, and those that follow see what it did.
func (s *Store) UpdateAuthority(ctx context.Context, caller domain.Caller, change func(*Tx) error) error {
	return s.updateAs(ctx, caller, s.dialect.lockAlone, change)
}

// updater is Update for the server's own changes, and UpdateAs for a caller's.
type updater func(context.Context, func(*Tx) error) error

func (s *Store) as(caller domain.Caller) updater {
	return func(ctx context.Context, change func(*Tx) error) error { return s.UpdateAs(ctx, caller, change) }
}

func (s *Store) updateAs(ctx context.Context, caller domain.Caller, lock string, change func(*Tx) error) error {
	return s.Update(ctx, func(tx *Tx) error {
		if err := tx.lockAuthority(ctx, lock, caller.Tenant); err != nil {
			return err
		}
		if err := tx.Confirm(ctx, caller); err != nil {
			return err
		}
		return change(tx)
	})
}

// lockAuthority comes before all other locks. It is not a row's, whose sharers could keep a revocation waiting for ever.
func (tx *Tx) lockAuthority(ctx context.Context, lock string, tenant domain.TenantName) error {
	if lock == "" {
		return nil
	}
	if _, err := tx.db.ExecContext(ctx, "SELECT "+lock+"(hashtextextended($1, 0))", "authority in "+string(tenant)); err != nil {
		return fmt.Errorf("lock a tenant's authority: %w", err)
	}
	return nil
}

// Confirm refuses a caller whose credential has ended, or whose role has changed, since they were authenticated.
func (q Queries) Confirm(ctx context.Context, caller domain.Caller) error {
	now, err := q.caller(ctx, "id", string(caller.ID))
	if domain.CodeOf(err) == domain.CodeNotFound || err == nil && now.Person.Role != caller.Person.Role {
		return domain.Errorf(domain.CodeUnauthenticated, "the token has been revoked or has expired, or its person's role has changed")
	}
	return err
}
