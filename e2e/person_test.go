package e2e

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/config"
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

func (s *site) self() domain.Caller { return must(s.api.GetServer(s.t.Context()))(s.t).Self() }

// setRules sets the tenant's own rules, written as in the config.
func (s *site) setRules(yaml string) {
	s.t.Helper()
	must(s.api.SetPolicy(s.t.Context(), domain.PolicyRequest{Assurance: must(config.ParseRules("rules", yaml))(s.t)}))(s.t)
}

func (s *site) reassign(name domain.PersonID, role domain.Role) {
	s.t.Helper()
	must(s.api.ChangePerson(s.t.Context(), name, domain.PersonChange{Role: role}))(s.t)
}

func TestLosingARoleEndsWhatRestedOnIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		olga, ben := s.join("olga", domain.RoleOwner), s.join("ben", domain.RoleApprover)
		s.join("spare", domain.RoleApprover)
		s.setRules("assurance: {approvals: [{roles: [approver], count: 2}]}")
		// Each run is paused, so that what is approved stays unclaimed.
		approvedBy := func(approvers ...*site) domain.Proposal {
			run := olga.external()
			proposal := olga.propose(run, note(rand.Text()))
			must(olga.api.PauseRun(ctx, run.ID))(t)
			for _, approver := range approvers {
				approver.approve(proposal)
			}
			return proposal
		}
		untouched := approvedBy(ben)
		for name, lose := range map[domain.PersonID]func(domain.PersonID){
			"demoted": func(name domain.PersonID) { s.reassign(name, domain.RoleViewer) },
			"removed": func(name domain.PersonID) { must(s.api.RemovePerson(ctx, name))(t) },
		} {
			leaver := s.join(string(name), domain.RoleApprover)
			half, whole := approvedBy(leaver), approvedBy(leaver, ben)
			require.Equal(t, domain.ProposalApproved, s.proposal(whole.ID).Status)
			lose(name)
			for _, proposal := range []domain.Proposal{half, whole} {
				assert.Equal(t, domain.ProposalVoid, s.proposal(proposal.ID).Status, name)
				assert.Equal(t, domain.CodeWrongState, refusal(s.api.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})))
				s.verified(must(olga.api.ResumeRun(ctx, proposal.RunID, domain.ResumeRequest{}))(t))
			}
		}
		kept := approvedBy(s.join("stepped down", domain.RoleAdmin))
		s.reassign("stepped down", domain.RoleApprover)
		assert.Equal(t, domain.ProposalPending, s.proposal(kept.ID).Status, "the rule still admits them")

		// As if the server had died between a removal and its consequences.
		missed := approvedBy(s.join("missed", domain.RoleApprover), ben)
		require.NoError(t, s.records().Exec(ctx, "UPDATE people SET removed_at = 1 WHERE name = 'missed'"))
		must(olga.api.ResumeRun(ctx, missed.RunID, domain.ResumeRequest{}))(t)
		assert.Contains(t, s.outcome(missed, domain.ProposalVoid).Error.Message, "missed approved it")

		assert.Equal(t, domain.ProposalPending, s.proposal(untouched.ID).Status)
		bot, grant, ready := olga.withToken(domain.TokenAgent), must(olga.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, "true")))(t), approvedBy(ben, s)
		item := bot.workItem()
		s.reassign("olga", domain.RoleViewer)
		assert.Equal(t, domain.ProposalVoid, s.proposal(ready.ID).Status)
		assert.Equal(t, domain.RunCancelled, must(s.api.GetRun(ctx, ready.RunID))(t).Status)
		assert.Equal(t, domain.CodeNotFound, refusal(bot.api.StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})))
		assert.Empty(t, must(bot.api.ListWorkItems(ctx, domain.WorkItemFilter{}).All())(t))
		s.reassign("olga", domain.RoleOwner)
		assert.Equal(t, domain.GrantVoid, must(olga.api.GetGrant(ctx, grant.ID))(t).Status)
		assert.Empty(t, olga.sentLocally())
	})
}

func TestATenantKeepsAnAdminAndTheServerOutlivesItsFirst(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.RemovePerson(ctx, "owner")))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ChangePerson(ctx, "owner", domain.PersonChange{Role: domain.RoleOwner})))
		for _, bad := range []domain.PersonRequest{{Name: " Owner "}, {Name: "../x"}, {Name: "a\u202eb"}, {Name: "ada", Email: "ada"}} {
			assert.Equal(t, domain.CodeInvalid, refusal(s.api.AddPerson(ctx, bad)), bad.Name)
		}

		// With a third admin standing by, only the check of the caller's own standing keeps both from going.
		for round := range 8 {
			boss := s.found(domain.TenantName(fmt.Sprint("round", round)))
			if round%2 == 0 {
				boss.join("third", domain.RoleAdmin)
			}
			var both sync.WaitGroup
			var removals atomic.Int32
			for victim, by := range map[domain.PersonID]*site{"rival": boss, "boss": boss.join("rival", domain.RoleAdmin)} {
				both.Go(func() {
					if _, err := by.api.RemovePerson(ctx, victim); err == nil {
						removals.Add(1)
					}
				})
			}
			both.Wait()
			assert.EqualValues(t, 1, removals.Load())
		}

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
