package store

import (
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
)

// matchesIdentity finds, in each tenant, the person who is bound to an identity, or else the unbound one who has its address.
const matchesIdentity = `removed_at IS NULL AND (id IN (SELECT owner_id FROM identities WHERE issuer = $1 AND subject = $2)
	OR email <> '' AND email = $3 AND NOT EXISTS (SELECT 1 FROM identities WHERE issuer = $1
		AND (owner_id = people.id OR subject = $2 AND identities.tenant_id = people.tenant_id)))`

// TenantsOf returns the tenants to which an identity can sign in.
func (q Queries) TenantsOf(ctx context.Context, identity domain.Identity) ([]domain.Tenant, error) {
	return tenants.list(ctx, q, "WHERE id IN (SELECT tenant_id FROM people WHERE "+matchesIdentity+") ORDER BY name", identity.Issuer, identity.Subject, identity.Email)
}

// Identify returns the person that an identity is in a tenant, and binds the two if this is their first meeting.
func (tx *Tx) Identify(ctx context.Context, tenant domain.TenantID, identity domain.Identity) (*domain.Person, error) {
	if err := tx.lockTenant(ctx, tenant); err != nil {
		return nil, err
	}
	person, err := people.get(ctx, tx.Queries, "WHERE tenant_id = $4 AND "+matchesIdentity, identity.Issuer, identity.Subject, identity.Email, tenant)
	if err != nil {
		return nil, err
	}
	first, err := tx.exec(ctx, "INSERT INTO identities (tenant_id, owner_id, issuer, subject) VALUES ($1, $2, $3, $4) ON CONFLICT (owner_id, issuer) DO NOTHING",
		tenant, person.ID, identity.Issuer, identity.Subject)
	if first {
		by := domain.Actor{Kind: domain.ActorKind(person.Role), PersonID: person.ID, Name: person.Name, Issuer: identity.Issuer}
		tx.Audit(tenant, domain.Change{Type: domain.ChangePersonChanged, Actor: by, Subject: string(person.ID), OwnerID: person.ID,
			Detail: fmt.Sprintf("%s first signed in at %s, as subject %q", person.Name, identity.Issuer, identity.Subject)})
	}
	return person, err
}

// unbind frees the identity of a person who is removed or whose address changes, and ends every credential that came from it.
func (tx *Tx) unbind(ctx context.Context, by domain.Actor, before, person domain.Person) error {
	if person.Email == before.Email && !person.Removed() {
		return nil
	}
	if bound, err := tx.exec(ctx, "DELETE FROM identities WHERE owner_id = $1", person.ID); err != nil || !bound {
		return err
	}
	// The freed identity could become another person, and approve again. A removal voids the first approval instead.
	endorsed, err := proposals.list(ctx, tx.Queries, "WHERE tenant_id = $1 AND status = 'pending' AND awaits <> '' AND replace(awaits, $2, '') <> awaits LIMIT 1",
		person.TenantID, approvedLine(person.ID))
	if err != nil {
		return err
	}
	if len(endorsed) > 0 && !person.Removed() {
		return domain.Errorf(domain.CodeWrongState, "%s has approved %s, which still waits for others; have that decided before you change the address", person.Name, endorsed[0].ID)
	}
	return tx.revoke(ctx, by, "WHERE owner_id = $1 AND issuer <> '' AND revoked_at IS NULL", person.ID)
}
