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

func reading(t *testing.T) *harness {
	t.Helper()
	h := external(t)
	require.NoError(t, h.submit(readCall))
	return h
}

func TestFiveFailuresPauseTheRunAndRetryGivesFiveMore(t *testing.T) {
	t.Parallel()
	h := reading(t)
	for range 2 {
		for range domain.MaxFailures {
			h.fail(h.acquire(domain.StepTool), fault(domain.CodeBadReply))
		}
		require.Equal(t, "step_failed", h.reasonOrStatus())
		require.Empty(t, h.due.Tasks)
		require.NoError(t, h.retry())
	}
	assert.Nil(t, h.run.Error)
	assert.Len(t, h.steps[0].Attempts, 2*domain.MaxFailures)
	assert.ErrorContains(t, h.retry(), "no step has failed")
}

func TestRetryResumesARunWhoseFailedStepHasGone(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	h.fail(h.acquire(domain.StepRelay), fault(domain.CodeRefused))
	require.Equal(t, "step_failed", h.reasonOrStatus(), "a permanent fault is not tried again")
	require.NoError(t, h.reject(owner, id))
	require.NoError(t, h.retry())
	assert.Equal(t, "caller", h.reasonOrStatus())
}

func TestRateLimitWaitsLongerEachTimeAndNeverPauses(t *testing.T) {
	t.Parallel()
	h := reading(t)
	for _, tc := range []struct{ asked, want time.Duration }{
		{-time.Hour, time.Second}, {time.Millisecond, 2 * time.Second}, {time.Second, 4 * time.Second},
		{time.Hour, time.Hour}, {0, 16 * time.Second}, {0, 30 * time.Second}, {0, 30 * time.Second},
	} {
		h.fail(h.acquire(domain.StepTool), &domain.Error{Code: domain.CodeRateLimited, RetryAt: h.Now.Add(tc.asked)})
		require.Equal(t, "limit", h.reasonOrStatus())
		require.Equal(t, tc.want, h.due.WakeAt().Sub(h.Now))
		h.wait(tc.want)
	}
}

func TestStepWaitsForTheConnectionAndItsReturnRaisesTheVersion(t *testing.T) {
	t.Parallel()
	h := reading(t)
	h.fail(h.acquire(domain.StepTool), fault(domain.CodeConnectionNeeded))
	require.Equal(t, "connection", h.reasonOrStatus())
	require.NoError(t, h.submit(sendCall)) // The run's status will now stay as it is.
	require.Nil(t, h.task(domain.StepTool))

	before := h.due.Version
	h.ReadyProviders = []domain.Provider{"gmail"}
	h.review()
	assert.NotNil(t, h.task(domain.StepTool))
	assert.Greater(t, h.due.Version, before)
}

var gmailDown = domain.Unavailablef("Gmail", "Gmail answered HTTP 503")

// failFor meets each try at a step with the fault, for this long. It stops when the next try is due.
func (h *harness) failFor(span time.Duration, kind domain.StepKind, cause *domain.Error) {
	for end := h.Now.Add(span); h.Now.Before(end) && !h.run.Status.Ended(); h.waitForTimer() {
		h.fail(h.acquire(kind), cause)
	}
}

func (h *harness) waitForTimer() { h.wait(h.due.WakeAt().Sub(h.Now)) }

func (h *harness) count(kind domain.EventType) (n int) {
	for _, event := range h.events {
		if event.Type == kind {
			n++
		}
	}
	return n
}

func TestOutageIsWaitedOutAndCostsOneStep(t *testing.T) {
	t.Parallel()
	for _, outage := range []time.Duration{20 * time.Second, 10 * time.Minute, 15 * time.Minute} {
		h := reading(t)
		h.failFor(outage, domain.StepTool, gmailDown)
		assert.LessOrEqual(t, h.Now.Sub(start), outage+30*time.Second)
		require.Equal(t, "outage", h.reasonOrStatus())
		assert.Equal(t, "Gmail", h.run.Delay.Service)
		assert.Equal(t, start, h.run.Delay.Since)
		assert.Equal(t, 1, h.count(domain.EventRunWaiting)-1, "the status flickered with each try") // It first waited for its caller.

		require.NoError(t, h.serve(h.acquire(domain.StepTool)))
		assert.Equal(t, "caller", h.reasonOrStatus())
		assert.Nil(t, h.run.Delay)
		assert.Equal(t, 1, h.run.Usage.Steps)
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
		h := reading(t)
		for range domain.MaxFailures {
			h.wait(time.Minute)
			h.fail(h.acquire(domain.StepTool), tc.cause)
		}
		assert.Equal(t, tc.want, h.reasonOrStatus(), name)
		assert.Equal(t, tc.want == "step_failed", h.run.Delay == nil, name)
	}
}

func TestLongOutageIsWaitedOutUntilTheDeadlineInFewTries(t *testing.T) {
	t.Parallel()
	h := reading(t)
	h.failFor(8*domain.Day, domain.StepTool, gmailDown)
	assert.Equal(t, "expired", h.reasonOrStatus())
	assert.Equal(t, h.run.Deadline, h.Now)
	assert.Nil(t, h.run.Delay)
	assert.Less(t, len(h.steps[0].Attempts), 450)
}

func TestTimeThatTheServerWasOffDoesNotLengthenTheWait(t *testing.T) {
	t.Parallel()
	h := reading(t)
	h.fail(h.acquire(domain.StepTool), gmailDown)
	h.wait(2 * domain.Day)
	h.fail(h.acquire(domain.StepTool), gmailDown)
	assert.Equal(t, 2*time.Second, h.due.WakeAt().Sub(h.Now))
}

func TestOutageAfterALongLimitBeginsAnew(t *testing.T) {
	t.Parallel()
	h := reading(t)
	h.fail(h.acquire(domain.StepTool), &domain.Error{Code: domain.CodeRateLimited, RetryAt: start.Add(domain.Day)})
	assert.True(t, h.run.Delay.Lasting, "a day's wait is told at once")
	h.waitForTimer()
	h.fail(h.acquire(domain.StepTool), gmailDown)
	assert.Equal(t, h.Now, h.run.Delay.Since)
	assert.Equal(t, 2*time.Second, h.due.WakeAt().Sub(h.Now))
}

func TestOwnerIsToldOnceOfADelayThatLasts(t *testing.T) {
	t.Parallel()
	for name, causes := range map[string][]*domain.Error{
		"one fault":        {gmailDown},
		"two taking turns": {gmailDown, fault(domain.CodeRateLimited)},
	} {
		h := reading(t)
		for try := 0; h.Now.Sub(start) < time.Hour; try++ {
			h.fail(h.acquire(domain.StepTool), causes[try%len(causes)])
			require.Equal(t, h.due.WakeAt().Sub(start) >= runstate.LastingDelay, h.run.Delay.Lasting, name)
			h.waitForTimer()
		}
		var told []domain.NoticeKind
		for _, notice := range h.load().Notices(h.events) {
			told = append(told, notice.Kind)
		}
		assert.Equal(t, []domain.NoticeKind{domain.NoticeDelay}, told, name)
	}
}

func TestApprovalIsKeptThroughAnOutageUntilItExpires(t *testing.T) {
	t.Parallel()
	h := external(t)
	id := h.approve(h.propose())
	h.wait(domain.Day - time.Minute)
	h.fail(h.acquire(domain.StepRelay), gmailDown)
	assert.Equal(t, domain.ProposalApproved, h.proposal(id).Status)
	assert.Equal(t, h.proposal(id).ExpiresAt, h.run.Delay.ExpiresAt)
	assert.True(t, h.run.Delay.Lasting, "there is no time to see whether it lasts")

	h.wait(time.Minute)
	assert.Equal(t, domain.ProposalExpired, h.proposal(id).Status)
	assert.Contains(t, h.proposal(id).Error.Message, "approved but still waiting for Gmail")
	assert.NoError(t, h.proposal(id).RequireNotDone())
}

func TestApprovedMailGoesWhileTheModelIsDown(t *testing.T) {
	t.Parallel()
	h := agent(t)
	h.run.Model = "main"
	h.turn("", sendCall)
	id := h.propose()
	h.failFor(time.Minute, domain.StepModel, fault(domain.CodeUnavailable))
	assert.Equal(t, "the model main", h.run.Delay.Service)
	h.approve(id)
	h.report(h.claim(), nil)
	assert.Equal(t, domain.ProposalExecuted, h.proposal(id).Status)
	assert.Equal(t, "outage", h.reasonOrStatus())
}

func TestRepliesThatAreChargedAndBreakOffAreTriedSeldom(t *testing.T) {
	t.Parallel()
	h := agent(t)
	model := domain.ModelSpec{Name: "main", ContextTokens: 10_000, MaxOutputTokens: 1000}
	for _, tc := range []struct {
		began bool
		want  time.Duration
	}{{true, 4 * time.Second}, {true, 16 * time.Second}, {true, 64 * time.Second}, {false, 8 * time.Second}, {true, 256 * time.Second}} {
		lease := h.acquire(domain.StepModel)
		h.must(func(s *runstate.RunState) error {
			_, err := s.Reserve(lease, model, domain.Route{Model: model.Name}, policy.Limits{}, nil)
			require.NoError(t, err)
			return s.ReleaseReservation(lease, tc.began, fault(domain.CodeUnavailable))
		})
		h.fail(lease, fault(domain.CodeUnavailable))
		require.Equal(t, tc.want, h.due.WakeAt().Sub(h.Now))
		h.waitForTimer()
	}
}

func TestRetryEndsTheWaitButNotAPause(t *testing.T) {
	t.Parallel()
	h := reading(t)
	h.fail(h.acquire(domain.StepTool), gmailDown)
	require.Empty(t, h.due.Tasks)
	assert.Equal(t, domain.CodeForbidden, domain.CodeOf(h.change(func(s *runstate.RunState) error { return s.Retry(agentToken) })))
	require.NoError(t, h.retry())
	h.fail(h.acquire(domain.StepTool), gmailDown)

	require.NoError(t, h.pause())
	assert.Nil(t, h.run.Delay)
	assert.Equal(t, domain.CodeWrongState, domain.CodeOf(h.retry()))
	assert.Empty(t, h.due.Tasks)
}

func TestWaitsAreAsTheManualSays(t *testing.T) {
	t.Parallel()
	h := reading(t)
	for _, tc := range []struct{ lasted, wait time.Duration }{{time.Hour, 2 * time.Minute}, {domain.Day, 20 * time.Minute}, {6 * domain.Day, time.Hour}} {
		h.failFor(start.Add(tc.lasted).Sub(h.Now), domain.StepTool, gmailDown)
		attempts := h.steps[0].Attempts
		assert.InEpsilon(t, tc.wait, h.Now.Sub(attempts[len(attempts)-1].StartedAt), 0.2, tc.lasted)
	}
}
