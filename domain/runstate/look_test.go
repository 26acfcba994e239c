package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// lost returns a mail whose send got no answer.
func lost(t *testing.T) (*bench, domain.ProposalID) {
	t.Helper()
	b := external(t)
	b.shape = func(a *domain.Action) { a.Recovery = domain.RecoverByLooking }
	id := b.approve(b.propose())
	b.report(b.claim(), noAnswer)
	return b, id
}

func (b *bench) askToLook(by domain.Actor, id domain.ProposalID) error {
	return b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		_, err := s.Look(by, p)
		return err
	})
}

func TestLookThatDidNotReachItsTargetDoesNotCount(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		cause *domain.Error
		ended bool
	}{
		"an outage":                 {gmailDown, false},
		"a limit":                   {fault(domain.CodeRateLimited), false},
		"an outage after a cancel":  {gmailDown, true},
		"no consent after a cancel": {fault(domain.CodeConnectionNeeded), true},
	} {
		b, id := lost(t)
		if tc.ended {
			require.NoError(t, b.cancel())
		}
		for ; b.Now.Sub(start) < time.Hour; b.waitForTimer() {
			b.fail(b.acquire(domain.StepReconcile), tc.cause)
		}
		assert.Zero(t, b.proposal(id).Claim.Looks, name)
		assert.Zero(t, b.proposal(id).LookedAt, name)
		require.NoError(t, b.reconcile(b.acquire(domain.StepReconcile), &receipt))
		assert.Equal(t, domain.ProposalExecuted, b.proposal(id).Status, name)
	}
}

func TestLookWaitsForTheConnection(t *testing.T) {
	t.Parallel()
	b, id := lost(t)
	b.fail(b.acquire(domain.StepReconcile), fault(domain.CodeConnectionNeeded))
	b.wait(domain.Day)
	require.Empty(t, b.due.Tasks)
	b.ReadyProviders = []domain.Provider{"gmail"}
	b.review()
	assert.NotNil(t, b.task(domain.StepReconcile))
	assert.Zero(t, b.proposal(id).Claim.Looks)
}

func TestEndedRunGivesUpLookingAfterAWeekOfOutage(t *testing.T) {
	t.Parallel()
	b, id := lost(t)
	require.NoError(t, b.cancel())
	for b.fail(b.acquire(domain.StepReconcile), gmailDown); !b.due.Closed; b.fail(b.acquire(domain.StepReconcile), gmailDown) {
		b.waitForTimer()
	}
	assert.WithinRange(t, b.Now, start.Add(7*domain.Day), start.Add(7*domain.Day+2*time.Hour))
	assert.Equal(t, domain.ProposalUnknown, b.proposal(id).Status)
}

func TestOwnerCanAskForOneMoreLookEvenWhenTheRunHasClosed(t *testing.T) {
	t.Parallel()
	b, id := lost(t)
	require.NoError(t, b.cancel())
	for !b.due.Closed {
		b.lookInVain()
	}
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.askToLook(agentToken, id)))

	b.wait(30 * domain.Day)
	require.NoError(t, b.askToLook(owner, id))
	require.NoError(t, b.askToLook(owner, id))
	require.Len(t, b.due.Tasks, 1)
	b.lookInVain()
	assert.True(t, b.due.Closed)
	assert.Equal(t, b.Now, b.proposal(id).LookedAt)

	require.NoError(t, b.askToLook(owner, id))
	b.fail(b.acquire(domain.StepReconcile), gmailDown)
	b.waitForTimer()
	require.NoError(t, b.reconcile(b.acquire(domain.StepReconcile), &receipt))
	assert.Equal(t, domain.ReceiptReconciled, b.proposal(id).Receipt.Source)
	assert.True(t, b.due.Closed)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.askToLook(owner, id)))
}

func TestNoLookIsMadeAtATargetThatCannotBeSearched(t *testing.T) {
	t.Parallel()
	b, id := cutOff(t, domain.RecoverNever)
	assert.ErrorContains(t, b.askToLook(owner, id), "cannot search")
}
