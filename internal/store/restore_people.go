package store

import (
	"context"

	"github.com/countersign/countersign/domain"
)

// SuspendPeople keeps everyone out after a restore, which cannot know who has been removed or which token has been revoked since the
// backup. It spares the token with this secret, and returns how many people must be readmitted. The first person needs that only for
// the identity provider, since a server writes a new owner.token if the data folder's does not work.
func (tx *Tx) SuspendPeople(ctx context.Context, keep string) (int, error) {
	if err := tx.revoke(ctx, domain.Operator, "WHERE role = 'personal' AND secret_hash <> $1 AND revoked_at IS NULL", domain.DigestOf([]byte(keep))); err != nil {
		return 0, err
	}
	const others = "WHERE removed_at IS NULL AND (email <> '' OR name <> $1 OR tenant_id NOT IN (SELECT id FROM tenants WHERE name = $2))"
	suspended, err := people.list(ctx, tx.Queries, others, firstPerson, domain.FirstTenant)
	if err != nil {
		return 0, err
	}
	_, err = tx.exec(ctx, "UPDATE people SET suspended_at = "+tx.dialect.now+" "+others, firstPerson, domain.FirstTenant)
	return len(suspended), err
}

// Readmit lets a suspended person in again, at the operator's word. They get a token unless only the identity provider has ever let them in.
func (tx *Tx) Readmit(ctx context.Context, tenantName domain.TenantName, name domain.PersonID) (back domain.NewPerson, err error) {
	tenant, err := tenants.get(ctx, tx.Queries, "WHERE name = $1", domain.NormalName(tenantName))
	if err != nil {
		return back, err
	}
	if err := tx.lockTenant(ctx, tenant.ID); err != nil {
		return back, err
	}
	person, err := tx.Person(ctx, tenant.ID, name)
	if err != nil {
		return back, err
	}
	if !person.Suspended() {
		return back, domain.Errorf(domain.CodeWrongState, "%s is not suspended by a restore", person.Name)
	}
	if err := tx.LiftSuspension(ctx, domain.Operator, *person); err != nil {
		return back, err
	}
	back.Person = *person
	former, err := tokens.list(ctx, tx.Queries, "WHERE owner_id = $1 AND role = 'personal' AND kind = 'api' AND issuer = '' LIMIT 1", person.ID)
	if err != nil || len(former) == 0 && person.Email != "" {
		return back, err
	}
	issued, err := tx.IssueToken(ctx, domain.Operator, domain.Token{Owner: person.Owner(), Name: "after a restore", Role: domain.TokenPersonal})
	back.Token = issued.Secret
	return back, err
}

// LiftSuspension does nothing to a person who is not suspended.
func (tx *Tx) LiftSuspension(ctx context.Context, by domain.Actor, person domain.Person) error {
	if !person.Suspended() {
		return nil
	}
	if err := tx.lockTenant(ctx, person.TenantID); err != nil {
		return err
	}
	tx.Audit(person.TenantID, domain.Change{Type: changePersonChanged, Actor: by, Subject: string(person.ID), OwnerID: person.ID,
		Detail: "readmitted after a restore: " + person.Summary()})
	_, err := tx.exec(ctx, "UPDATE people SET suspended_at = NULL WHERE id = $1", person.ID)
	return err
}
