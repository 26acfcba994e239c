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
func heldBatch(t *testing.T, size int) (*bench, []domain.ProposalID) {
	t.Helper()
	b, ids := external(t), make([]domain.ProposalID, size)
	b.shape = func(a *domain.Action) { a.Recovery = domain.RecoverNever }
	for i := range ids {
		ids[i] = b.approve(b.propose())
	}
	b.report(b.claim(), noAnswer)
	b.report(b.claim(), noAnswer)
	return b, ids
}

// beside returns another run of the same owner's, with an approved mail.
func (b *bench) beside(shape func(*domain.Action)) *bench {
	other := external(b.t)
	other.run.ID, other.holds, other.Now, other.shape = domain.RunID("run_beside_"+b.random()), b.holds, b.Now, shape
	other.approve(other.propose())
	return other
}

func (b *bench) tally() map[domain.ProposalStatus]int {
	counts := map[domain.ProposalStatus]int{}
	for _, proposal := range b.proposals {
		counts[proposal.Status]++
	}
	return counts
}

func (b *bench) sendAll() {
	for b.task(domain.StepRelay) != nil {
		b.report(b.claim(), nil)
	}
}

func TestTwoUnknownOutcomesHoldTheRestAndFourProbesAreAllThatGoUnasked(t *testing.T) {
	t.Parallel()
	b, _ := heldBatch(t, 12)
	for _, wait := range []time.Duration{2 * time.Minute, 10 * time.Minute, time.Hour, 6 * time.Hour} {
		require.Equal(t, "sends_held", b.standing())
		require.Empty(t, b.due.Tasks)
		require.Equal(t, b.Now.Add(wait), b.run.Delay.RetryAt)
		require.Equal(t, start, b.run.Delay.Since)
		b.waitForTimer()
		b.report(b.claim(), noAnswer)
	}
	b.wait(12 * time.Hour)
	assert.Empty(t, b.due.Tasks)
	assert.True(t, b.run.Delay.NeedsRetry)
	assert.Equal(t, 2, b.count(domain.EventRunDelayed), "the owner hears of the hold, and that it now needs them")
	assert.Equal(t, map[domain.ProposalStatus]int{domain.ProposalUnknown: 6, domain.ProposalApproved: 6}, b.tally())

	require.NoError(t, b.retry())
	b.report(b.claim(), noAnswer)
	require.Empty(t, b.due.Tasks, "a retry is for one")
	require.NoError(t, b.retry())
	b.sendAll()
	assert.Equal(t, map[domain.ProposalStatus]int{domain.ProposalUnknown: 7, domain.ProposalExecuted: 5}, b.tally())
	assert.Nil(t, b.run.Delay)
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
		b := external(t)
		for range 4 {
			b.approve(b.propose())
		}
		for _, outcome := range tc.outcomes {
			b.wait(time.Second)
			b.report(b.claim(), outcome)
		}
		assert.Equal(t, tc.held, b.task(domain.StepRelay) == nil, name)
	}
}

func TestHoldIsForOneToolOnOneAccountInEveryRun(t *testing.T) {
	t.Parallel()
	b, _ := heldBatch(t, 2)
	assert.Equal(t, "sends_held", b.beside(nil).standing())
	assert.Equal(t, "running", b.beside(func(a *domain.Action) { a.Target = "gmail:other@example.org" }).standing())
	assert.Equal(t, "running", b.beside(func(a *domain.Action) { a.Tool = domain.ToolMailLabel }).standing())
}

func TestOneProbeGoesThoughSeveralRunsHaveBegunIt(t *testing.T) {
	t.Parallel()
	b, _ := heldBatch(t, 3)
	other := b.beside(nil)
	b.waitForTimer()
	other.waitForTimer()
	late := other.acquire(domain.StepRelay)
	probe := b.claim()

	claimed, err := other.tryClaim(late, other.proposals[0].Terms)
	require.NoError(t, err)
	assert.False(t, claimed)
	assert.Equal(t, "sends_held", other.standing())

	b.report(probe, nil)
	other.review()
	other.sendAll()
	assert.Equal(t, domain.ProposalExecuted, other.proposals[0].Status)
}

func TestRetryingManyRunsRisksOneMail(t *testing.T) {
	t.Parallel()
	b, _ := heldBatch(t, 3)
	other, probed := b.beside(nil), map[domain.HoldName]bool{}
	for _, run := range []*bench{b, other} {
		run.must(func(s *runstate.RunState) error { return s.RetryAmong(owner, probed) })
	}
	assert.Empty(t, other.due.Tasks)
	b.report(b.claim(), noAnswer)
	other.review()
	assert.Empty(t, other.due.Tasks)
}

func TestProbeThatNeverReachedTheServiceIsTriedAgainSoon(t *testing.T) {
	t.Parallel()
	b, _ := heldBatch(t, 4)
	b.waitForTimer()
	b.report(b.claim(), gmailDown)
	assert.Equal(t, "outage", b.standing())
	b.wait(time.Second)
	b.report(b.claim(), noAnswer)
	assert.Equal(t, 10*time.Minute, b.run.Delay.RetryAt.Sub(b.Now), "the two tries were one probe")
}

func TestProofThatAMailWentEndsTheHold(t *testing.T) {
	t.Parallel()
	b, ids := heldBatch(t, 3)
	require.NoError(t, b.settle(owner, ids[0], domain.ProposalFailed))
	assert.Equal(t, "sends_held", b.standing(), "a mail that did not go shows that the service was down")
	require.NoError(t, b.settle(owner, ids[1], domain.ProposalExecuted))
	assert.NotNil(t, b.task(domain.StepRelay))
}

func TestProofOfAnOlderMailDoesNotEndTheHold(t *testing.T) {
	t.Parallel()
	b := external(t)
	older := b.approve(b.propose())
	for _, outcome := range []*domain.Error{noAnswer, nil, noAnswer, noAnswer} {
		b.approve(b.propose())
		b.wait(time.Second)
		b.report(b.claim(), outcome)
	}
	require.NoError(t, b.settle(owner, older, domain.ProposalExecuted))
	assert.Nil(t, b.task(domain.StepRelay))
}

func TestHeldMailCanStillBeRejectedAndItsRunCancelled(t *testing.T) {
	t.Parallel()
	b, ids := heldBatch(t, 4)
	require.NoError(t, b.reject(owner, ids[2]))
	assert.Equal(t, "sends_held", b.standing())
	require.NoError(t, b.cancel())
	assert.Equal(t, domain.ProposalVoid, b.proposal(ids[3]).Status)
	assert.True(t, b.due.Closed)
}
