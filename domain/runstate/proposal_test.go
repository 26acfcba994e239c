package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func TestAnApprovedActionNeverEndsQuietly(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*bench){
		"refused":   func(b *bench) { b.report(b.claim(), fault(domain.CodeRefused)) },
		"cancelled": func(b *bench) { require.NoError(t, b.cancel()) },
		"expired":   func(b *bench) { b.wait(400 * 24 * time.Hour) },
	} {
		b := external(t)
		approved, pending := b.approve(b.propose()), b.propose()
		end(b)
		assert.True(t, b.proposal(approved).NotDone, name)
		assert.False(t, b.proposal(pending).NotDone, name)
		dismiss := func(by domain.Actor) error {
			return b.changeProposal(approved, func(s *runstate.RunState, p *domain.Proposal) error { return s.Dismiss(by, p) })
		}
		assert.Equal(t, domain.CodeForbidden, domain.CodeOf(dismiss(agentToken)))
		require.NoError(t, dismiss(owner))
		assert.False(t, b.proposal(approved).NotDone, name)
	}
}

func TestAToolsOwnErrorIsUnknownAndIsNeitherRepeatedNorHeld(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.shape = func(a *domain.Action) { a.Recovery = domain.RecoverByRepeating }
	for range runstate.UnknownsToHold + 1 {
		id := b.approve(b.propose())
		b.report(b.claim(), &domain.Error{Code: domain.CodeOutcomeUnknown, Answered: true})
		assert.Equal(t, domain.CallUnknown, b.callOf(id).Status)
	}
}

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
