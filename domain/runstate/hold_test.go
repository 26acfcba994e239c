package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var noAnswer = fault(domain.CodeOutcomeUnknown)

// heldBatch approves this many mails, of which the first two then have an unknown outcome. No proof is looked for.
func heldBatch(t *testing.T, size int) (*harness, []domain.ProposalID) {
	t.Helper()
	h, ids := external(t), make([]domain.ProposalID, size)
	h.shape = func(a *domain.Action) { a.Recovery = domain.RecoverNever }
	for i := range ids {
		ids[i] = h.approve(h.propose())
	}
	h.report(h.claim(), noAnswer)
	h.report(h.claim(), noAnswer)
	return h, ids
}

// beside returns another run of the same owner's, with an approved mail.
func (h *harness) beside(shape func(*domain.Action)) *harness {
	other := external(h.t)
	other.run.ID, other.holds, other.Now, other.shape = domain.RunID("run_beside_"+h.random()), h.holds, h.Now, shape
	other.approve(other.propose())
	return other
}

func (h *harness) tally() map[domain.ProposalStatus]int {
	counts := map[domain.ProposalStatus]int{}
	for _, proposal := range h.proposals {
		counts[proposal.Status]++
	}
	return counts
}

func (h *harness) sendAll() {
	for h.task(domain.StepRelay) != nil {
		h.report(h.claim(), nil)
	}
}

func TestTwoUnknownOutcomesHoldTheRestAndFourProbesAreAllThatGoUnasked(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 12)
	for _, wait := range []time.Duration{2 * time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour} {
		require.Equal(t, "sends_held", h.reasonOrStatus())
		require.Empty(t, h.due.Tasks)
		require.Equal(t, h.Now.Add(wait), h.run.Delay.RetryAt)
		require.Equal(t, start, h.run.Delay.Since)
		h.waitForTimer()
		h.report(h.claim(), noAnswer)
	}
	h.wait(12 * time.Hour)
	assert.Empty(t, h.due.Tasks)
	assert.True(t, h.run.Delay.NeedsRetry)
	assert.Equal(t, 2, h.count(domain.EventRunDelayed), "the owner hears of the hold, and that it now needs them")
	assert.Equal(t, map[domain.ProposalStatus]int{domain.ProposalUnknown: 6, domain.ProposalApproved: 6}, h.tally())

	require.NoError(t, h.retry())
	h.report(h.claim(), noAnswer)
	require.Empty(t, h.due.Tasks, "a retry is for one")
	require.NoError(t, h.retry())
	h.sendAll()
	assert.Equal(t, map[domain.ProposalStatus]int{domain.ProposalUnknown: 7, domain.ProposalExecuted: 5}, h.tally())
	assert.Nil(t, h.run.Delay)
}

func TestOnlyUnknownOutcomesInARowThatTheServiceCausedCount(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		outcomes []*domain.Error
		held     bool
	}{
		"two in a row":          {[]*domain.Error{noAnswer, noAnswer}, true},
		"a receipt between":     {[]*domain.Error{noAnswer, nil, noAnswer}, false},
		"a refusal between":     {[]*domain.Error{noAnswer, fault(domain.CodeRefused), noAnswer}, false},
		"no connection between": {[]*domain.Error{noAnswer, gmailDown, noAnswer}, true},
		"our own faults":        {[]*domain.Error{fault(domain.CodeInternal), domain.Outage()}, false},
	} {
		h := external(t)
		for range 4 {
			h.approve(h.propose())
		}
		for _, outcome := range tc.outcomes {
			h.wait(time.Second)
			h.report(h.claim(), outcome)
		}
		assert.Equal(t, tc.held, h.task(domain.StepRelay) == nil, name)
	}
}

func TestHoldIsForOneToolOnOneAccountInEveryRun(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 2)
	assert.Equal(t, "sends_held", h.beside(nil).reasonOrStatus())
	assert.Equal(t, "running", h.beside(func(a *domain.Action) { a.Target = "gmail:other@example.org" }).reasonOrStatus())
	assert.Equal(t, "running", h.beside(func(a *domain.Action) { a.Tool = domain.ToolMailLabel }).reasonOrStatus())
}

func TestOneProbeGoesThoughSeveralRunsHaveBegunIt(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 3)
	other := h.beside(nil)
	h.waitForTimer()
	other.waitForTimer()
	late := other.acquire(domain.StepRelay)
	probe := h.claim()

	claimed, err := other.tryClaim(late, other.proposals[0].Terms)
	require.NoError(t, err)
	assert.False(t, claimed)
	assert.Equal(t, "sends_held", other.reasonOrStatus())

	h.report(probe, nil)
	other.review()
	other.sendAll()
	assert.Equal(t, domain.ProposalExecuted, other.proposals[0].Status)
}

func TestRetryingManyRunsRisksOneMail(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 3)
	other, probed := h.beside(nil), map[domain.HoldName]bool{}
	for _, run := range []*harness{h, other} {
		run.must(func(s *runstate.RunState) error { return s.RetryAmong(owner, probed) })
	}
	assert.Empty(t, other.due.Tasks)
	h.report(h.claim(), noAnswer)
	other.review()
	assert.Empty(t, other.due.Tasks)
}

func TestRetryOfOneRunLeavesAnotherItsProbe(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 3)
	other := h.beside(nil)
	retry := func(s *runstate.RunState) error { return s.Retry(owner) }
	h.must(retry)
	first := h.acquire(domain.StepRelay)
	other.must(retry)
	second := other.acquire(domain.StepRelay)

	claimed, err := h.tryClaim(first, h.proposals[2].Terms)
	require.NoError(t, err)
	assert.True(t, claimed, "runs that were retried in turn would keep each other from ever sending")
	claimed, err = other.tryClaim(second, other.proposals[0].Terms)
	require.NoError(t, err)
	assert.False(t, claimed, "one probe answers both retries")
}

func TestProbeThatNeverReachedTheServiceIsTriedAgainSoon(t *testing.T) {
	t.Parallel()
	h, _ := heldBatch(t, 4)
	h.waitForTimer()
	h.report(h.claim(), gmailDown)
	assert.Equal(t, "outage", h.reasonOrStatus())
	h.wait(time.Second)
	h.report(h.claim(), noAnswer)
	assert.Equal(t, 10*time.Minute, h.run.Delay.RetryAt.Sub(h.Now), "the two tries were one probe")
}

func TestProofThatAMailWentEndsTheHold(t *testing.T) {
	t.Parallel()
	h, ids := heldBatch(t, 3)
	require.NoError(t, h.settle(owner, ids[0], domain.ProposalFailed))
	assert.Equal(t, "sends_held", h.reasonOrStatus(), "a mail that did not go shows that the service was down")
	require.NoError(t, h.settle(owner, ids[1], domain.ProposalExecuted))
	assert.NotNil(t, h.task(domain.StepRelay))
}

func TestProofOfAnOlderMailDoesNotEndTheHold(t *testing.T) {
	t.Parallel()
	h := external(t)
	older := h.approve(h.propose())
	for _, outcome := range []*domain.Error{noAnswer, nil, noAnswer, noAnswer} {
		h.approve(h.propose())
		h.wait(time.Second)
		h.report(h.claim(), outcome)
	}
	require.NoError(t, h.settle(owner, older, domain.ProposalExecuted))
	assert.Nil(t, h.task(domain.StepRelay))
}

func TestHeldMailCanStillBeRejectedAndItsRunCancelled(t *testing.T) {
	t.Parallel()
	h, ids := heldBatch(t, 4)
	require.NoError(t, h.reject(owner, ids[2]))
	assert.Equal(t, "sends_held", h.reasonOrStatus())
	require.NoError(t, h.cancel())
	assert.Equal(t, domain.ProposalVoid, h.proposal(ids[3]).Status)
	assert.True(t, h.due.Closed)
}
