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
		upset func(*harness, domain.ProposalID)
		want  domain.ProposalStatus
	}{
		"pause":        {func(h *harness, _ domain.ProposalID) { require.NoError(h.t, h.pause()) }, domain.ProposalApproved},
		"cancel":       {func(h *harness, _ domain.ProposalID) { require.NoError(h.t, h.cancel()) }, domain.ProposalVoid},
		"rejection":    {func(h *harness, id domain.ProposalID) { require.NoError(h.t, h.reject(owner, id)) }, domain.ProposalRejected},
		"expiry":       {func(h *harness, id domain.ProposalID) { h.Now = h.proposal(id).ExpiresAt }, domain.ProposalExpired},
		"deadline":     {func(h *harness, _ domain.ProposalID) { h.Now = h.run.Deadline }, domain.ProposalVoid},
		"new revision": {func(h *harness, _ domain.ProposalID) { h.LatestRevision++ }, domain.ProposalVoid},
		"new policy":   {func(h *harness, _ domain.ProposalID) { h.Policy.Version++ }, domain.ProposalVoid},

		"row with no approval":      {func(h *harness, id domain.ProposalID) { h.proposal(id).Status = domain.ProposalPending }, domain.ProposalPending},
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
			h := external(t)
			id := h.approve(h.propose())
			lease := h.acquire(domain.StepRelay)
			tc.upset(h, id)

			claimed, _ := h.tryClaim(lease, h.proposal(id).Terms)
			assert.False(t, claimed)
			h.review()
			assert.Equal(t, tc.want, h.proposal(id).Status)
			assert.Nil(t, h.task(domain.StepRelay))
		})
	}
}

func alter(change func(*domain.Proposal)) func(*harness, domain.ProposalID) {
	return func(h *harness, id domain.ProposalID) { change(h.proposal(id)) }
}

func TestOneLeaseClaimsOnce(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	claimed, err := h.tryClaim(h.claim(), h.proposal(id).Terms)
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
			h := external(t)
			id := h.approve(h.propose())
			lease := h.claim()
			if late {
				_, acquired := h.tryAcquire(lease.Step)
				require.False(t, acquired, "a claimed action was tried again")
				require.Equal(t, domain.ProposalUnknown, h.proposal(id).Status)
			}
			var cause *domain.Error
			if code != "" {
				cause = fault(code)
			}
			h.report(lease, cause)
			assert.Equal(t, want, h.proposal(id).Status, "code %q, late %t", code, late)
			assert.Equal(t, want == domain.ProposalUnknown, h.task(domain.StepReconcile) != nil)
		}
	}
}

func TestOnlyTheClaimHolderReports(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	first := h.claim()
	h.report(first, fault(domain.CodeUnavailable))
	h.waitForTimer()
	second := h.claim()
	h.report(first, fault(domain.CodeUnavailable))
	assert.Equal(t, domain.ProposalExecuting, h.proposal(id).Status, "an earlier attempt released a later one's claim")

	h.tryAcquire(second.Step)
	h.report(second, fault(domain.CodeUnavailable))
	require.Equal(t, first.Fence, h.claim().Fence)
	h.report(first, fault(domain.CodeUnavailable))
	assert.Equal(t, domain.ProposalExecuting, h.proposal(id).Status, "an earlier step released a later one's claim")
}

func TestOwnersSettlementYieldsOnlyToAReceipt(t *testing.T) {
	t.Parallel()
	for _, outcome := range []domain.ProposalStatus{domain.ProposalFailed, domain.ProposalExecuted} {
		h := external(t)
		id := h.approve(h.propose())
		lease := h.claim()
		h.tryAcquire(lease.Step)
		require.NoError(t, h.settle(owner, id, outcome))

		h.report(lease, fault(domain.CodeUnavailable))
		assert.Equal(t, outcome, h.proposal(id).Status)
		assert.Empty(t, h.due.Tasks)
		assert.Zero(t, reportOn(h.events).Evidence.Proven, "the owner's word is no proof")

		h.report(lease, nil)
		assert.Equal(t, 1, reportOn(h.events).Evidence.Proven)
		assert.Equal(t, domain.ProposalExecuted, h.proposal(id).Status)
		assert.Equal(t, receipt.MessageID, h.proposal(id).Receipt.MessageID)
		assert.Contains(t, string(h.callOf(id).Result), receipt.MessageID)
	}
}

func TestEndedRunLooksForProofAndThenCloses(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	lease := h.claim()
	require.NoError(t, h.cancel())
	require.False(t, h.due.Closed)
	h.report(lease, fault(domain.CodeOutcomeUnknown))
	for range 10 {
		require.False(t, h.due.Closed)
		h.lookInVain()
	}
	assert.True(t, h.due.Closed)
	assert.Equal(t, 511*time.Second, h.Now.Sub(start))
	assert.Equal(t, domain.ProposalUnknown, h.proposal(id).Status)
}

func TestOneSendAtATimeOnAnAccount(t *testing.T) {
	t.Parallel()
	h := external(t)
	h.approve(h.propose())
	second := h.approve(h.propose())
	require.Len(t, h.due.Tasks, 1)
	h.report(h.claim(), nil)
	assert.Equal(t, second, h.step(h.claim()).ProposalID)
}

// cutOff returns an action whose first try has an unknown outcome.
func cutOff(t *testing.T, recovery domain.Recovery) (*harness, domain.ProposalID) {
	h := external(t)
	h.shape = func(a *domain.Action) { a.Recovery = recovery }
	id := h.approve(h.propose())
	h.report(h.claim(), fault(domain.CodeOutcomeUnknown))
	h.wait(time.Minute)
	return h, id
}

func TestOnlyAnIdempotentActionIsTriedAgain(t *testing.T) {
	t.Parallel()
	h, id := cutOff(t, domain.RecoverNever)
	assert.Empty(t, h.due.Tasks)
	assert.Equal(t, domain.CallUnknown, h.callOf(id).Status)

	h, id = cutOff(t, domain.RecoverByRepeating)
	assert.Equal(t, domain.CallPending, h.callOf(id).Status)
	h.report(h.claim(), nil)
	assert.Equal(t, domain.CallDone, h.callOf(id).Status)
}

func TestWhateverStopsARepeatLeavesTheOutcomeUnknown(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*harness){
		"cancel": func(h *harness) { require.NoError(t, h.cancel()) },
		"expiry": func(h *harness) { h.wait(domain.Day) },
		"policy": func(h *harness) { h.Policy.Version++ },
		"change": func(h *harness) {
			lease := h.acquire(domain.StepRelay)
			h.must(func(s *runstate.RunState) error { return s.Void(lease, fault(domain.CodeWorldChanged)) })
		},
		"refusals": func(h *harness) {
			h.report(h.claim(), fault(domain.CodeUnavailable))
			h.wait(time.Minute)
			h.report(h.claim(), fault(domain.CodeRefused))
		},
	} {
		h, id := cutOff(t, domain.RecoverByRepeating)
		stop(h)
		h.wait(time.Minute)
		assert.Empty(t, h.due.Tasks, name)
		assert.Equal(t, domain.ProposalUnknown, h.proposal(id).Status, name)
		assert.Equal(t, domain.CallUnknown, h.callOf(id).Status, name)
	}
}

// lost returns a mail whose send got no answer.
func lost(t *testing.T) (*harness, domain.ProposalID) {
	t.Helper()
	h := external(t)
	h.shape = func(a *domain.Action) { a.Recovery = domain.RecoverByLooking }
	id := h.approve(h.propose())
	h.report(h.claim(), noAnswer)
	return h, id
}

func (h *harness) askToLook(by domain.Actor, id domain.ProposalID) error {
	return h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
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
		h, id := lost(t)
		if tc.ended {
			require.NoError(t, h.cancel())
		}
		for ; h.Now.Sub(start) < time.Hour; h.waitForTimer() {
			h.fail(h.acquire(domain.StepReconcile), tc.cause)
		}
		assert.Zero(t, h.proposal(id).Claim.Looks, name)
		assert.Zero(t, h.proposal(id).LookedAt, name)
		require.NoError(t, h.reconcile(h.acquire(domain.StepReconcile), &receipt))
		assert.Equal(t, domain.ProposalExecuted, h.proposal(id).Status, name)
	}
}

func TestLookWaitsForTheConnection(t *testing.T) {
	t.Parallel()
	h, id := lost(t)
	h.fail(h.acquire(domain.StepReconcile), fault(domain.CodeConnectionNeeded))
	h.wait(domain.Day)
	require.Empty(t, h.due.Tasks)
	h.ReadyProviders = []domain.Provider{"gmail"}
	h.review()
	assert.NotNil(t, h.task(domain.StepReconcile))
	assert.Zero(t, h.proposal(id).Claim.Looks)
}

func TestEndedRunGivesUpLookingAfterAWeekOfOutage(t *testing.T) {
	t.Parallel()
	h, id := lost(t)
	require.NoError(t, h.cancel())
	for h.fail(h.acquire(domain.StepReconcile), gmailDown); !h.due.Closed; h.fail(h.acquire(domain.StepReconcile), gmailDown) {
		h.waitForTimer()
	}
	assert.WithinRange(t, h.Now, start.Add(7*domain.Day), start.Add(7*domain.Day+2*time.Hour))
	assert.Equal(t, domain.ProposalUnknown, h.proposal(id).Status)
}

func TestOwnerCanAskForOneMoreLookEvenWhenTheRunHasClosed(t *testing.T) {
	t.Parallel()
	h, id := lost(t)
	require.NoError(t, h.cancel())
	for !h.due.Closed {
		h.lookInVain()
	}
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.askToLook(agentToken, id)))

	h.wait(30 * domain.Day)
	require.NoError(t, h.askToLook(owner, id))
	require.NoError(t, h.askToLook(owner, id))
	require.Len(t, h.due.Tasks, 1)
	h.lookInVain()
	assert.True(t, h.due.Closed)
	assert.Equal(t, h.Now, h.proposal(id).LookedAt)

	require.NoError(t, h.askToLook(owner, id))
	h.fail(h.acquire(domain.StepReconcile), gmailDown)
	h.waitForTimer()
	require.NoError(t, h.reconcile(h.acquire(domain.StepReconcile), &receipt))
	assert.Equal(t, domain.ReceiptReconciled, h.proposal(id).Receipt.Source)
	assert.True(t, h.due.Closed)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.askToLook(owner, id)))
}

func TestNoLookIsMadeAtATargetThatCannotBeSearched(t *testing.T) {
	t.Parallel()
	h, id := cutOff(t, domain.RecoverNever)
	assert.ErrorContains(t, h.askToLook(owner, id), "cannot search")
}
