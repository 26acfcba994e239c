package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/fakegmail"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// looked waits until Relay has searched this often for proof of a run's action.
func (s *site) looked(run domain.Run, times int) {
	s.t.Helper()
	s.until(run.ID, func() bool {
		steps := s.steps(run)
		last := steps[len(steps)-1]
		return last.Kind == domain.StepReconcile && len(last.Attempts) >= times && last.Status == domain.StepPending
	})
}

func TestGmailAcceptsAndThenDropsTheConnection(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		run := s.external()
		proposal := s.propose(run, note("Dropped"))
		s.gmail.ScriptSends(fakegmail.AcceptThenDrop())
		s.gmail.Lag()
		s.approve(proposal)
		s.looked(run, 1)
		assert.Equal(t, domain.ProposalUnknown, s.proposal(proposal.ID).Status)

		// The workflow outlives the cancellation until the send is accounted for.
		must(s.api.CancelRun(t.Context(), run.ID))(t)
		s.gmail.CatchUp()
		assert.Equal(t, s.gmail.Accepted()[0].ID, s.outcome(proposal, domain.ProposalExecuted).Receipt.MessageID)
		s.replay(run, "reconciled_after_a_cancel")
		assert.Equal(t, 1, s.gmail.SendPosts())
	})
}

func TestGmailDropsWithoutAccepting(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true})
		run := s.external()
		proposal := s.propose(run, note("Lost"))
		s.gmail.ScriptSends(fakegmail.Drop())
		s.approve(proposal)
		s.looked(run, 3)
		assert.Equal(t, domain.CallUnknown, must(s.api.GetCall(t.Context(), run.ID, proposal.CallID, time.Minute))(t).Status)
		assert.Equal(t, 1, s.gmail.SendPosts())
		assert.Empty(t, s.sent())

		again, other := s.propose(s.external(), note("Lost")), s.propose(s.external(), note("Another matter"))
		assert.Equal(t, []domain.WarningCode{domain.WarnUnknownOutcome, domain.WarnDuplicate}, warningCodes(again))
		assert.Equal(t, []domain.WarningCode{domain.WarnUnknownOutcome}, warningCodes(other))
		must(s.api.SettleProposal(t.Context(), proposal.ID, domain.SettleRequest{Outcome: domain.ProposalFailed}))(t)
		assert.Empty(t, s.proposal(other.ID).Warnings)
	})
}

func warningCodes(proposal domain.Proposal) (codes []domain.WarningCode) {
	for _, warning := range proposal.Warnings {
		codes = append(codes, warning.Code)
	}
	return codes
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, setup{gmail: true})
	run := s.external()
	proposal := s.propose(run, note("Patience"))
	s.gmail.ScriptSends(fakegmail.Fail(fakegmail.RateLimit(time.Now().Add(3 * time.Second))))
	s.approve(proposal)
	s.outcome(proposal, domain.ProposalExecuted)
	assert.Equal(t, domain.CodeRateLimited, s.event(run, domain.EventProposalReleased).Data.Code)
	assert.Equal(t, 2, s.gmail.SendPosts())
	assert.Len(t, s.sent(), 1)
}

func TestApprovalIsKeptUntilGmailIsConnectedAgain(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s := newSite(t, setup{database: database, gmail: true, unconnected: true})
		secret := s.connect()
		run := s.external()
		proposal := s.propose(run, note("Seven days later"))
		s.gmail.Revoke(secret)
		s.gmail.ExpireAccessTokens()
		s.approve(proposal)
		s.await(run, domain.RunWaiting, domain.WaitConnection)
		assert.Equal(t, domain.ProposalApproved, s.proposal(proposal.ID).Status)
		assert.Equal(t, domain.ConnectionBroken, must(s.api.GetGmail(t.Context()))(t).Status)
		assert.False(t, must(s.api.ListTools(t.Context()).All())(t)[0].Available)

		s.crash()
		renewed := s.connect()
		s.outcome(proposal, domain.ProposalExecuted)
		assert.Len(t, s.sent(), 1)
		for _, file := range must(filepath.Glob(filepath.Join(s.dir, "*.*")))(t) {
			assert.False(t, bytes.Contains(must(os.ReadFile(file))(t), []byte(renewed)), "%s holds the refresh token", file)
		}
		assert.NotContains(t, s.server.text(), renewed)

		must(s.api.DisconnectGmail(t.Context()))(t)
		assert.False(t, s.gmail.Granted(renewed))
		waiting := s.external()
		go func() {
			_, _ = s.api.SubmitCall(t.Context(), waiting.ID, use(domain.ToolMailSend, note("No fallback")))
		}()
		s.await(waiting, domain.RunWaiting, domain.WaitConnection)
	})
}

func TestReplyIsVoidedWhenItsThreadMovesOn(t *testing.T) {
	t.Parallel()
	job := beginMainJob(t, storetest.SQLite, invoiceScript)
	proposal := job.answer()
	job.gmail.Deliver(letter("bo", "Re: Invoice 42", "Never mind, it is paid."), job.threadID)
	job.approve(proposal)
	assert.Contains(t, job.await(job.run, domain.RunCompleted, "").Answer, "thread gained a message")
	assert.Equal(t, domain.ProposalVoid, job.proposal(proposal.ID).Status)
	require.Zero(t, job.gmail.SendPosts())
}
