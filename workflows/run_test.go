package workflows_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/temporal"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/workflows"
)

func TestRunIsReviewedAtItsSoonestTimer(t *testing.T) {
	t.Parallel()
	r := newRig()
	deadline := r.timer(domain.TimerDeadline, 2*time.Hour)
	r.database(waiting(1, domain.WaitApproval, r.timer(domain.TimerExpiry, time.Hour), deadline), waiting(2, domain.WaitCaller, deadline), closed)
	r.completes(t, input)
	assert.Equal(t, []time.Duration{0, time.Hour, 2 * time.Hour}, r.reviews)
}

func TestTimerIsReplacedOnlyWhenItsTimeChanges(t *testing.T) {
	t.Parallel()
	r, timers := newRig(), 0
	r.SetOnTimerScheduledListener(func(string, time.Duration) { timers++ })
	expiry, deadline := r.timer(domain.TimerExpiry, time.Hour), r.timer(domain.TimerDeadline, 2*time.Hour)
	r.database(waiting(1, domain.WaitApproval, expiry), waiting(2, domain.WaitApproval, expiry), waiting(3, domain.WaitCaller, deadline), closed)
	r.wakeAfter(time.Minute, 2*time.Minute)
	r.completes(t, input)
	assert.Equal(t, []time.Duration{0, time.Minute, 2 * time.Minute, 2 * time.Hour}, r.reviews)
	assert.Equal(t, 2, timers)
}

// Temporal's clock is a minute ahead of the database's, so the timer that has just fired is still to come.
func TestTimerInThePastDoesNotSpin(t *testing.T) {
	t.Parallel()
	r := newRig()
	early := waiting(1, domain.WaitApproval, r.timer(domain.TimerExpiry, -time.Minute))
	r.database(early, early, closed)
	r.completes(t, input)
	assert.Equal(t, []time.Duration{0, 100 * time.Millisecond, 200 * time.Millisecond}, r.reviews)
}

func TestEverySignalCausesOneReviewWhateverItClaims(t *testing.T) {
	t.Parallel()
	r, want := newRig(), []time.Duration{0}
	var answers []runstate.Due
	for i, signal := range workflows.Signals() {
		at := time.Duration(i+1) * time.Minute
		want, answers = append(want, at), append(answers, waiting(1, domain.WaitApproval))
		r.RegisterDelayedCallback(func() { r.SignalWorkflow(string(signal), running(1000, sendTask)) }, at)
	}
	r.RegisterDelayedCallback(func() { r.SignalWorkflow("no such signal", nil) }, time.Second)
	r.database(append(answers, closed)...)
	r.completes(t, input)
	assert.Equal(t, want, r.reviews)
}

// An activity that v0.1.0 started has no tool in its task. A second one for that step would take the send's lease away.
func TestStepIsNotStartedAgainUnderAnotherLabel(t *testing.T) {
	t.Parallel()
	r, labelled := newRig(), sendTask
	labelled.Tool, labelled.ProposalID = domain.ToolMailSend, "prp_1"
	r.database(running(1, sendTask), running(2, labelled))
	r.step(sendTask, time.Minute, closed, nil)
	r.wakeAfter(time.Second)
	r.completes(t, input)
	assert.Equal(t, []time.Duration{0, time.Second}, r.reviews)
}

func TestOlderResultDoesNotReplaceANewerOne(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(running(1, sendTask, modelTask))
	r.step(modelTask, time.Second, closed, nil)
	r.step(sendTask, time.Minute, running(2, modelTask), nil)
	r.completes(t, input)
	assert.Equal(t, time.Minute, r.elapsed())
}

func TestFailedStepCostsAReviewOnlyIfItDoesNotSayWhatIsDue(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(running(1, sendTask), closed)
	r.step(sendTask, time.Minute, runstate.Due{}, temporal.NewNonRetryableApplicationError("refused", "refused", nil, running(2, modelTask)))
	r.step(modelTask, time.Minute, runstate.Due{}, temporal.NewNonRetryableApplicationError("not_found", "not_found", nil))
	r.completes(t, input)
	assert.Equal(t, []time.Duration{0, 2 * time.Minute}, r.reviews)
}

func TestCancellationInterruptsTheModelAndWaitsForASend(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(running(1, sendTask, modelTask))
	r.serve(workflows.CancelActivity, func() (runstate.Due, error) {
		return runstate.Due{Version: 2, Status: domain.RunCancelled, Tasks: []domain.Task{sendTask}}, nil
	})
	r.step(modelTask, 15*time.Minute, closed, nil)
	r.step(sendTask, time.Minute, runstate.Due{Version: 3, Status: domain.RunCancelled, Closed: true}, nil)
	r.RegisterDelayedCallback(r.CancelWorkflow, time.Second)
	r.ExecuteWorkflow(workflows.RunWorkflow, input)
	assert.True(t, temporal.IsCanceledError(r.GetWorkflowError()), r.GetWorkflowError())
	assert.Equal(t, time.Minute, r.elapsed())
}

func TestFullHistoryWaitsForStepsInFlightAndStartsNoMore(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(running(1, sendTask), running(2, sendTask, modelTask))
	r.step(sendTask, 5*time.Minute, running(3, modelTask), nil)
	r.step(modelTask, 15*time.Minute, closed, nil)
	r.wakeAfter(2 * time.Minute)
	assert.Equal(t, input, r.continues(t, input, time.Minute))
	assert.Equal(t, 5*time.Minute, r.elapsed())
}

func TestReviewBacksOffAndGoesOnAfterAnOutage(t *testing.T) {
	t.Parallel()
	r, tries := newRig(), 0
	r.serve(workflows.ReviewActivity, func() (runstate.Due, error) {
		if tries++; r.elapsed() < 10*time.Minute {
			return away()
		}
		return closed, nil
	})
	r.completes(t, input)
	assert.InDelta(t, 10*time.Minute, r.elapsed(), float64(10*time.Second))
	assert.Less(t, tries, 70)
}

func TestReviewContinuesAsNewWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database()
	assert.Equal(t, input, r.continues(t, input, time.Hour))
	assert.InDelta(t, time.Hour, r.elapsed(), float64(10*time.Second))
}

// A review that has nothing to write succeeds on a full disk, while a step cannot take its lease.
func TestLocalStepThatKeepsFailingContinuesAsNew(t *testing.T) {
	t.Parallel()
	r, tries := newRig(), 0
	r.serve(workflows.ReviewActivity, func() (runstate.Due, error) { return running(1, readTask), nil })
	r.serve(workflows.ToolCallActivity, func() (runstate.Due, error) { tries++; return away() })
	assert.Equal(t, input, r.continues(t, input, time.Hour))
	assert.Less(t, tries, 1500, "it backs off")
}

func TestStepInFlightIsLeftOnlyOnceItCannotStillHoldALease(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(running(1, sendTask))
	// To the workflow, an activity that Temporal keeps retrying is one that takes long.
	r.step(sendTask, 24*time.Hour, closed, nil)
	r.wakeAfter(time.Second)
	assert.Equal(t, input, r.continues(t, input, time.Minute))
	assert.InDelta(t, 20*time.Minute, r.elapsed(), float64(15*time.Second))
}

func TestCancellationDuringAnOutageReachesTheNextWorkflow(t *testing.T) {
	t.Parallel()
	first := newRig()
	first.database(waiting(1, domain.WaitApproval))
	first.serve(workflows.CancelActivity, away)
	first.RegisterDelayedCallback(first.CancelWorkflow, time.Second)
	next := first.continues(t, input, time.Hour)

	second := newRig()
	second.serve(workflows.CancelActivity, func() (runstate.Due, error) { return closed, nil })
	second.ExecuteWorkflow(workflows.RunWorkflow, next)
	assert.True(t, temporal.IsCanceledError(second.GetWorkflowError()), second.GetWorkflowError())
}

func TestWorkflowOfARunThatTheDatabaseLacksFails(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.serve(workflows.ReviewActivity, func() (runstate.Due, error) {
		return runstate.Due{}, temporal.NewNonRetryableApplicationError("not_found", "not_found", nil)
	})
	r.ExecuteWorkflow(workflows.RunWorkflow, input)
	var failure *temporal.ApplicationError
	require.ErrorAs(t, r.GetWorkflowError(), &failure)
	assert.Equal(t, string(domain.CodeNotFound), failure.Type())
}
