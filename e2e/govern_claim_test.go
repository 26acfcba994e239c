package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
		assert.Equal(t, domain.CodeWorldChanged, s.outcome(redefined, domain.ProposalVoid).Error.Code)
	})
}
