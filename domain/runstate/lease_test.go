package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
)

func reading(t *testing.T) *bench {
	t.Helper()
	b := external(t)
	require.NoError(t, b.submit(readCall))
	return b
}

func TestFiveFailuresPauseTheRunAndRetryGivesFiveMore(t *testing.T) {
	t.Parallel()
	b := reading(t)
	for range 2 {
		for range domain.MaxFailures {
			b.fail(b.acquire(domain.StepTool), fault(domain.CodeBadReply))
		}
		require.Equal(t, "step_failed", b.standing())
		require.Empty(t, b.due.Tasks)
		require.NoError(t, b.retry())
	}
	assert.Nil(t, b.run.Error)
	assert.Len(t, b.steps[0].Attempts, 2*domain.MaxFailures)
	assert.ErrorContains(t, b.retry(), "no step has failed")
}

func TestRetryResumesARunWhoseFailedStepHasGone(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	b.fail(b.acquire(domain.StepRelay), fault(domain.CodeRefused))
	require.Equal(t, "step_failed", b.standing(), "a permanent fault is not tried again")
	require.NoError(t, b.reject(owner, id))
	require.NoError(t, b.retry())
	assert.Equal(t, "caller", b.standing())
}

func TestRateLimitWaitsLongerEachTimeAndNeverPauses(t *testing.T) {
	t.Parallel()
	b := reading(t)
	for _, tc := range []struct{ asked, want time.Duration }{
		{-time.Hour, time.Second}, {time.Millisecond, 2 * time.Second}, {time.Second, 4 * time.Second},
		{time.Hour, time.Hour}, {0, 16 * time.Second}, {0, 30 * time.Second}, {0, 30 * time.Second},
	} {
		b.fail(b.acquire(domain.StepTool), &domain.Error{Code: domain.CodeRateLimited, RetryAt: b.Now.Add(tc.asked)})
		require.Equal(t, "limit", b.standing())
		require.Equal(t, tc.want, b.due.WakeAt().Sub(b.Now))
		b.wait(tc.want)
	}
}

func TestStepWaitsForTheConnectionAndItsReturnRaisesTheVersion(t *testing.T) {
	t.Parallel()
	b := reading(t)
	b.fail(b.acquire(domain.StepTool), fault(domain.CodeConnectionNeeded))
	require.Equal(t, "connection", b.standing())
	require.NoError(t, b.submit(sendCall)) // The run's status will now stay as it is.
	require.Nil(t, b.task(domain.StepTool))

	before := b.due.Version
	b.ReadyProviders = []domain.Provider{"gmail"}
	b.review()
	assert.NotNil(t, b.task(domain.StepTool))
	assert.Greater(t, b.due.Version, before)
}
