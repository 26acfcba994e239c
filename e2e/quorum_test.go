package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// forged returns a run's bundle without some events, chained and signed again as a dishonest operator could.
func (s *site) forged(id domain.RunID, without domain.EventType) []byte {
	var bundle domain.Evidence
	require.NoError(s.t, json.Unmarshal(must(s.api.GetEvidence(s.t.Context(), id))(s.t), &bundle))
	events := slices.DeleteFunc(bundle.Events, func(event domain.Event) bool { return event.Type == without })
	run := domain.Run{ID: id, Status: bundle.Status}
	for i := range events {
		events[i].Seq, events[i].PrevHash = i+1, run.Progress.Head
		events[i].Hash = must(domain.DigestOfJSON(events[i].EventHeader))(s.t)
		run.Progress.Events, run.Progress.Head = i+1, events[i].Hash
	}
	return must(domain.Canonical(must(evidence.Sign(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), run, events, bundle.ExportedAt))(s.t)))(s.t)
}

func (s *site) awaited() (ids []domain.ProposalID) {
	for _, proposal := range must(s.api.ListProposals(s.t.Context(), domain.ProposalFilter{AwaitsMe: true}).All())(s.t) {
		ids = append(ids, proposal.ID)
	}
	return ids
}

func TestTwoDifferentPeopleApprove(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		olga, april, victor := s.join("olga", domain.RoleOwner), s.join("april", domain.RoleApprover), s.join("victor", domain.RoleViewer)
		run := olga.external()
		alone := olga.propose(run, note("With no rule"))
		for _, other := range []*site{s, april} {
			assert.Equal(t, domain.CodeForbidden, refusal(other.api.ApproveProposal(ctx, alone.ID, domain.ApproveRequest{Digest: alone.Digest})))
			assert.Empty(t, other.awaited())
		}
		assert.Equal(t, []domain.ProposalID{alone.ID}, olga.awaited())

		s.setRules("assurance: {approvals: [{classes: [external_communication], count: 2}]}")
		assert.Equal(t, domain.ProposalVoid, s.proposal(alone.ID).Status)
		must(olga.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, "true")))(t)
		draft := olga.propose(run, note("Draft"))
		assert.Empty(t, draft.Approvals, "a grant stands in for nobody")
		april.approve(draft)
		proposal := must(olga.api.EditProposal(ctx, draft.ID, edit(note("Edited"))))(t)
		assert.Empty(t, proposal.Approvals, "an edit needs its quorum afresh")

		olga.approve(proposal)
		olga.withToken(domain.TokenPersonal).approve(proposal)
		batch := must(victor.api.DecideProposals(ctx, domain.BatchRequest{Decisions: []domain.BatchDecision{{ID: proposal.ID, Outcome: domain.ProposalApproved, Digest: proposal.Digest}}}))(t)
		assert.Equal(t, domain.CodeForbidden, batch.Items[0].Error.Code)
		half := s.proposal(proposal.ID)
		assert.Equal(t, domain.ProposalPending, half.Status)
		assert.Len(t, half.Approvals, 1)
		assert.Equal(t, olga.self().Owner, half.Owner)
		assert.Empty(t, append(olga.awaited(), victor.awaited()...))
		assert.Equal(t, []domain.ProposalID{proposal.ID}, april.awaited())
		assert.Empty(t, olga.sentLocally())

		april.approve(proposal)
		s.outcome(proposal, domain.ProposalExecuted)
		assert.Len(t, olga.sentLocally(), 1)
		proven := victor.verified(run).Actions[2]
		require.Len(t, proven.Decisions, 2)
		assert.Equal(t, []string{"olga", "april"}, []string{proven.Decisions[0].By.Name, proven.Decisions[1].By.Name})
		must(evidence.Verify(s.forged(run.ID, "no such event"), ""))(t)
		_, err := evidence.Verify(s.forged(run.ID, domain.EventProposalEndorsed), "")
		assert.ErrorContains(t, err, "needed 2 different people")

		// In their own run an admin is the owner, and so not the approver that a rule asks for.
		s.setRules("assurance: {approvals: [{roles: [approver]}]}")
		own := s.propose(s.external(), note("The admin's own"))
		assert.Equal(t, domain.CodeForbidden, refusal(s.api.ApproveProposal(ctx, own.ID, domain.ApproveRequest{Digest: own.Digest})))
		for name, want := range map[domain.PersonID]int{"": 2, "Olga": 1, olga.self().Person.ID: 1, "april": 0, "nobody": 0} {
			assert.Len(t, must(victor.api.ListRuns(ctx, domain.RunFilter{Owner: name}).All())(t), want, name)
			assert.Len(t, must(victor.api.ListWorkItems(ctx, domain.WorkItemFilter{Owner: name}).All())(t), want, name)
		}
		assert.Len(t, must(victor.api.ListProposals(ctx, domain.ProposalFilter{Owner: "owner"}).All())(t), 1)
		assert.Empty(t, must(olga.api.ListRuns(ctx, domain.RunFilter{Owner: "owner"}).All())(t))

		// An approver sees what a change does to its owner's profile, and not to one of their own.
		must(olga.api.SaveProfile(ctx, domain.ProfileRequest{Name: "mine", Instructions: "One"}))(t)
		change := must(olga.api.ProposeProfile(ctx, domain.ProfileProposal{ProfileChange: domain.ProfileChange{Name: "mine", Instructions: new("Two")}}))(t)
		assert.Equal(t, "One", must(april.api.DiffProfile(ctx, domain.ProfileChoice{ProposalID: change.ProposalID}))(t).Differences[0].From)
		april.approve(s.proposal(change.ProposalID))
		assert.Contains(t, olga.awaited(), change.ProposalID, "her profile still needs her own yes")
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
			assert.Contains(t, s.raw(olga.token, route, body).problem.Detail, "assurance")
		}
		for _, bad := range []string{`{"tools": ["mail_read"]}`, `{"people": ["owner"]}`, `{"roles": ["owner"], "count": 2}`} {
			assert.Contains(t, s.raw(boss.token, "PUT /v1/policy", `{"assurance": {"approvals": [`+bad+`]}}`).problem.Field, "assurance.approvals[0]", bad)
		}

		run := olga.begin(domain.RunRequest{Driver: domain.DriverExternal, Profile: "loose", Conditions: loose})
		two := note("Two")
		two.Cc = []string{"ben@example.org"}
		assert.Contains(t, olga.submit(run, use(domain.ToolMailSend, outside)).Error.Message, "outside the allowed domains")
		assert.Contains(t, olga.submit(run, use(domain.ToolMailSend, two)).Error.Message, "at most 1", "a tenant cannot loosen the server's rules either")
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
