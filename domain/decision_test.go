package domain_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/countersign/countersign/domain"
)

func TestProposalsSortByRunAndThenByCall(t *testing.T) {
	t.Parallel()
	of := func(run domain.RunID, call int) domain.Proposal {
		return domain.Proposal{Terms: domain.Terms{RunID: run}, CallNumber: call}
	}
	proposals := []domain.Proposal{of("z", 3), of("a", 2), of("z", 1), of("a", 1), of("z", 2)}
	domain.SortAsAsked(proposals)
	assert.Equal(t, []domain.Proposal{of("z", 1), of("z", 2), of("z", 3), of("a", 1), of("a", 2)}, proposals)
}

func TestATallyAddsUpSeveralRequests(t *testing.T) {
	t.Parallel()
	refused := domain.BatchItem{ID: "late", Error: domain.Errorf(domain.CodeWrongState, "it has expired")}
	var tally domain.BatchTally
	tally.Add(domain.BatchResult{Items: []domain.BatchItem{{Status: domain.ProposalApproved}, {Status: domain.ProposalPending}, refused}})
	tally.Add(domain.BatchResult{Items: []domain.BatchItem{{Status: domain.ProposalExecuted}, {Status: domain.ProposalRejected}}})
	assert.Equal(t, domain.BatchTally{Approved: 2, Rejected: 1, Endorsed: 1, Refused: []domain.BatchItem{refused}}, tally)
}
