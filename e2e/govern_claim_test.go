package e2e

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/storetest"
)

// approved makes a keyed call in a new run, and approves it.
func (s *site) approved(tool domain.ToolName, order string) domain.Proposal {
	s.t.Helper()
	proposal := s.proposal(s.submit(s.external(), keyed(tool, order)).ProposalID)
	s.approve(proposal)
	return proposal
}

func TestGovernedKeyAndClaimHaveOneWinner(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, config: shopTools(t)}), t.Context()
		var racing sync.WaitGroup
		runs := []domain.Run{s.external(), s.external(), s.external(), s.external()}
		calls := make([]domain.Call, len(runs))
		for i, run := range runs {
			racing.Go(func() { calls[i] = s.submit(run, keyed("refund", "A1")) })
		}
		racing.Wait()
		for _, call := range calls {
			require.Equal(t, calls[0].ID, call.ID)
		}
		require.Len(t, must(s.api.ListProposals(ctx, domain.ProposalFilter{}).All())(t), 1)
		changed := use("refund", payment{"A1", 501})
		changed.Key = "A1"
		var problem *domain.Problem
		require.ErrorAs(t, errorOf(s.api.SubmitCall(ctx, runs[0].ID, changed)), &problem)
		assert.Equal(t, 409, problem.Status)

		proposal := s.proposal(calls[0].ProposalID)
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ClaimProposal(ctx, proposal.ID)), "pending")
		s.approve(proposal)
		must(s.api.PauseRun(ctx, proposal.RunID))(t)
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ClaimProposal(ctx, proposal.ID)), "paused")
		assert.False(t, must(s.api.GetCall(ctx, proposal.RunID, proposal.CallID, 0))(t).Claimable)
		must(s.api.ResumeRun(ctx, proposal.RunID, domain.ResumeRequest{}))(t)
		assert.True(t, must(s.api.GetCall(ctx, proposal.RunID, proposal.CallID, 0))(t).Claimable)

		other := client.New(s.url, s.secret("other"))
		theirRun, repeat, err := other.SubmitAlone(ctx, keyed("refund", "A1"))
		require.NoError(t, err)
		assert.Equal(t, proposal.CallID, repeat.ID)
		assert.False(t, repeat.Claimable)
		assert.Equal(t, domain.CodeNotFound, refusal(other.ClaimProposal(ctx, proposal.ID)))

		codes := make([]domain.Code, 8)
		for i := range codes {
			racing.Go(func() { codes[i] = refusal(s.api.ClaimProposal(ctx, proposal.ID)) })
		}
		racing.Wait()
		tally := map[domain.Code]int{}
		for _, code := range codes {
			tally[code]++
		}
		assert.Equal(t, map[domain.Code]int{"": 1, domain.CodeAlreadyClaimed: 7}, tally)
		assert.Equal(t, domain.CodeNotFound, refusal(other.ReportProposal(ctx, proposal.ID, executed)))
		must(s.api.ReportProposal(ctx, proposal.ID, executed))(t)
		assert.JSONEq(t, string(executed.Result), string(must(other.GetCall(ctx, theirRun, repeat.ID, 0))(t).Result))

		cancelled := s.approved("refund", "A2")
		must(s.api.CancelRun(ctx, cancelled.RunID))(t)
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ClaimProposal(ctx, cancelled.ID)), "cancelled")
		require.ErrorContains(t, errorOf(s.api.CreateGrant(ctx, grantFor("refund", "true"))), "financial")

		held := s.approved("hold", "A3")
		must(s.api.ClaimProposal(ctx, held.ID))(t)
		must(s.api.ReportProposal(ctx, held.ID, executed))(t)
		must(s.api.UndoProposal(ctx, held.ID))(t)
		undoing := s.proposed("T7")
		s.approve(undoing)
		assert.JSONEq(t, `{"order": "A3", "ticket": "T7"}`, string(must(s.api.ClaimProposal(ctx, undoing.ID))(t).Arguments))
		must(s.api.ReportProposal(ctx, undoing.ID, executed))(t)
		assert.Equal(t, "It was undone.", s.await(domain.Run{ID: undoing.RunID}, domain.RunCompleted, "").Answer)
	})
}

func TestGovernedSilenceBecomesUnknown(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := newSite(t, setup{database: database, config: shopTools(t)}), t.Context()
		redefined := s.approved("refund", "redefined")
		for order, meanwhile := range map[string]func(domain.RunID){
			"quiet":     func(domain.RunID) {},
			"cancelled": func(run domain.RunID) { must(s.api.CancelRun(ctx, run))(t) },
			"crashed": func(domain.RunID) {
				s.config = strings.Replace(s.config, "minimum: 1", "minimum: 2", 1)
				s.crash()
			},
		} {
			proposal := s.approved("hasty", order)
			must(s.api.ClaimProposal(ctx, proposal.ID))(t)
			meanwhile(proposal.RunID)
			require.Equal(t, domain.CallUnknown, must(s.api.GetCall(ctx, proposal.RunID, proposal.CallID, patience))(t).Status, order)
			assert.Equal(t, domain.CodeAlreadyClaimed, refusal(s.api.ClaimProposal(ctx, proposal.ID)), order)
			assert.Nil(t, s.verified(domain.Run{ID: proposal.RunID}).Actions[0].ReportedBy, order)

			must(s.api.ReportProposal(ctx, proposal.ID, executed))(t)
			assert.Equal(t, domain.CallDone, must(s.api.GetCall(ctx, proposal.RunID, proposal.CallID, 0))(t).Status, order)
			assert.NotNil(t, s.verified(domain.Run{ID: proposal.RunID}).Actions[0].ReportedBy, order)
		}
		assert.Equal(t, domain.CodeWrongState, refusal(s.api.ClaimProposal(ctx, redefined.ID)))
		assert.Contains(t, s.outcome(redefined, domain.ProposalVoid).Error.Message, "has changed")
	})
}
