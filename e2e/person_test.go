package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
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
	return s.as(must(s.api.CreateTenant(s.t.Context(), domain.TenantRequest{Name: name, Admin: domain.PersonRequest{Name: "boss", MaySend: true}}))(s.t).Admin.Token)
}

// withToken returns the site under a new token of the same person.
func (s *site) withToken(role domain.TokenRole) *site {
	s.t.Helper()
	return s.as(must(s.api.CreateToken(s.t.Context(), domain.TokenRequest{Name: "another", Role: role}))(s.t).Secret)
}

func TestTheServerOutlivesItsFirstAdmin(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		heir, first := s.join("heir", domain.RoleAdmin), s.token
		heir.reassign("owner", domain.RoleViewer)
		s.crash()
		s.server.expect("Each person signs in at")
		assert.Equal(t, first, s.token)
		assert.Equal(t, domain.RoleViewer, s.self().Person.Role)

		must(heir.api.RemovePerson(ctx, "owner"))(t)
		s.server.kill()
		s.spawn()
		s.server.expect("Each person signs in at")
		assert.NotRegexp(t, `token=|Owner token`, s.server.text())
		assert.NoFileExists(t, filepath.Join(s.dir, "owner.token"))
		assert.Contains(t, s.cli("list").said(1), "give --token")
		assert.Equal(t, domain.CallDone, heir.submit(heir.external(), searchInbox).Status)
	})
}
