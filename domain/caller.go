package domain

import (
	"slices"
)

// Owner is the person, within a tenant, to whom a record belongs.
type Owner struct {
	TenantID TenantID `json:"tenant_id"`
	PersonID PersonID `json:"id"`
}

// Caller is whoever makes a request: a credential, and the person behind it as they stand now.
type Caller struct {
	Token
	Person Person
	Tenant TenantName
}

// InFirstTenant reports whether the caller is in the server's first tenant.
func (c Caller) InFirstTenant() bool { return c.Tenant == FirstTenant }

// RequirePerson refuses an agent token.
func (c Caller) RequirePerson(action string) error {
	if c.Role != TokenPersonal {
		return Errorf(CodeForbidden, "only a person can %s; this is an agent token", action)
	}
	return nil
}

// RequireWork refuses a person who has no work of their own, and their agents.
func (c Caller) RequireWork(action string) error {
	return c.require(c.Person.Role.HasOwnWork(), "an owner or an admin", action)
}

// RequireOwner lets through only a person with work of their own.
func (c Caller) RequireOwner(action string) error {
	if c.Role != TokenPersonal {
		return Errorf(CodeForbidden, "only the owner can %s; this is an agent token", action)
	}
	return c.RequireWork(action)
}

// RequireAdmin lets through only an admin in person.
func (c Caller) RequireAdmin(action string) error {
	return FirstError(c.RequirePerson(action), c.require(c.Person.Role == RoleAdmin, "an admin", action))
}

// RequireServerAdmin lets through only an admin of the first tenant.
func (c Caller) RequireServerAdmin(action string) error {
	if err := c.RequireAdmin(action); err != nil || c.InFirstTenant() {
		return err
	}
	return Errorf(CodeForbidden, "only an admin of the server's first tenant can %s", action)
}

func (c Caller) require(allowed bool, who, action string) error {
	if !allowed {
		return Errorf(CodeForbidden, "only %s can %s; %s's role is %s", who, action, c.Person.Name, c.Person.Role)
	}
	return nil
}

// ReadsTenant reports whether the caller reads the whole tenant. An agent token never does.
func (c Caller) ReadsTenant() bool { return c.Role == TokenPersonal && c.Person.Role.ReadsTenant() }

// Sees reports whether the caller may read a record.
func (c Caller) Sees(owner Owner, createdBy TokenID) bool {
	return c.Owns(owner, createdBy) || c.ReadsTenant() && owner.TenantID == c.Owner.TenantID
}

// Owns reports whether a record is the caller's to change. An agent token holds only what it made.
func (c Caller) Owns(owner Owner, createdBy TokenID) bool {
	return owner == c.Owner && c.Person.Role.HasOwnWork() && (c.Role == TokenPersonal || createdBy == c.ID)
}

// RequireOwns refuses a record that is not the caller's to change. One that they may not read does not exist for them.
func (c Caller) RequireOwns(noun string, owner Owner, createdBy TokenID) error {
	switch {
	case c.Owns(owner, createdBy):
		return nil
	case c.Sees(owner, createdBy):
		return Errorf(CodeForbidden, "only the %s's owner can do that", noun)
	default:
		return NotFound(noun)
	}
}

// NotFound is the error for a record that is absent, and for one that is someone else's.
func NotFound(noun string) error { return Errorf(CodeNotFound, "there is no such %s", noun) }

// MayUse reports whether the caller may give a run this tool.
func (c Caller) MayUse(tool ToolName) bool {
	return c.Role == TokenPersonal || slices.Contains(c.Tools, tool)
}

// ActorKind says what sort of party did something.
type ActorKind string

// The kinds of actor. A person is the owner in their own affairs, and has their role in anyone else's.
// An operator works on the server's machine or in Temporal. A grant acts in the name of the person who gave it.
const (
	ActorOwner    ActorKind = "owner"
	ActorAdmin    ActorKind = "admin"
	ActorApprover ActorKind = "approver"
	ActorViewer   ActorKind = "viewer"
	ActorAgent    ActorKind = "agent"
	ActorGrant    ActorKind = "grant"
	ActorModel    ActorKind = "model"
	ActorScript   ActorKind = "script"
	ActorOperator ActorKind = "operator"
	ActorSystem   ActorKind = "system"
)

// CanDecide reports whether this is a person who could have a say in a proposal.
func (k ActorKind) CanDecide() bool { return k == ActorOwner || k == ActorAdmin || k == ActorApprover }

// Actor is who did something, and with which credential.
type Actor struct {
	Kind      ActorKind `json:"kind" enum:"owner,admin,approver,viewer,agent,grant,model,script,operator,system"`
	PersonID  PersonID  `json:"person_id,omitempty"`
	Name      string    `json:"name,omitempty"`
	TokenID   TokenID   `json:"token_id,omitempty"`
	TokenName string    `json:"token_name,omitempty"`
	Issuer    Issuer    `json:"issuer,omitempty" doc:"The identity provider from which the credential came."`
}

// RequireOwner repeats the control plane's check where a decision is made, so that no new route can leave it out.
func (a Actor) RequireOwner() error {
	if a.Kind != ActorOwner {
		return Errorf(CodeForbidden, "only the owner can decide this")
	}
	return nil
}

// System is the actor of whatever Countersign does by its own rules, such as expiring a proposal.
var System = Actor{Kind: ActorSystem}

// Actor returns the caller in their own affairs.
func (c Caller) Actor() Actor {
	kind := ActorAgent
	if c.Role == TokenPersonal {
		kind = ActorOwner
	}
	return Actor{Kind: kind, PersonID: c.Owner.PersonID, Name: c.Person.Name, TokenID: c.ID, TokenName: c.Name, Issuer: c.Issuer}
}

// ActorInRole returns the caller in their role.
func (c Caller) ActorInRole() Actor {
	by := c.Actor()
	if c.Role == TokenPersonal {
		by.Kind = ActorKind(c.Person.Role)
	}
	return by
}

// ActorFor returns the caller in the affairs of this owner.
func (c Caller) ActorFor(owner Owner) Actor {
	if owner == c.Owner && c.Person.Role.HasOwnWork() {
		return c.Actor()
	}
	by := c.ActorInRole()
	if by.Kind == ActorOwner || owner == c.Owner || owner.TenantID != c.Owner.TenantID {
		by.Kind = ActorViewer
	}
	return by
}
