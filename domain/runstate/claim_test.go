package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

func TestNothingIsClaimedAfterTheRightHasGone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		upset func(*bench, domain.ProposalID)
		want  domain.ProposalStatus
	}{
		"pause":        {func(b *bench, _ domain.ProposalID) { require.NoError(b.t, b.pause()) }, domain.ProposalApproved},
		"cancel":       {func(b *bench, _ domain.ProposalID) { require.NoError(b.t, b.cancel()) }, domain.ProposalVoid},
		"rejection":    {func(b *bench, id domain.ProposalID) { require.NoError(b.t, b.reject(owner, id)) }, domain.ProposalRejected},
		"expiry":       {func(b *bench, id domain.ProposalID) { b.Now = b.proposal(id).ExpiresAt }, domain.ProposalExpired},
		"deadline":     {func(b *bench, _ domain.ProposalID) { b.Now = b.run.Deadline }, domain.ProposalVoid},
		"new revision": {func(b *bench, _ domain.ProposalID) { b.LatestRevision++ }, domain.ProposalVoid},
		"new policy":   {func(b *bench, _ domain.ProposalID) { b.Policy.Version++ }, domain.ProposalVoid},

		"row with no approval":      {func(b *bench, id domain.ProposalID) { b.proposal(id).Status = domain.ProposalPending }, domain.ProposalPending},
		"row with no decision":      {alter(func(p *domain.Proposal) { p.Decision = nil }), domain.ProposalVoid},
		"row with a no":             {alter(func(p *domain.Proposal) { p.Decision.Outcome = domain.ProposalRejected }), domain.ProposalVoid},
		"row decided by an agent":   {alter(func(p *domain.Proposal) { p.Decision.By = agentToken }), domain.ProposalVoid},
		"row with a failed verdict": {alter(func(p *domain.Proposal) { p.Verdict.Result = domain.Fail }), domain.ProposalVoid},
		"row with another verdict":  {alter(func(p *domain.Proposal) { p.Verdict.ID = "vrd_other" }), domain.ProposalVoid},
		"row with other terms and their digest": {alter(func(p *domain.Proposal) {
			p.Action = mailAction("Pay this other account.")
			p.Digest, _ = domain.DigestOfJSON(p.Terms)
		}), domain.ProposalVoid},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := external(t)
			id := b.approve(b.propose())
			lease := b.acquire(domain.StepRelay)
			tc.upset(b, id)

			claimed, _ := b.tryClaim(lease, b.proposal(id).Terms)
			assert.False(t, claimed)
			b.review()
			assert.Equal(t, tc.want, b.proposal(id).Status)
			assert.Nil(t, b.task(domain.StepRelay))
		})
	}
}

func alter(change func(*domain.Proposal)) func(*bench, domain.ProposalID) {
	return func(b *bench, id domain.ProposalID) { change(b.proposal(id)) }
}

func TestOneLeaseClaimsOnce(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	claimed, err := b.tryClaim(b.claim(), b.proposal(id).Terms)
	assert.False(t, claimed)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(err))
}

func TestReportDecidesTheOutcomeEvenWhenLate(t *testing.T) {
	t.Parallel()
	for code, want := range map[domain.Code]domain.ProposalStatus{
		"":                          domain.ProposalExecuted,
		domain.CodeRefused:          domain.ProposalFailed,
		domain.CodeUnavailable:      domain.ProposalApproved,
		domain.CodeRateLimited:      domain.ProposalApproved,
		domain.CodeConnectionNeeded: domain.ProposalApproved,
		domain.CodeOutcomeUnknown:   domain.ProposalUnknown,
		domain.CodeInternal:         domain.ProposalUnknown,
		domain.CodeInvalid:          domain.ProposalUnknown,
	} {
		for _, late := range []bool{false, true} {
			b := external(t)
			id := b.approve(b.propose())
			lease := b.claim()
			if late {
				_, acquired := b.tryAcquire(lease.Step)
				require.False(t, acquired, "a claimed action was tried again")
				require.Equal(t, domain.ProposalUnknown, b.proposal(id).Status)
			}
			var cause *domain.Error
			if code != "" {
				cause = fault(code)
			}
			b.report(lease, cause)
			assert.Equal(t, want, b.proposal(id).Status, "code %q, late %t", code, late)
			assert.Equal(t, want == domain.ProposalUnknown, b.task(domain.StepReconcile) != nil)
		}
	}
}

func TestOnlyTheClaimHolderReports(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	first := b.claim()
	b.report(first, fault(domain.CodeUnavailable))
	b.waitForTimer()
	second := b.claim()
	b.report(first, fault(domain.CodeUnavailable))
	assert.Equal(t, domain.ProposalExecuting, b.proposal(id).Status, "an earlier attempt released a later one's claim")

	b.tryAcquire(second.Step)
	b.report(second, fault(domain.CodeUnavailable))
	require.Equal(t, first.Fence, b.claim().Fence)
	b.report(first, fault(domain.CodeUnavailable))
	assert.Equal(t, domain.ProposalExecuting, b.proposal(id).Status, "an earlier step released a later one's claim")
}

func TestOwnersSettlementYieldsOnlyToAReceipt(t *testing.T) {
	t.Parallel()
	for _, outcome := range []domain.ProposalStatus{domain.ProposalFailed, domain.ProposalExecuted} {
		b := external(t)
		id := b.approve(b.propose())
		lease := b.claim()
		b.tryAcquire(lease.Step)
		require.NoError(t, b.settle(owner, id, outcome))

		b.report(lease, fault(domain.CodeUnavailable))
		assert.Equal(t, outcome, b.proposal(id).Status)
		assert.Empty(t, b.due.Tasks)
		assert.Zero(t, reportOn(b.events).Evidence.Proven, "the owner's word is no proof")

		b.report(lease, nil)
		assert.Equal(t, 1, reportOn(b.events).Evidence.Proven)
		assert.Equal(t, domain.ProposalExecuted, b.proposal(id).Status)
		assert.Equal(t, receipt.MessageID, b.proposal(id).Receipt.MessageID)
		assert.Contains(t, string(b.callOf(id).Result), receipt.MessageID)
	}
}

func TestEndedRunLooksForProofAndThenCloses(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	lease := b.claim()
	require.NoError(t, b.cancel())
	require.False(t, b.due.Closed)
	b.report(lease, fault(domain.CodeOutcomeUnknown))
	for range 10 {
		require.False(t, b.due.Closed)
		b.lookInVain()
	}
	assert.True(t, b.due.Closed)
	assert.Equal(t, 511*time.Second, b.Now.Sub(start))
	assert.Equal(t, domain.ProposalUnknown, b.proposal(id).Status)
}

func TestOneSendAtATimeOnAnAccount(t *testing.T) {
	t.Parallel()
	b := external(t)
	b.approve(b.propose())
	second := b.approve(b.propose())
	require.Len(t, b.due.Tasks, 1)
	b.report(b.claim(), nil)
	assert.Equal(t, second, b.step(b.claim()).ProposalID)
}

// cutOff returns an action whose first try has an unknown outcome.
func cutOff(t *testing.T, recovery domain.Recovery) (*bench, domain.ProposalID) {
	b := external(t)
	b.shape = func(a *domain.Action) { a.Recovery = recovery }
	id := b.approve(b.propose())
	b.report(b.claim(), fault(domain.CodeOutcomeUnknown))
	b.wait(time.Minute)
	return b, id
}

func TestOnlyAnIdempotentActionIsTriedAgain(t *testing.T) {
	t.Parallel()
	b, id := cutOff(t, domain.RecoverNever)
	assert.Empty(t, b.due.Tasks)
	assert.Equal(t, domain.CallUnknown, b.callOf(id).Status)

	b, id = cutOff(t, domain.RecoverByRepeating)
	assert.Equal(t, domain.CallPending, b.callOf(id).Status)
	b.report(b.claim(), nil)
	assert.Equal(t, domain.CallDone, b.callOf(id).Status)
}

func TestWhateverStopsARepeatLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*bench){
		"cancel": func(b *bench) { require.NoError(t, b.cancel()) },
		"expiry": func(b *bench) { b.wait(domain.Day) },
		"policy": func(b *bench) { b.Policy.Version++ },
		"change": func(b *bench) {
			lease := b.acquire(domain.StepRelay)
			b.must(func(s *runstate.RunState) error { return s.Void(lease, fault(domain.CodeWorldChanged)) })
		},
		"refusals": func(b *bench) {
			b.report(b.claim(), fault(domain.CodeUnavailable))
			b.wait(time.Minute)
			b.report(b.claim(), fault(domain.CodeRefused))
		},
	} {
		b, id := cutOff(t, domain.RecoverByRepeating)
		stop(b)
		b.wait(time.Minute)
		assert.Empty(t, b.due.Tasks, name)
		assert.Equal(t, domain.ProposalUnknown, b.proposal(id).Status, name)
		assert.Equal(t, domain.CallUnknown, b.callOf(id).Status, name)
	}
}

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
