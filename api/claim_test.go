package api_test

import (
	"encoding/json"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/testing/servertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/usertest"
)

// shopTools are a refund, and a hold that can be undone. The caller carries out each.
const shopTools = `tools:
  - {name: refund, class: financial, executor: caller, schema: {type: object}}
  - {name: release, class: reversible_write, executor: caller, schema: {type: object}}
  - name: hold
    class: reversible_write
    executor: caller
    schema: {type: object}
    undo: {tool: release, arguments: {order: arguments.order, ticket: result.ticket}}
`

type payment struct {
	Order string `json:"order"`
	Cents int    `json:"cents"`
}

func keyed(tool domain.ToolName, order string) domain.CallRequest {
	request := usertest.Use(tool, payment{order, 500})
	request.Key = order
	return request
}

var executed = domain.ReportRequest{Outcome: domain.ProposalExecuted, Result: json.RawMessage(`{"ticket":"T7"}`)}

func TestGovernedKeyAndClaimHaveOneWinner(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database storetest.Database) {
		s, ctx := servertest.New(t, servertest.Setup{Database: database, Config: shopTools}), t.Context()
		approved := func(tool domain.ToolName, order string) domain.Proposal {
			proposal := s.Proposal(s.Submit(s.External(), keyed(tool, order)).ProposalID)
			s.Approve(proposal)
			return proposal
		}
		var racing sync.WaitGroup
		runs := []domain.Run{s.External(), s.External(), s.External(), s.External()}
		calls := make([]domain.Call, len(runs))
		for i, run := range runs {
			racing.Go(func() { calls[i] = s.Submit(run, keyed("refund", "A1")) })
		}
		racing.Wait()
		for _, call := range calls {
			require.Equal(t, calls[0].ID, call.ID)
		}
		require.Len(t, must(s.API.ListProposals(ctx, domain.ProposalFilter{}).All())(t), 1)
		changed := usertest.Use("refund", payment{"A1", 501})
		changed.Key = "A1"
		assert.Equal(t, domain.CodeKeyReused, usertest.Refusal(s.API.SubmitCall(ctx, runs[0].ID, changed)))

		proposal := s.Proposal(calls[0].ProposalID)
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ClaimProposal(ctx, proposal.ID)), "pending")
		s.Approve(proposal)
		must(s.API.PauseRun(ctx, proposal.RunID))(t)
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ClaimProposal(ctx, proposal.ID)), "paused")
		assert.False(t, must(s.API.GetCall(ctx, proposal.RunID, proposal.CallID, 0))(t).Claimable)
		must(s.API.ResumeRun(ctx, proposal.RunID, domain.ResumeRequest{}))(t)
		assert.True(t, must(s.API.GetCall(ctx, proposal.RunID, proposal.CallID, 0))(t).Claimable)

		other := s.As(must(s.API.CreateToken(ctx, domain.TokenRequest{Name: "other", Tools: []domain.ToolName{"refund"}}))(t).Secret).API
		theirRun, repeat, err := other.SubmitAlone(ctx, keyed("refund", "A1"))
		require.NoError(t, err)
		assert.Equal(t, proposal.CallID, repeat.ID)
		assert.False(t, repeat.Claimable)
		assert.Equal(t, domain.CodeNotFound, usertest.Refusal(other.ClaimProposal(ctx, proposal.ID)))

		codes := make([]domain.Code, 8)
		for i := range codes {
			racing.Go(func() { codes[i] = usertest.Refusal(s.API.ClaimProposal(ctx, proposal.ID)) })
		}
		racing.Wait()
		tally := map[domain.Code]int{}
		for _, code := range codes {
			tally[code]++
		}
		assert.Equal(t, map[domain.Code]int{"": 1, domain.CodeAlreadyClaimed: 7}, tally)
		assert.Equal(t, domain.CodeNotFound, usertest.Refusal(other.ReportProposal(ctx, proposal.ID, executed)))
		must(s.API.ReportProposal(ctx, proposal.ID, executed))(t)
		assert.JSONEq(t, string(executed.Result), string(must(other.GetCall(ctx, theirRun, repeat.ID, 0))(t).Result))

		cancelled := approved("refund", "A2")
		must(s.API.CancelRun(ctx, cancelled.RunID))(t)
		assert.Equal(t, domain.CodeWrongState, usertest.Refusal(s.API.ClaimProposal(ctx, cancelled.ID)), "cancelled")
		assert.Equal(t, "tool", usertest.Blamed(s.API.CreateGrant(ctx, usertest.GrantFor("refund", "true"))), "no grant covers a financial tool")

		held := approved("hold", "A3")
		must(s.API.ClaimProposal(ctx, held.ID))(t)
		must(s.API.ReportProposal(ctx, held.ID, executed))(t)
		undo := must(s.API.UndoProposal(ctx, held.ID))(t)
		undoing := s.Pending(s.Await(domain.Run{ID: undo.RunID}, domain.RunWaiting, domain.WaitApproval))[0]
		s.Approve(undoing)
		assert.JSONEq(t, `{"order": "A3", "ticket": "T7"}`, string(must(s.API.ClaimProposal(ctx, undoing.ID))(t).Arguments))
		must(s.API.ReportProposal(ctx, undoing.ID, executed))(t)
		assert.Equal(t, "It was undone.", s.Await(domain.Run{ID: undoing.RunID}, domain.RunCompleted, "").Answer)
	})
}
