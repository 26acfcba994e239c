package domain

import (
	"slices"
	"time"
)

// TenantName is what people, and the config, call a tenant. It never changes.
type TenantName string

// FirstTenant is the server's own. Its admins make the others.
const FirstTenant TenantName = "default"

// Tenant is an organisation. Nothing is shared between two.
type Tenant struct {
	ID        TenantID   `json:"id"`
	Name      TenantName `json:"name"`
	CreatedAt time.Time  `json:"created_at"`
}

// TenantRequest makes a tenant with its first admin.
type TenantRequest struct {
	Name  TenantName    `json:"name"`
	Admin PersonRequest `json:"admin" doc:"The role is admin, whatever is given."`
}

// NewTenant is a tenant that has just been made.
type NewTenant struct {
	Tenant
	Admin NewPerson `json:"admin"`
}

// Audience is the tenants to which an entry of the config belongs. With none named, that is the first.
type Audience []TenantName

// Has reports whether a tenant is one of them.
func (a Audience) Has(tenant TenantName) bool {
	return slices.ContainsFunc(orList(a, Audience{FirstTenant}), func(name TenantName) bool { return Handle(name) == tenant })
}

// Check refuses a list that could be meant as nobody or as everybody, and a name that no tenant can have.
func (a Audience) Check(field string) error {
	if a != nil && len(a) == 0 {
		return Invalidf(field, "must not be empty; leave it out for the first tenant alone")
	}
	for _, name := range a {
		if err := Require(field, string(Handle(name)), CheckName); err != nil {
			return err
		}
	}
	return nil
}
