package api_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakemodel"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

func TestLosingARoleEndsWhatRestedOnIt(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := servertest.New(t, servertest.Setup{Database: database}), t.Context()
		olga, ben := s.Join("olga", domain.RoleOwner), s.Join("ben", domain.RoleApprover)
		s.Join("spare", domain.RoleApprover)
		s.SetRules("assurance: {approvals: [{roles: [approver], count: 2}]}")
		// Each run is paused, so that what is approved stays unclaimed.
		approvedBy := func(approvers ...*usertest.User) domain.Proposal {
			run := olga.External()
			proposal := olga.Propose(run, usertest.Note(rand.Text()))
			must(olga.API.PauseRun(ctx, run.ID))(t)
			for _, approver := range approvers {
				approver.Approve(proposal)
			}
			return proposal
		}
		untouched := approvedBy(ben)
		for name, lose := range map[domain.PersonID]func(domain.PersonID){
			"demoted": func(name domain.PersonID) { s.Reassign(name, domain.RoleViewer) },
			"removed": func(name domain.PersonID) { must(s.API.RemovePerson(ctx, name))(t) },
		} {
			leaver := s.Join(string(name), domain.RoleApprover)
			half, whole := approvedBy(leaver), approvedBy(leaver, ben)
			require.Equal(t, domain.ProposalApproved, s.Proposal(whole.ID).Status)
			lose(name)
			for _, proposal := range []domain.Proposal{half, whole} {
				assert.Equal(t, domain.ProposalVoid, s.Proposal(proposal.ID).Status, name)
				assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ApproveProposal(ctx, proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})))
				s.Verified(must(olga.API.ResumeRun(ctx, proposal.RunID, domain.ResumeRequest{}))(t))
			}
		}
		kept := approvedBy(s.Join("stepped down", domain.RoleAdmin))
		s.Reassign("stepped down", domain.RoleApprover)
		assert.Equal(t, domain.ProposalPending, s.Proposal(kept.ID).Status, "the rule still admits them")

		// As if the server had died between a removal and its consequences.
		missed := approvedBy(s.Join("missed", domain.RoleApprover), ben)
		require.NoError(t, s.Place.Exec(ctx, "UPDATE people SET removed_at = 1 WHERE name = 'missed'"))
		must(olga.API.ResumeRun(ctx, missed.RunID, domain.ResumeRequest{}))(t)
		assert.Contains(t, s.Outcome(missed, domain.ProposalVoid).Error.Message, "missed approved it")

		assert.Equal(t, domain.ProposalPending, s.Proposal(untouched.ID).Status)
		bot, grant, ready := olga.WithToken(domain.TokenAgent), must(olga.API.CreateGrant(ctx, usertest.GrantFor(domain.ToolMailSend, "true")))(t), approvedBy(ben, s.User)
		item := bot.WorkItem()
		s.Reassign("olga", domain.RoleViewer)
		assert.Equal(t, domain.ProposalVoid, s.Proposal(ready.ID).Status)
		assert.Equal(t, domain.RunCancelled, must(s.API.GetRun(ctx, ready.RunID))(t).Status)
		assert.Equal(t, domain.CodeNotFound, usertest.Refusal(bot.API.StartRun(ctx, domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})))
		assert.Empty(t, must(bot.API.ListWorkItems(ctx, domain.WorkItemFilter{}).All())(t))
		s.Reassign("olga", domain.RoleOwner)
		assert.Equal(t, domain.GrantVoid, must(olga.API.GetGrant(ctx, grant.ID))(t).Status)
		assert.Empty(t, s.Sent())
	})
}

func TestATenantKeepsAnAdmin(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := servertest.New(t, servertest.Setup{Database: database}), t.Context()
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.RemovePerson(ctx, "owner")))
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ChangePerson(ctx, "owner", domain.PersonChange{Role: domain.RoleOwner})))
		for _, bad := range []domain.PersonRequest{{Name: " Owner "}, {Name: "../x"}, {Name: "a\u202eb"}, {Name: "ada", Email: "ada"}} {
			assert.Equal(t, domain.CodeInvalid, usertest.Refusal(s.API.AddPerson(ctx, bad)), bad.Name)
		}

		// With a third admin present, only the check of the caller's own role keeps both from going.
		for round := range 8 {
			boss := s.Found(domain.TenantName(fmt.Sprint("round", round)))
			if round%2 == 0 {
				boss.Join("third", domain.RoleAdmin)
			}
			var both sync.WaitGroup
			var removals atomic.Int32
			for victim, by := range map[domain.PersonID]*usertest.User{"rival": boss, "boss": boss.Join("rival", domain.RoleAdmin)} {
				both.Go(func() {
					if _, err := by.API.RemovePerson(ctx, victim); err == nil {
						removals.Add(1)
					}
				})
			}
			both.Wait()
			assert.EqualValues(t, 1, removals.Load())
		}
	})
}

func TestAgentTokenOnlyNarrows(t *testing.T) {
	t.Parallel()
	s, ctx := servertest.New(t, servertest.Setup{Script: fakemodel.Turns(fakemodel.Reply{Text: "Done."})}), t.Context()
	token := must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "reader", Tools: []domain.ToolName{domain.ToolMailSearch}, Budget: domain.Budget{Steps: 5}}))(t)
	agent := s.As(token.Secret)
	item := agent.WorkItem()
	for _, request := range []domain.RunRequest{
		{Driver: domain.DriverAgent},
		{Driver: domain.DriverExternal, Tools: []domain.ToolName{domain.ToolMailSend}},
		{Driver: domain.DriverExternal, Budget: domain.Budget{Steps: 6}},
	} {
		request.WorkItemID = item.ID
		assert.Equal(t, domain.CodeForbidden, usertest.Refusal(agent.API.StartRun(ctx, request)), "%+v", request)
	}
	run := agent.External()
	assert.Equal(t, token.Tools, run.Tools)
	assert.Equal(t, 5, run.Budget.Steps)
	assert.Equal(t, domain.CallDone, agent.Submit(run, usertest.Use(domain.ToolMailSearch, fields{"query": ""})).Status)
	assert.Equal(t, domain.CodeToolNotAllowed, agent.Submit(run, usertest.Use(domain.ToolMailSend, usertest.Note("No"))).Error.Code)
	assert.Equal(t, domain.RunCompleted, must(agent.API.FinishRun(ctx, run.ID, domain.FinishRequest{}))(t).Status)

	files := must(filepath.Glob(s.Place.Source() + "*"))(t)
	require.NotEmpty(t, files)
	for _, file := range files {
		assert.NotRegexp(t, token.Secret+"|"+s.Token, string(must(os.ReadFile(file))(t)), file)
	}
}
