package runstate_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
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

var gmailDown = domain.Unavailablef("Gmail", "Gmail answered HTTP 503")

// failFor meets each try at a step with the fault, for this long. It stops when the next try is due.
func (b *bench) failFor(span time.Duration, kind domain.StepKind, cause *domain.Error) {
	for end := b.Now.Add(span); b.Now.Before(end) && !b.run.Status.Ended(); b.waitForTimer() {
		b.fail(b.acquire(kind), cause)
	}
}

func (b *bench) waitForTimer() { b.wait(b.due.WakeAt().Sub(b.Now)) }

func (b *bench) count(kind domain.EventType) (n int) {
	for _, event := range b.events {
		if event.Type == kind {
			n++
		}
	}
	return n
}

func TestOutageIsWaitedOutAndCostsOneStep(t *testing.T) {
	t.Parallel()
	for _, outage := range []time.Duration{20 * time.Second, 10 * time.Minute, 15 * time.Minute} {
		b := reading(t)
		b.failFor(outage, domain.StepTool, gmailDown)
		assert.LessOrEqual(t, b.Now.Sub(start), outage+30*time.Second)
		require.Equal(t, "outage", b.standing())
		assert.Equal(t, "Gmail", b.run.Delay.Service)
		assert.Equal(t, start, b.run.Delay.Since)
		assert.Equal(t, 1, b.count(domain.EventRunWaiting)-1, "the status flickered with each try") // It first waited for its caller.

		require.NoError(t, b.serve(b.acquire(domain.StepTool)))
		assert.Equal(t, "caller", b.standing())
		assert.Nil(t, b.run.Delay)
		assert.Equal(t, 1, b.run.Usage.Steps)
	}
}

func TestOnlyWhatPassesWithTimeIsWaitedOut(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		cause *domain.Error
		want  string
	}{
		"a service":       {gmailDown, "outage"},
		"the database":    {domain.Outage(), "outage"},
		"a full disk":     {domain.DiskFull("the database"), "outage"},
		"a limit":         {fault(domain.CodeRateLimited), "limit"},
		"a bad reply":     {fault(domain.CodeBadReply), "step_failed"},
		"our own fault":   {fault(domain.CodeInternal), "step_failed"},
		"an interruption": {domain.Interrupted(), "step_failed"},
	} {
		b := reading(t)
		for range domain.MaxFailures {
			b.wait(time.Minute)
			b.fail(b.acquire(domain.StepTool), tc.cause)
		}
		assert.Equal(t, tc.want, b.standing(), name)
		assert.Equal(t, tc.want == "step_failed", b.run.Delay == nil, name)
	}
}

func TestLongOutageIsWaitedOutUntilTheDeadlineInFewTries(t *testing.T) {
	t.Parallel()
	b := reading(t)
	b.failFor(8*domain.Day, domain.StepTool, gmailDown)
	assert.Equal(t, "expired", b.standing())
	assert.Equal(t, b.run.Deadline, b.Now)
	assert.Nil(t, b.run.Delay)
	assert.Less(t, len(b.steps[0].Attempts), 450)
}

func TestTimeThatTheServerWasOffDoesNotLengthenTheWait(t *testing.T) {
	t.Parallel()
	b := reading(t)
	b.fail(b.acquire(domain.StepTool), gmailDown)
	b.wait(2 * domain.Day)
	b.fail(b.acquire(domain.StepTool), gmailDown)
	assert.Equal(t, 2*time.Second, b.due.WakeAt().Sub(b.Now))
}

func TestOutageAfterALongLimitBeginsAnew(t *testing.T) {
	t.Parallel()
	b := reading(t)
	b.fail(b.acquire(domain.StepTool), &domain.Error{Code: domain.CodeRateLimited, RetryAt: start.Add(domain.Day)})
	assert.True(t, b.run.Delay.Lasting, "a day's wait is told at once")
	b.waitForTimer()
	b.fail(b.acquire(domain.StepTool), gmailDown)
	assert.Equal(t, b.Now, b.run.Delay.Since)
	assert.Equal(t, 2*time.Second, b.due.WakeAt().Sub(b.Now))
}

func TestOwnerIsToldOnceOfADelayThatLasts(t *testing.T) {
	t.Parallel()
	for name, causes := range map[string][]*domain.Error{
		"one fault":        {gmailDown},
		"two taking turns": {gmailDown, fault(domain.CodeRateLimited)},
	} {
		b := reading(t)
		for try := 0; b.Now.Sub(start) < time.Hour; try++ {
			b.fail(b.acquire(domain.StepTool), causes[try%len(causes)])
			require.Equal(t, b.due.WakeAt().Sub(start) >= runstate.LastingDelay, b.run.Delay.Lasting, name)
			b.waitForTimer()
		}
		var told []domain.NoticeKind
		for _, notice := range b.load().Notices(b.events) {
			told = append(told, notice.Kind)
		}
		assert.Equal(t, []domain.NoticeKind{domain.NoticeDelay}, told, name)
	}
}

func TestApprovalIsKeptThroughAnOutageUntilItExpires(t *testing.T) {
	t.Parallel()
	b := external(t)
	id := b.approve(b.propose())
	b.wait(domain.Day - time.Minute)
	b.fail(b.acquire(domain.StepRelay), gmailDown)
	assert.Equal(t, domain.ProposalApproved, b.proposal(id).Status)
	assert.Equal(t, b.proposal(id).ExpiresAt, b.run.Delay.ExpiresAt)
	assert.True(t, b.run.Delay.Lasting, "there is no time to see whether it lasts")

	b.wait(time.Minute)
	assert.Equal(t, domain.ProposalExpired, b.proposal(id).Status)
	assert.Contains(t, b.proposal(id).Error.Message, "approved but still waiting for Gmail")
	assert.NoError(t, b.proposal(id).RequireNotDone())
}

func TestApprovedMailGoesWhileTheModelIsDown(t *testing.T) {
	t.Parallel()
	b := agent(t)
	b.run.Model = "main"
	b.turn("", sendCall)
	id := b.propose()
	b.failFor(time.Minute, domain.StepModel, fault(domain.CodeUnavailable))
	assert.Equal(t, "the model main", b.run.Delay.Service)
	b.approve(id)
	b.report(b.claim(), nil)
	assert.Equal(t, domain.ProposalExecuted, b.proposal(id).Status)
	assert.Equal(t, "outage", b.standing())
}

func TestRepliesThatAreChargedAndBreakOffAreTriedSeldom(t *testing.T) {
	t.Parallel()
	b := agent(t)
	model := domain.ModelSpec{Name: "main", ContextTokens: 10_000, MaxOutputTokens: 1000}
	for _, tc := range []struct {
		began bool
		want  time.Duration
	}{{true, 4 * time.Second}, {true, 16 * time.Second}, {true, 64 * time.Second}, {false, 8 * time.Second}, {true, 256 * time.Second}} {
		lease := b.acquire(domain.StepModel)
		b.must(func(s *runstate.RunState) error {
			_, err := s.Reserve(lease, model, domain.Route{Model: model.Name}, policy.Limits{}, nil)
			require.NoError(t, err)
			return s.ReleaseReservation(lease, tc.began, fault(domain.CodeUnavailable))
		})
		b.fail(lease, fault(domain.CodeUnavailable))
		require.Equal(t, tc.want, b.due.WakeAt().Sub(b.Now))
		b.waitForTimer()
	}
}

func TestRetryEndsTheWaitButNotAPause(t *testing.T) {
	t.Parallel()
	b := reading(t)
	b.fail(b.acquire(domain.StepTool), gmailDown)
	require.Empty(t, b.due.Tasks)
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(b.change(func(s *runstate.RunState) error { return s.Retry(agentToken) })))
	require.NoError(t, b.retry())
	b.fail(b.acquire(domain.StepTool), gmailDown)

	require.NoError(t, b.pause())
	assert.Nil(t, b.run.Delay)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(b.retry()))
	assert.Empty(t, b.due.Tasks)
}

func TestWaitsAreAsTheManualSays(t *testing.T) {
	t.Parallel()
	b := reading(t)
	for _, tc := range []struct{ lasted, wait time.Duration }{{time.Hour, 2 * time.Minute}, {domain.Day, 20 * time.Minute}, {6 * domain.Day, time.Hour}} {
		b.failFor(start.Add(tc.lasted).Sub(b.Now), domain.StepTool, gmailDown)
		attempts := b.steps[0].Attempts
		assert.InEpsilon(t, tc.wait, b.Now.Sub(attempts[len(attempts)-1].StartedAt), 0.2, tc.lasted)
	}
}
