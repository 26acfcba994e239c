package control

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
	"github.com/countersign/countersign/workflows"
)

// People lists the people of the caller's tenant.
func (c *Control) People(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Person], error) {
	if err := caller.RequirePerson("list people"); err != nil {
		return domain.Page[domain.Person]{}, err
	}
	return c.Store.People(ctx, caller.Owner.TenantID, page)
}

// Person returns one of them, by id or by name.
func (c *Control) Person(ctx context.Context, caller domain.Caller, id domain.PersonID) (*domain.Person, error) {
	if err := caller.RequirePerson("look a person up"); err != nil {
		return nil, err
	}
	return c.Store.Person(ctx, caller.Owner.TenantID, id)
}

// AddPerson adds a person to the caller's tenant.
func (c *Control) AddPerson(ctx context.Context, caller domain.Caller, key Key, request domain.PersonRequest) (added domain.NewPerson, err error) {
	if err := caller.RequireAdmin("add people"); err != nil {
		return added, err
	}
	if err := c.confirmNewPerson(ctx, caller, "Add a person", request); err != nil {
		return added, err
	}
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		id, err := createOnce(ctx, tx, caller, key, "person", request, func() (domain.PersonID, error) {
			added, err = addPerson(ctx, tx, caller, caller.Owner.TenantID, request)
			return added.ID, err
		})
		if err != nil {
			return err
		}
		return reread(ctx, tx, caller.Owner.TenantID, id, &added)
	})
	if err != nil {
		return added, err
	}
	// They may be the approver that a proposal lacks.
	return added, c.updateRunsFor(context.WithoutCancel(ctx), caller.ActorInRole(), added.Person)
}

// addPerson issues no token to one who signs in through the identity provider, so that no admin ever holds their credential.
func addPerson(ctx context.Context, tx *store.Tx, caller domain.Caller, tenant domain.TenantID, request domain.PersonRequest) (added domain.NewPerson, err error) {
	if added.Person, err = request.Person(tenant); err != nil {
		return added, err
	}
	if added.ID, err = tx.AddPerson(ctx, caller.ActorInRole(), added.Person); err != nil || added.Email != "" {
		return added, err
	}
	issued, err := tx.IssueToken(ctx, caller.ActorInRole(), tokenFrom(caller, added.Person))
	added.Token = issued.Secret
	return added, err
}

func tokenFrom(admin domain.Caller, to domain.Person) domain.Token {
	return domain.Token{Owner: to.Owner(), Name: "from " + admin.Person.Name, Role: domain.TokenPersonal}
}

func reread(ctx context.Context, tx *store.Tx, tenant domain.TenantID, id domain.PersonID, into *domain.NewPerson) error {
	stored, err := tx.Person(ctx, tenant, id)
	if err == nil {
		into.Person = *stored
	}
	return err
}

// ChangePerson changes a person's role, address, right to send, time zone or what goes on their mail. Once it has returned, nothing is claimed
// under a right that they have lost. Anyone may set the last two for themselves.
func (c *Control) ChangePerson(ctx context.Context, caller domain.Caller, id domain.PersonID, change domain.PersonChange) (*domain.Person, error) {
	apply := func(person *domain.Person, _ time.Time) error { return person.Change(change) }
	self := id == caller.Person.ID || domain.NormalName(string(id)) == caller.Person.Name
	if !self || !change.Personal() || caller.RequirePerson("change people") != nil {
		return c.changePerson(ctx, caller, id, apply)
	}
	if err := c.confirmPersonChange(ctx, caller, caller.Person, apply); err != nil {
		return nil, err
	}
	var person *domain.Person
	err := c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) (err error) {
		person, err = tx.ChangePerson(ctx, caller.ActorInRole(), caller.Owner.TenantID, caller.Person.ID, apply)
		return err
	})
	return person, err
}

// RemovePerson ends a person's credentials, grants and connections, and cancels their open runs. Their records stay. Asking again is harmless.
func (c *Control) RemovePerson(ctx context.Context, caller domain.Caller, id domain.PersonID) (*domain.Person, error) {
	return c.changePerson(ctx, caller, id, func(person *domain.Person, now time.Time) error {
		if !person.Removed() {
			person.RemovedAt = now
		}
		return nil
	})
}

func (c *Control) changePerson(ctx context.Context, caller domain.Caller, id domain.PersonID, change func(*domain.Person, time.Time) error) (person *domain.Person, err error) {
	if err := caller.RequireAdmin("change people"); err != nil {
		return nil, err
	}
	if person, err = c.Store.Person(ctx, caller.Owner.TenantID, id); err != nil {
		return nil, err
	}
	if err := c.confirmPersonChange(ctx, caller, *person, change); err != nil {
		return nil, err
	}
	if err := c.Store.UpdateAuthority(ctx, caller, func(tx *store.Tx) error {
		person, err = tx.ChangePerson(ctx, caller.ActorInRole(), caller.Owner.TenantID, id, change)
		return err
	}); err != nil {
		return nil, err
	}
	// The change is committed, so its consequences must follow even if the caller disconnects.
	return person, c.updateRunsFor(context.WithoutCancel(ctx), caller.ActorInRole(), *person)
}

// updateRunsFor updates each run that a change to a person affects, and voids the approvals that they may no longer give.
func (c *Control) updateRunsFor(ctx context.Context, by domain.Actor, person domain.Person) error {
	touched, err := c.Store.RunsTouchedBy(ctx, person)
	if err != nil {
		return err
	}
	return c.updateRuns(ctx, touched, workflows.SignalPerson, func(tx *store.RunTx) error {
		tx.ReadAll()
		tx.VoidApprovalsBy(by, person)
		return nil
	})
}

// ReplaceToken gives a person who has lost theirs a new personal token, and ends their others, so that they cannot fail to notice.
// It also readmits them after a restore.
func (c *Control) ReplaceToken(ctx context.Context, caller domain.Caller, key Key, id domain.PersonID) (issued domain.IssuedToken, err error) {
	if err := caller.RequireAdmin("issue a token for another person"); err != nil {
		return issued, err
	}
	named, err := c.Store.Person(ctx, caller.Owner.TenantID, id)
	if err != nil {
		return issued, err
	}
	if err := c.confirmChange(ctx, caller, "Replace a person's tokens", named.ID, Detail{"Person", named.Name}); err != nil {
		return issued, err
	}
	err = c.Store.UpdateAuthority(ctx, caller, func(tx *store.Tx) error {
		person, err := tx.Person(ctx, caller.Owner.TenantID, id)
		if err != nil {
			return err
		}
		if person.Removed() {
			return domain.Errorf(domain.CodeWrongState, "%s has been removed", person.Name)
		}
		issued, err = issueOnce(ctx, tx, caller, key, "person's token", person.ID, person.Owner(), func() (domain.IssuedToken, error) {
			if err := tx.LiftSuspension(ctx, caller.ActorInRole(), *person); err != nil {
				return domain.IssuedToken{}, err
			}
			if err := tx.RevokePersonalTokens(ctx, caller.ActorInRole(), person.Owner()); err != nil {
				return domain.IssuedToken{}, err
			}
			return tx.IssueToken(ctx, caller.ActorInRole(), tokenFrom(caller, *person))
		})
		return err
	})
	return issued, err
}

// Tenants lists the server's tenants.
func (c *Control) Tenants(ctx context.Context, caller domain.Caller, page domain.PageRequest) (domain.Page[domain.Tenant], error) {
	if err := caller.RequireServerAdmin("list tenants"); err != nil {
		return domain.Page[domain.Tenant]{}, err
	}
	return c.Store.Tenants(ctx, page)
}

// CreateTenant makes a tenant and its first admin.
func (c *Control) CreateTenant(ctx context.Context, caller domain.Caller, key Key, request domain.TenantRequest) (added domain.NewTenant, err error) {
	request.Name, request.Admin.Role = domain.NormalName(request.Name), cmp.Or(request.Admin.Role, domain.RoleAdmin)
	if err := domain.FirstError(caller.RequireServerAdmin("add tenants"), domain.Require("name", string(request.Name), domain.CheckName)); err != nil {
		return added, err
	}
	if request.Admin.Role != domain.RoleAdmin {
		return added, domain.Invalidf("admin.role", "a tenant's first person must be an admin")
	}
	if err := c.confirmNewPerson(ctx, caller, "Add a tenant", request.Admin, Detail{"Tenant", string(request.Name)}); err != nil {
		return added, err
	}
	err = c.Store.UpdateAs(ctx, caller, func(tx *store.Tx) error {
		id, err := createOnce(ctx, tx, caller, key, "tenant", request, func() (id domain.TenantID, err error) {
			if id, err = tx.AddTenant(ctx, caller.ActorInRole(), caller.Owner.TenantID, request.Name); err == nil {
				added.Admin, err = addPerson(ctx, tx, caller, id, request.Admin)
			}
			return id, err
		})
		if err != nil {
			return err
		}
		tenant, err := tx.Tenant(ctx, id)
		if err != nil {
			return err
		}
		added.Tenant = *tenant
		if err := tx.SetWebhooks(ctx, *tenant, c.Endpoints.Describe(c.PublicURL)); err != nil {
			return err
		}
		return reread(ctx, tx, id, domain.PersonID(request.Admin.Name), &added.Admin)
	})
	return added, err
}
