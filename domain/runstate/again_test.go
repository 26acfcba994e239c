package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestOnlyWhatWasApprovedAndDidNotHappenIsProposedAgain(t *testing.T) {
	t.Parallel()
	yes := &domain.Decision{Outcome: domain.ProposalApproved}
	for _, status := range []domain.ProposalStatus{domain.ProposalPending, domain.ProposalApproved, domain.ProposalExecuting, domain.ProposalExecuted,
		domain.ProposalFailed, domain.ProposalUnknown, domain.ProposalRejected, domain.ProposalExpired, domain.ProposalSuperseded, domain.ProposalVoid} {
		err := (&domain.Proposal{Status: status, Decision: yes}).RequireNotDone()
		assert.Equal(t, status == domain.ProposalFailed || status == domain.ProposalExpired, err == nil, status)
	}
	assert.Error(t, (&domain.Proposal{Status: domain.ProposalExpired}).RequireNotDone())

	callers := &domain.Proposal{Status: domain.ProposalFailed, Decision: yes}
	callers.Executor = domain.ExecutorCaller
	assert.ErrorContains(t, callers.RequireNotDone(), "must call it again")
}

func TestNoGrantCoversWhatIsProposedAgain(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.run.Contract.ProposesAgain = "prp_earlier"
	b.grant(grantRequest(toAda))
	assert.Equal(t, domain.ProposalPending, b.proposal(b.propose()).Status)
}
