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
	for name, end := range map[string]func(*harness){
		"refused":   func(h *harness) { h.report(h.claim(), fault(domain.CodeRefused)) },
		"cancelled": func(h *harness) { require.NoError(t, h.cancel()) },
		"expired":   func(h *harness) { h.wait(400 * 24 * time.Hour) },
	} {
		h := external(t)
		approved, pending := h.approve(h.propose()), h.propose()
		end(h)
		assert.True(t, h.proposal(approved).NotDone, name)
		assert.False(t, h.proposal(pending).NotDone, name)
		dismiss := func(by domain.Actor) error {
			return h.changeProposal(approved, func(s *runstate.RunState, p *domain.Proposal) error { return s.Dismiss(by, p) })
		}
		assert.Equal(t, domain.CodeForbidden, domain.CodeOf(dismiss(agentToken)))
		require.NoError(t, dismiss(owner))
		assert.False(t, h.proposal(approved).NotDone, name)
	}
}

func TestAToolsOwnErrorIsUnknownAndIsNeitherRepeatedNorHeld(t *testing.T) {
	t.Parallel()
	h := external(t)
	h.shape = func(a *domain.Action) { a.Recovery = domain.RecoverByRepeating }
	for range runstate.UnknownsToHold + 1 {
		id := h.approve(h.propose())
		h.report(h.claim(), &domain.Error{Code: domain.CodeOutcomeUnknown, Answered: true})
		assert.Equal(t, domain.CallUnknown, h.callOf(id).Status)
	}
}

func TestChangeWithAForbiddenTransitionCannotBeCommitted(t *testing.T) {
	t.Parallel()
	h := external(t)
	h.approve(h.propose())
	lease := h.claim()
	s := h.load()
	require.NoError(t, s.Void(lease, fault(domain.CodeWorldChanged)))
	_, err := s.ChainEvents()
	assert.ErrorContains(t, err, "cannot go from executing to void")
}
