package domain

import (
	"cmp"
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

// Host reports whether the caller is in the server's first tenant.
func (c Caller) Host() bool { return c.Tenant == FirstTenant }

// RequirePerson refuses an agent token.
func (c Caller) RequirePerson(action string) error {
	if c.Role != TokenPersonal {
		return Errorf(CodeForbidden, "only a person can %s; this is an agent token", action)
	}
	return nil
}

// RequireWork refuses a person who has no work of their own, and their agents.
func (c Caller) RequireWork(action string) error {
	return c.require(c.Person.Role.Owns(), "an owner or an admin", action)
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
	return cmp.Or(c.RequirePerson(action), c.require(c.Person.Role == RoleAdmin, "an admin", action))
}

// RequireHost lets through only an admin of the first tenant.
func (c Caller) RequireHost(action string) error {
	if err := c.RequireAdmin(action); err != nil || c.Host() {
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

// Oversees reports whether the caller reads the whole tenant. An agent token never does.
func (c Caller) Oversees() bool { return c.Role == TokenPersonal && c.Person.Role.Oversees() }

// Sees reports whether the caller may read a record.
func (c Caller) Sees(owner Owner, createdBy TokenID) bool {
	return c.Holds(owner, createdBy) || c.Oversees() && owner.TenantID == c.Owner.TenantID
}

// Holds reports whether a record is the caller's to change. An agent token holds only what it made.
func (c Caller) Holds(owner Owner, createdBy TokenID) bool {
	return owner == c.Owner && c.Person.Role.Owns() && (c.Role == TokenPersonal || createdBy == c.ID)
}

// RequireHold refuses a record that is not the caller's to change. One that they may not read does not exist for them.
func (c Caller) RequireHold(noun string, owner Owner, createdBy TokenID) error {
	switch {
	case c.Holds(owner, createdBy):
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
