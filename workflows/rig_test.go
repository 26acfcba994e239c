package workflows_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/workflows"
)

var (
	input     = workflows.Input{RunID: "run_1"}
	errAway   = errors.New("the database is away")
	closed    = runstate.Due{Version: 100, Status: domain.RunCompleted, Closed: true}
	readTask  = domain.Task{RunID: input.RunID, Step: 1, Kind: domain.StepTool, Local: true}
	sendTask  = domain.Task{RunID: input.RunID, Step: 2, Kind: domain.StepRelay}
	modelTask = domain.Task{RunID: input.RunID, Step: 3, Kind: domain.StepModel}
)

func running(version int, tasks ...domain.Task) runstate.Due {
	return runstate.Due{Version: version, Status: domain.RunRunning, Tasks: tasks}
}

func waiting(version int, reason domain.Reason, timers ...domain.Timer) runstate.Due {
	return runstate.Due{Version: version, Status: domain.RunWaiting, Reason: reason, Timers: timers}
}

// rig runs a workflow on skipped time, with activities that the test writes.
type rig struct {
	*testsuite.TestWorkflowEnvironment
	began time.Time
	// reviews are the times, from the start, at which the workflow read what is due.
	reviews []time.Duration
}

func newRig() *rig {
	var suite testsuite.WorkflowTestSuite
	suite.SetLogger(silent)
	env := suite.NewTestWorkflowEnvironment()
	env.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunWorkflow})
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute}) // The default mistakes a busy machine for a deadlock.
	env.SetWorkflowRunTimeout(3 * time.Hour)
	env.SetTestTimeout(time.Minute)
	for _, name := range []string{workflows.RelayActivity, workflows.ModelTurnActivity} {
		env.RegisterActivityWithOptions(func(context.Context, domain.Task) (runstate.Due, error) { return away() }, activity.RegisterOptions{Name: name})
	}
	return &rig{TestWorkflowEnvironment: env, began: env.Now()}
}

func (r *rig) elapsed() time.Duration { return r.Now().Sub(r.began) }

func (r *rig) timer(kind domain.TimerKind, after time.Duration) domain.Timer {
	return domain.Timer{Kind: kind, At: r.began.Add(after)}
}

// serve registers a local activity.
func (r *rig) serve(name string, do func() (runstate.Due, error)) {
	r.RegisterActivityWithOptions(func(context.Context, any) (runstate.Due, error) { return do() }, activity.RegisterOptions{Name: name})
}

func away() (runstate.Due, error) { return runstate.Due{}, errAway }

// database answers the workflow's reviews with these, one each. After the last it is away.
func (r *rig) database(answers ...runstate.Due) {
	r.serve(workflows.ReviewActivity, func() (runstate.Due, error) {
		if r.reviews = append(r.reviews, r.elapsed()); len(r.reviews) > len(answers) {
			return away()
		}
		return answers[len(r.reviews)-1], nil
	})
}

// step expects one activity for a model's turn or a send, which takes this long.
func (r *rig) step(task domain.Task, takes time.Duration, due runstate.Due, err error) {
	name := workflows.RelayActivity
	if task.Kind == domain.StepModel {
		name = workflows.ModelTurnActivity
	}
	r.OnActivity(name, mock.Anything, task).After(takes).Return(due, err).Once()
}

func (r *rig) wakeAfter(delays ...time.Duration) {
	for _, delay := range delays {
		r.RegisterDelayedCallback(func() { r.SignalWorkflow(string(workflows.SignalWake), nil) }, delay)
	}
}

// completes runs the workflow, which must end with the run completed and every expected step done.
func (r *rig) completes(t *testing.T, input workflows.Input) {
	t.Helper()
	r.ExecuteWorkflow(workflows.RunWorkflow, input)
	var result workflows.Result
	require.NoError(t, r.GetWorkflowResult(&result))
	require.Equal(t, domain.RunCompleted, result.Status)
	r.AssertExpectations(t)
}

// continues runs the workflow, tells it after a while that its history is full, and returns the input of its successor.
func (r *rig) continues(t *testing.T, input workflows.Input, fullAfter time.Duration) (next workflows.Input) {
	t.Helper()
	r.RegisterDelayedCallback(func() { r.SetContinueAsNewSuggested(true) }, fullAfter)
	r.ExecuteWorkflow(workflows.RunWorkflow, input)
	var continued *workflow.ContinueAsNewError
	require.ErrorAs(t, r.GetWorkflowError(), &continued)
	require.NoError(t, converter.GetDefaultDataConverter().FromPayloads(continued.Input, &next))
	return next
}
