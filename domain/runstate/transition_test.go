package runstate_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func TestChangeWithAForbiddenTransitionCannotBeCommitted(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.approve(b.propose())
	lease := b.claim()
	s := b.load()
	require.NoError(t, s.Void(lease, fault(domain.CodeWorldChanged)))
	_, err := s.ChainEvents()
	assert.ErrorContains(t, err, "cannot go from executing to void")
}
