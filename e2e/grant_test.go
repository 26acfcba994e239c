package e2e

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

const toAda = `arguments.to == ["ada@example.org"]`

// offer calls mail_send, and returns the proposal whatever has become of it.
func (s *site) offer(run domain.Run, mail domain.Mail) domain.Proposal {
	s.t.Helper()
	call := s.submit(run, use(domain.ToolMailSend, mail))
	require.NotEmpty(s.t, call.ProposalID, call.Error)
	return s.proposal(call.ProposalID)
}

func TestGrantCoversWhatItNamesAndNothingElse(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true, config: "assurance: {rules: [{name: calm, require: '!arguments.subject.contains(\"!\")'}]}\n"}), t.Context()
		item := must(s.api.CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Mail", Instructions: "Write to ada@example.org and bob@example.org."}))(t)
		run := s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
		earlier := s.propose(run, note("Before the grant"))
		preview := must(s.api.PreviewGrant(ctx, grantFor(domain.ToolMailSend, toAda)))(t)
		require.Len(t, preview.Covered, 1)
		assert.Equal(t, []string{"cc", "bcc"}, preview.MustBeEmpty)
		grant := must(s.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, toAda)))(t)
		assert.Equal(t, earlier.Target, grant.Target)

		covered := s.outcome(s.offer(run, note("Covered")), domain.ProposalExecuted)
		assert.Equal(t, grant.ID, covered.GrantID)
		assert.True(t, covered.Verdict.Passed())
		assert.Equal(t, grant.ID, s.event(run, domain.EventProposalApproved).Data.GrantID)

		toBob, withBcc := note("To another"), note("With a Bcc")
		toBob.To, withBcc.Bcc = []string{"bob@example.org"}, []string{"bob@example.org"}
		for _, mail := range []domain.Mail{toBob, withBcc} {
			proposal := s.offer(run, mail)
			assert.Empty(t, proposal.Warnings)
			assert.Equal(t, domain.ProposalPending, proposal.Status, mail.Subject)
		}
		assert.Equal(t, domain.ProposalPending, s.offer(run, note("Covered")).Status, "a duplicate has a warning")
		assert.Equal(t, domain.CallDenied, s.submit(run, use(domain.ToolMailSend, note("Now!"))).Status)
		edit := must(s.api.EditProposal(ctx, earlier.ID, domain.EditRequest{Arguments: use(domain.ToolMailSend, note("Edited")).Arguments}))(t)
		assert.Equal(t, domain.ProposalPending, edit.Status)

		agent := *s
		agent.api = client.New(s.url, must(s.api.CreateToken(ctx, domain.TokenRequest{Name: "bot"}))(t).Secret)
		toSelf := note("From a token")
		toSelf.To = []string{string(grant.Target[len("gmail:"):])}
		must(s.api.CreateGrant(ctx, grantFor(domain.ToolMailSend, fmt.Sprintf("recipients == [%q]", toSelf.To[0]))))(t)
		theirs := agent.offer(agent.external(), toSelf)
		assert.Empty(t, theirs.Warnings)
		assert.Equal(t, domain.ProposalPending, theirs.Status)

		assert.Len(t, s.sent(), 1)
		assert.Equal(t, 1, must(s.api.GetGrant(ctx, grant.ID))(t).Uses)
		assert.Equal(t, grant.ID, s.verified(run).Actions[1].GrantID)
	})
}

func TestTenRacingCallsOnAThreeUseGrantMakeThreeEffects(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, gmail: true}), t.Context()
		request := grantFor(domain.ToolMailSend, toAda)
		request.MaxUses = 3
		grant := must(s.api.CreateGrant(ctx, request))(t)
		// Only the grant names Ada.
		item := must(s.api.CreateWorkItem(ctx, domain.WorkItemRequest{Title: "Notes", Instructions: "Send the notes."}))(t)
		runs := make([]domain.Run, 5)
		for i := range runs {
			runs[i] = s.begin(domain.RunRequest{WorkItemID: item.ID, Driver: domain.DriverExternal})
		}
		proposals := make([]domain.Proposal, 10)
		var racing sync.WaitGroup
		for i := range proposals {
			racing.Go(func() { proposals[i] = s.offer(runs[i%len(runs)], note(fmt.Sprint("Note ", i))) })
		}
		racing.Wait()
		waiting := 0
		for _, proposal := range proposals {
			if proposal.Status == domain.ProposalPending {
				waiting++
			} else {
				s.outcome(proposal, domain.ProposalExecuted)
			}
		}
		assert.Equal(t, 7, waiting)
		assert.Len(t, s.sent(), 3)
		spent := must(s.api.ListGrants(ctx, domain.GrantFilter{Status: domain.GrantSpent}).All())(t)
		require.Len(t, spent, 1)
		assert.Equal(t, grant.ID, spent[0].ID)
	})
}
