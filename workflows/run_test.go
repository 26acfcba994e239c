package workflows_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/workflows"
)

var (
	input    = workflows.Input{RunID: "run_1"}
	errAway  = errors.New("the database is away")
	closed   = runstate.Due{Version: 2, Status: domain.RunCancelled, Closed: true}
	nothing  = runstate.Due{Version: 1, Status: domain.RunWaiting}
	readTask = domain.Task{RunID: input.RunID, Step: 1, Kind: domain.StepTool, Local: true}
	sendTask = domain.Task{RunID: input.RunID, Step: 1, Kind: domain.StepRelay}
)

// rig runs the workflow on skipped time, with activities that the test writes.
type rig struct {
	*testsuite.TestWorkflowEnvironment
	began time.Time
}

func newRig() rig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunWorkflow})
	env.SetWorkflowRunTimeout(3 * time.Hour)
	env.SetTestTimeout(time.Minute)
	return rig{env, env.Now()}
}

func (r rig) serve(name string, do func() (runstate.Due, error)) {
	r.RegisterActivityWithOptions(func(context.Context, any) (runstate.Due, error) { return do() }, activity.RegisterOptions{Name: name})
}

func (r rig) elapsed() time.Duration { return r.Now().Sub(r.began) }

func away() (runstate.Due, error) { return runstate.Due{}, errAway }

// onceThenAway answers one review before the outage begins.
func onceThenAway(due runstate.Due) func() (runstate.Due, error) {
	answered := false
	return func() (runstate.Due, error) {
		if answered {
			return away()
		}
		answered = true
		return due, nil
	}
}

func (r rig) wakeAfter(delay time.Duration) {
	r.RegisterDelayedCallback(func() { r.SignalWorkflow(string(workflows.SignalWake), nil) }, delay)
}

// continues runs the workflow, tells it after a while that its history is full, and returns the input of its successor.
func (r rig) continues(t *testing.T, fullAfter time.Duration) (next workflows.Input) {
	t.Helper()
	r.RegisterDelayedCallback(func() { r.SetContinueAsNewSuggested(true) }, fullAfter)
	r.ExecuteWorkflow(workflows.RunWorkflow, input)
	var continued *workflow.ContinueAsNewError
	require.ErrorAs(t, r.GetWorkflowError(), &continued)
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}

func TestReviewContinuesAsNewWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.serve(workflows.ReviewActivity, away)
	assert.Equal(t, input, r.continues(t, time.Hour))
	assert.InDelta(t, time.Hour, r.elapsed(), float64(10*time.Second))
}

// A review that has nothing to write succeeds on a full disk, while a step cannot take its lease.
func TestLocalStepThatKeepsFailingContinuesAsNew(t *testing.T) {
	t.Parallel()
	r, tries := newRig(), 0
	r.serve(workflows.ReviewActivity, func() (runstate.Due, error) { return runstate.Due{Tasks: []domain.Task{readTask}}, nil })
	r.serve(workflows.ToolCallActivity, func() (runstate.Due, error) { tries++; return away() })
	assert.Equal(t, input, r.continues(t, time.Hour))
	assert.Less(t, tries, 1500, "it backs off")
}

func TestStepInFlightIsLeftOnlyOnceItCannotStillHoldALease(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.serve(workflows.ReviewActivity, onceThenAway(runstate.Due{Tasks: []domain.Task{sendTask}}))
	r.serve(workflows.RelayActivity, away)
	// To the workflow, an activity that Temporal keeps retrying is one that takes long.
	r.OnActivity(workflows.RelayActivity, mock.Anything, mock.Anything).After(24*time.Hour).Return(closed, nil)
	r.wakeAfter(time.Second)
	assert.Equal(t, input, r.continues(t, time.Minute))
	assert.InDelta(t, 20*time.Minute, r.elapsed(), float64(15*time.Second))
}

func TestCancellationDuringAnOutageReachesTheNextWorkflow(t *testing.T) {
	t.Parallel()
	first := newRig()
	first.serve(workflows.ReviewActivity, onceThenAway(nothing))
	first.serve(workflows.CancelActivity, away)
	first.RegisterDelayedCallback(first.CancelWorkflow, time.Second)
	next := first.continues(t, time.Hour)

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
	assert.ErrorContains(t, r.GetWorkflowError(), "not_found")
}

// Each sweep starts another for as long as there is something to deliver.
func TestWebhookWorkflowEndsWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.serve(workflows.GatherActivity, away)
	r.ExecuteWorkflow(workflows.Webhook, domain.WebhookID("whk_1"))
	assert.ErrorContains(t, r.GetWorkflowError(), errAway.Error())
	assert.Less(t, r.elapsed(), 2*time.Minute)
}
