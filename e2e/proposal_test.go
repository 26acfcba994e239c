package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

func edit(mail domain.Mail) domain.EditRequest {
	return domain.EditRequest{Arguments: use(domain.ToolMailSend, mail).Arguments}
}

func TestDecisions(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database}), t.Context()
		run := s.external()
		edited, rejected := s.propose(run, note("Draft")), s.propose(run, note("Unwanted"))
		approve := func(id domain.ProposalID, digest domain.Digest) domain.Code {
			return refusal(s.api.ApproveProposal(ctx, id, domain.ApproveRequest{Digest: digest}))
		}
		assert.Equal(t, domain.CodeDigestMismatch, approve(edited.ID, rejected.Digest))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.FinishRun(ctx, run.ID, domain.FinishRequest{})))
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.SettleProposal(ctx, edited.ID, domain.SettleRequest{Outcome: domain.ProposalExecuted})))

		must(s.api.RejectProposal(ctx, rejected.ID, domain.RejectRequest{Reason: "Too curt."}))(t)
		call := must(s.api.GetCall(ctx, run.ID, rejected.CallID, 0))(t)
		assert.Equal(t, domain.CallDenied, call.Status)
		assert.Contains(t, call.Error.Message, "Too curt.")
		assert.Equal(t, domain.CodeWrongState, approve(rejected.ID, rejected.Digest))

		assert.Equal(t, domain.CodeVerdictFailed, refusal(s.api.EditProposal(ctx, edited.ID, edit(note("Dear [Your name]")))))
		assert.Equal(t, domain.ProposalPending, s.proposal(edited.ID).Status)
		better := must(s.api.Once("edit").EditProposal(ctx, edited.ID, edit(note("Better"))))(t)
		assert.Equal(t, better.ID, must(s.api.Once("edit").EditProposal(ctx, edited.ID, edit(note("Better"))))(t).ID)
		assert.NotEqual(t, edited.VerdictID, better.VerdictID)
		assert.Equal(t, domain.CodeWrongState, approve(edited.ID, edited.Digest))
		assert.Equal(t, domain.CodeDigestMismatch, approve(better.ID, edited.Digest))
		assert.Empty(t, s.sent())

		s.approve(better)
		call = must(s.api.GetCall(ctx, run.ID, edited.CallID, time.Minute))(t)
		assert.Equal(t, domain.CallDone, call.Status)
		assert.Equal(t, better.ID, call.ProposalID)
		require.Len(t, s.sent(), 1)
		assert.Equal(t, "Better", decode(t, s.sent()[0]).subject)
		decision := s.proposal(better.ID).Decision
		assert.Equal(t, must(s.api.GetServer(ctx))(t).Token.ID, decision.By.TokenID)
	})
}

func TestProposalExpiresByTimer(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{})
	run, proposal := s.proposeAgainst(rival{expiresIn: time.Second}, "Brief")
	assert.Equal(t, domain.CallDenied, must(s.api.GetCall(t.Context(), run.ID, proposal.CallID, time.Minute))(t).Status)
	assert.Equal(t, domain.CodeWrongState, refusal(s.api.ApproveProposal(t.Context(), proposal.ID, domain.ApproveRequest{Digest: proposal.Digest})))
	must(s.api.FinishRun(t.Context(), run.ID, domain.FinishRequest{}))(t)
	assert.Contains(t, s.replay(run, "expired_by_timer"), "EVENT_TYPE_TIMER_FIRED")
}

const rules = `assurance:
  allowed_domains: [example.org]
  rules:
    - name: no-shouting
      require: arguments.subject != arguments.subject.upperAscii()
      message: Do not shout.
`

func TestOwnersRules(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, config: rules})
		run := s.external()
		outside := note("URGENT")
		outside.Bcc = []string{"eve@example.net"}
		call := s.submit(run, use(domain.ToolMailSend, outside))
		assert.Equal(t, domain.CallDenied, call.Status)
		assert.Empty(t, call.ProposalID)
		assert.Contains(t, call.Error.Message, "eve@example.net is outside the allowed domains")
		assert.Contains(t, call.Error.Message, "Do not shout.")

		kept := s.propose(run, note("Calm"))
		s.crash()
		assert.Equal(t, domain.ProposalPending, s.proposal(kept.ID).Status, "the same rules are not a new policy")
		s.config += "    - {name: broken, require: 'arguments.missing == 1'}\n"
		s.crash()
		assert.Equal(t, domain.ProposalVoid, s.proposal(kept.ID).Status)
		assert.Contains(t, s.submit(run, use(domain.ToolMailSend, note("Calm"))).Error.Message, "rule:broken: the rule could not be evaluated")
		assert.Empty(t, s.sent())
	})
}
