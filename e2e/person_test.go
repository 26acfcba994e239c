package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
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

func TestNoRunChildOrProfileLoosensATenantsRules(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		outside := note("Outside")
		outside.To = []string{"eve@example.net"}
		script := fakemodel.Turns(sends(outside), sends(note("From a child")), says("Done."))
		s, ctx := newSite(t, setup{database: database, script: script, config: "assurance: {max_recipients: 1, approvals: [{tools: [mail_send], roles: [admin]}]}\n"}), t.Context()
		boss := s.found("acme")
		olga := boss.join("olga", domain.RoleOwner)
		boss.setRules("assurance: {allowed_domains: [example.org], max_recipients: 9, approvals: [{roles: [owner]}]}")
		loose := domain.Conditions{Risk: domain.RiskLow, ApprovalPolicy: domain.ApprovalStandard}
		must(olga.api.SaveProfile(ctx, domain.ProfileRequest{Name: "loose", Defaults: domain.Defaults{Conditions: loose}}))(t)
		grant := grantFor(domain.ToolMailSend, "true")
		grant.Inherit = true
		must(olga.api.CreateGrant(ctx, grant))(t)
		for route, body := range map[string]string{
			"POST /v1/profiles": `{"name": "p", "defaults": {"assurance": {}}}`,
			"POST /v1/runs":     `{"work_item_id": "` + string(olga.workItem().ID) + `", "driver": "external", "assurance": {}}`,
		} {
			assert.Contains(t, s.raw(olga.token, route, body).Problem.Field, "assurance")
		}
		for _, bad := range []string{`{"tools": ["mail_read"]}`, `{"people": ["owner"]}`, `{"roles": ["owner"], "count": 2}`} {
			assert.Contains(t, s.raw(boss.token, "PUT /v1/policy", `{"assurance": {"approvals": [`+bad+`]}}`).Problem.Field, "assurance.approvals[0]", bad)
		}

		run := olga.begin(domain.RunRequest{Driver: domain.DriverExternal, Profile: "loose", Conditions: loose})
		two := note("Two")
		two.Cc = []string{"ben@example.org"}
		assert.Equal(t, []string{"recipient_domains"}, usertest.FailedChecks(olga.submit(run, use(domain.ToolMailSend, outside))))
		assert.Equal(t, []string{"recipient_count"}, usertest.FailedChecks(olga.submit(run, use(domain.ToolMailSend, two))), "a tenant cannot loosen the server's rules either")
		_, below := olga.delegate(run, child("Send", domain.ToolMailSend))
		olga.await(below, domain.RunWaiting, domain.WaitApproval)
		assert.Equal(t, domain.CodeVerdictFailed, olga.calls(below)[0].Error.Code)
		proposal := olga.pending(below)[0]
		olga.approve(proposal)
		assert.Equal(t, "an admin", new(olga.proposal(proposal.ID)).Lacking().String())
		boss.approve(proposal)
		olga.outcome(proposal, domain.ProposalExecuted)
		assert.Len(t, olga.sentLocally(), 1)

		assert.NotZero(t, must(olga.api.GetUsage(ctx))(t).Allowances[0].Used)
		assert.Zero(t, must(boss.api.GetUsage(ctx))(t).Allowances[0].Used, "each person's limits are their own")
		assert.Equal(t, domain.CallPending, s.submit(s.external(), use(domain.ToolMailSend, outside)).Status, "one tenant's rules are not another's")
	})
}
