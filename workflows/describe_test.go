package workflows_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
	"github.com/countersign/countersign/workflows"
)

var withAttributes = workflows.Input{RunID: input.RunID, Attributes: &workflows.Attributes{Status: domain.RunRunning}}

// upserts collects each change of the search attributes, as "status reason".
func (r *rig) upserts() *[]string {
	var changes []string
	r.OnUpsertTypedSearchAttributes(mock.Anything).Run(func(arguments mock.Arguments) {
		attributes := arguments.Get(0).(temporal.SearchAttributes)
		status, _ := attributes.GetKeyword(temporal.NewSearchAttributeKeyKeyword(workflows.StatusAttribute))
		reason, _ := attributes.GetKeyword(temporal.NewSearchAttributeKeyKeyword(workflows.ReasonAttribute))
		changes = append(changes, strings.TrimSpace(status+" "+reason))
	}).Return(nil).Maybe()
	return &changes
}

func numbered(task domain.Task, step int) domain.Task {
	task.Step = step
	return task
}

// The run takes two turns and waits for approvals. One send follows, then two in a row, and after an answer a last turn.
func TestSearchAttributesChangeOnlyAroundWaits(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		input workflows.Input
		want  []string
	}{
		"Temporal has them":   {withAttributes, []string{"waiting approval", "running", "waiting question", "running", "completed"}},
		"Temporal lacks them": {input, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig()
			r.database(running(1, numbered(modelTask, 1)), running(4, numbered(sendTask, 3)), running(6, numbered(sendTask, 4)), running(9, numbered(modelTask, 6)))
			r.step(numbered(modelTask, 1), time.Second, running(2, numbered(modelTask, 2)), nil)
			r.step(numbered(modelTask, 2), time.Second, waiting(3, domain.WaitApproval), nil)
			r.step(numbered(sendTask, 3), time.Second, waiting(5, domain.WaitApproval), nil)
			r.step(numbered(sendTask, 4), time.Second, running(7, numbered(sendTask, 5)), nil)
			r.step(numbered(sendTask, 5), time.Second, waiting(8, domain.WaitQuestion), nil)
			r.step(numbered(modelTask, 6), time.Second, closed, nil)
			r.wakeAfter(time.Minute, 2*time.Minute, 3*time.Minute)
			changes := r.upserts()
			r.completes(t, tc.input)
			assert.Equal(t, tc.want, *changes)
		})
	}
}

func TestSearchAttributesReachTheNextWorkflow(t *testing.T) {
	t.Parallel()
	r := newRig()
	r.database(waiting(1, domain.WaitApproval), waiting(1, domain.WaitApproval))
	r.wakeAfter(time.Hour)
	assert.Equal(t, &workflows.Attributes{Status: domain.RunWaiting, Reason: domain.WaitApproval}, r.continues(t, withAttributes, time.Minute).Attributes)
}

func TestChildIsStartedOnceAndHasSearchAttributesIfItsParentDoes(t *testing.T) {
	t.Parallel()
	for _, parent := range []workflows.Input{input, withAttributes} {
		r, delegated := newRig(), waiting(1, domain.WaitChild)
		delegated.Children = []domain.RunID{"run_2"}
		// The second answer is the child's, and the others are the parent's.
		r.database(delegated, closed, delegated, closed)
		r.wakeAfter(time.Minute, 2*time.Minute)
		var children []workflows.Input
		r.SetOnChildWorkflowStartedListener(func(info *workflow.Info, _ workflow.Context, arguments converter.EncodedValues) {
			var child workflows.Input
			require.NoError(t, arguments.Get(&child))
			assert.Equal(t, string(child.RunID), info.WorkflowExecution.ID)
			children = append(children, child)
		})
		r.completes(t, parent)
		assert.Equal(t, []workflows.Input{{RunID: "run_2", Attributes: parent.Attributes}}, children)
	}
}

func TestLiveShowsTheStepsInFlightAndTheTimers(t *testing.T) {
	t.Parallel()
	r := newRig()
	deadline := r.timer(domain.TimerDeadline, time.Hour)
	r.database(runstate.Due{Version: 1, Status: domain.RunRunning, Tasks: []domain.Task{sendTask}, Timers: []domain.Timer{deadline}})
	r.step(sendTask, time.Minute, closed, nil)
	var live domain.Live
	r.RegisterDelayedCallback(func() {
		answer, err := r.QueryWorkflow(workflows.LiveQuery)
		require.NoError(t, err)
		require.NoError(t, answer.Get(&live))
	}, time.Second)
	r.completes(t, input)
	assert.Equal(t, []domain.Task{sendTask}, live.Current)
	require.Len(t, live.Timers, 1)
	assert.True(t, deadline.At.Equal(live.Timers[0].At))
}
