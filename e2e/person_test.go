package e2e

import (
	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// as returns the site as the holder of another token uses it.
func (s *site) as(token string) *site {
	other := *s
	other.token, other.api = token, client.New(s.url, token)
	return &other
}

// join adds a person who may send.
func (s *site) join(name string, role domain.Role) *site {
	s.t.Helper()
	return s.as(must(s.api.AddPerson(s.t.Context(), domain.PersonRequest{Name: name, Role: role, MaySend: true}))(s.t).Token)
}

// found adds a tenant, and returns the site as its admin uses it.
func (s *site) found(name domain.TenantName) *site {
	s.t.Helper()
	return s.as(must(s.api.AddTenant(s.t.Context(), domain.TenantRequest{Name: name, Admin: domain.PersonRequest{Name: "boss", MaySend: true}}))(s.t).Admin.Token)
}

// withToken returns the site under a new token of the same person.
func (s *site) withToken(role domain.TokenRole) *site {
	s.t.Helper()
	return s.as(must(s.api.IssueToken(s.t.Context(), domain.TokenRequest{Name: "another", Role: role}))(s.t).Secret)
}

func (s *site) self() domain.Caller { return must(s.api.Server(s.t.Context()))(s.t).Self() }
