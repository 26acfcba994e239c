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
