package e2e

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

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
		assert.Equal(t, []string{"recipient_domains", "rule:no-shouting"}, usertest.FailedChecks(call))
		assert.Contains(t, call.Error.Message, "Do not shout.")

		kept := s.propose(run, note("Calm"))
		s.crash()
		assert.Equal(t, domain.ProposalPending, s.proposal(kept.ID).Status, "the same rules are not a new policy")
		s.config += "    - {name: broken, require: 'arguments.missing == 1'}\n"
		s.crash()
		assert.Equal(t, domain.ProposalVoid, s.proposal(kept.ID).Status)
		assert.Equal(t, []string{"rule:broken"}, usertest.FailedChecks(s.submit(run, use(domain.ToolMailSend, note("Calm")))))
		assert.Empty(t, s.sent())
	})
}
