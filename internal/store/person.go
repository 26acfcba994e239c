package store

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// People change only under their tenant's lock.
var people = table[domain.Person]{name: "people", noun: "person", key: 1, columns: func(p *domain.Person) []column {
	return []column{fixed("id", &p.ID), fixed("tenant_id", &p.TenantID), fixed("name", &p.Name), fixed("created_at", asTime(&p.CreatedAt)),
		mutable("email", &p.Email), mutable("role", &p.Role), mutable("may_send", &p.MaySend), mutable("time_zone", &p.TimeZone), mutable("removed_at", asTime(&p.RemovedAt)),
		mutable("display_name", &p.DisplayName), mutable("signature", &p.Signature), mutable("aliases", asJSON(&p.Aliases)), fixed("suspended_at", asTime(&p.SuspendedAt))}
}}

// ownerGone is the opposite of Person.HasOwnWork, in SQL.
const ownerGone = "(removed_at IS NOT NULL OR role NOT IN ('admin', 'owner'))"

// Person returns a member of a tenant, by id or by name.
func (q Queries) Person(ctx context.Context, tenant domain.TenantID, id domain.PersonID) (*domain.Person, error) {
	var args arguments
	clauses := personNamed(tenant, id, &args)
	return people.get(ctx, q, clauses, args...)
}

func personNamed(tenant domain.TenantID, idOrName domain.PersonID, args *arguments) string {
	isID := "id = " + args.add(idOrName)
	return "WHERE tenant_id = " + args.add(tenant) + " AND (" + isID + " OR name = " + args.add(domain.NormalName(idOrName)) + ") ORDER BY " + isID + " DESC LIMIT 1"
}

// People lists a tenant's people, oldest first.
func (q Queries) People(ctx context.Context, tenant domain.TenantID, request domain.PageRequest) (domain.Page[domain.Person], error) {
	return pageByTime(ctx, q, people, inTenant(tenant), oldestFirst, request, func(p domain.Person) (time.Time, domain.PersonID) { return p.CreatedAt, p.ID })
}

// ZoneOf returns an owner's time zone. With an error it returns UTC.
func (q Queries) ZoneOf(ctx context.Context, owner domain.Owner) (*time.Location, error) {
	person, err := q.Person(ctx, owner.TenantID, owner.PersonID)
	if err != nil {
		return time.UTC, err
	}
	return person.Zone(), nil
}

// Members returns a tenant's people who have not been removed.
func (q Queries) Members(ctx context.Context, tenant domain.TenantID) ([]domain.Person, error) {
	return people.list(ctx, q, "WHERE tenant_id = $1 AND removed_at IS NULL", tenant)
}

// AddPerson gives a person their id and saves them.
func (tx *Tx) AddPerson(ctx context.Context, by domain.Actor, person domain.Person) (id domain.PersonID, err error) {
	if err := tx.lockTenant(ctx, person.TenantID); err != nil {
		return "", err
	}
	person.ID = domain.NewID[domain.PersonID]("per", Random)
	if person.CreatedAt, err = tx.Now(ctx); err != nil {
		return "", err
	}
	if err := tx.requireDistinct(ctx, person); err != nil {
		return "", err
	}
	tx.Audit(person.TenantID, domain.Change{Type: changePersonAdded, Actor: by, Subject: string(person.ID), OwnerID: person.ID, Detail: person.Summary()})
	return person.ID, people.insert(ctx, tx.Queries, &person)
}

// requireDistinct keeps one human from counting as two approvers.
func (tx *Tx) requireDistinct(ctx context.Context, person domain.Person) error {
	alike, err := people.list(ctx, tx.Queries, "WHERE tenant_id = $1 AND id <> $2 AND (name = $3 OR email <> '' AND email = $4 AND removed_at IS NULL)",
		person.TenantID, person.ID, person.Name, person.Email)
	switch {
	case err != nil || len(alike) == 0:
		return err
	case alike[0].Name == person.Name:
		return domain.Invalidf("name", "%s is, or was, someone else's", person.Name)
	default:
		return domain.Invalidf("email", "%s is %s's", person.Email, alike[0].Name)
	}
}

// ChangePerson applies change to a person. It refuses to leave the tenant without an admin.
// One who no longer has work of their own loses their grants, their routines and their connections with it.
func (tx *Tx) ChangePerson(ctx context.Context, by domain.Actor, tenant domain.TenantID, id domain.PersonID, change func(*domain.Person, time.Time) error) (*domain.Person, error) {
	if err := tx.lockTenant(ctx, tenant); err != nil {
		return nil, err
	}
	person, err := tx.Person(ctx, tenant, id)
	if err != nil {
		return nil, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return nil, err
	}
	before := *person
	if err := change(person, now); err != nil || reflect.DeepEqual(*person, before) {
		return person, err
	}
	if err := tx.requireDistinct(ctx, *person); err != nil {
		return nil, err
	}
	if err := people.overwrite(ctx, tx.Queries, person); err != nil {
		return nil, err
	}
	if !slices.Equal(person.Aliases, before.Aliases) { // Mail to an alias raises no warning, and a grant may tell it anything.
		tx.Audit(tenant, domain.Change{Type: changePersonChanged, Actor: by, Subject: string(person.ID), OwnerID: person.ID,
			Detail: fmt.Sprintf("%s has the aliases %q; before: %q", person.Name, person.Aliases, before.Aliases)})
	}
	if person.Summary() == before.Summary() && !person.Removed() { // A time zone, a name and a signature give no authority.
		return person, nil
	}
	if err := tx.unbind(ctx, by, before, *person); err != nil {
		return nil, err
	}
	if admins, err := people.list(ctx, tx.Queries, "WHERE tenant_id = $1 AND role = 'admin' AND removed_at IS NULL LIMIT 1", tenant); err != nil {
		return nil, err
	} else if len(admins) == 0 {
		return nil, domain.Errorf(domain.CodeWrongState, "%s is the only admin; make someone else one first", person.Name)
	}
	entry := domain.Change{Type: changePersonChanged, Actor: by, Subject: string(person.ID), OwnerID: person.ID, Detail: person.Summary() + "; before: " + before.Summary()}
	if person.Removed() {
		entry.Type, entry.Detail = changePersonRemoved, before.Summary()
	}
	tx.Audit(tenant, entry)
	tx.topics = append(tx.topics, topic(tenant)) // What waits for whom depends on their roles.
	if person.HasOwnWork() {
		return person, nil
	}
	if err := tx.voidGrantsOf(ctx, by, person.Owner()); err != nil {
		return nil, err
	}
	if _, err := tx.changeRoutines(ctx, by, StopRoutine(domain.RoutineEnded, domain.RoutineOwnerRemoved), "owner_id = $1 AND "+openRoutine, person.ID); err != nil {
		return nil, err
	}
	// The consent is forgotten and not revoked, which would also end that of anyone who shares the account.
	return person, tx.disconnectAll(ctx, by, person.Owner())
}

// RunsTouchedBy returns the open runs that a change to a person can affect: their own,
// and those with an unclaimed proposal that others must approve. Parents come before their children.
func (q Queries) RunsTouchedBy(ctx context.Context, person domain.Person) ([]domain.RunID, error) {
	return runIDs.list(ctx, q, `WHERE NOT closed AND ended_at IS NULL AND tenant_id = $1 AND (owner_id = $2 OR id IN
		(SELECT run_id FROM proposals WHERE tenant_id = $1 AND `+unclaimed+` AND awaits <> '')) ORDER BY created_at, id`, person.TenantID, person.ID)
}

// recheckApprovers covers a claim, or a crash, that comes between a removal and its consequences.
func (r *RunTx) recheckApprovers(ctx context.Context, proposal *domain.Proposal) error {
	for _, approval := range proposal.Approvals {
		person, err := r.Tx.Person(ctx, r.Run.Owner.TenantID, approval.By.PersonID)
		if err != nil {
			return err
		}
		r.VoidApprovalsBy(domain.Actor{Kind: domain.ActorSystem}, *person)
	}
	return nil
}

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
	if person.Suspended() {
		return nil, domain.Errorf(domain.CodeForbidden, "the server's records were restored from a backup; ask whoever runs it to readmit %s", person.Name)
	}
	first, err := tx.exec(ctx, "INSERT INTO identities (tenant_id, owner_id, issuer, subject) VALUES ($1, $2, $3, $4) ON CONFLICT (owner_id, issuer) DO NOTHING",
		tenant, person.ID, identity.Issuer, identity.Subject)
	if first {
		by := domain.Actor{Kind: domain.ActorKind(person.Role), PersonID: person.ID, Name: person.Name, Issuer: identity.Issuer}
		tx.Audit(tenant, domain.Change{Type: changePersonChanged, Actor: by, Subject: string(person.ID), OwnerID: person.ID,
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
