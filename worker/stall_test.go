package worker

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/internal/testing/brokertest"
	"github.com/countersign/countersign/internal/testing/storetest"
	"github.com/countersign/countersign/internal/testing/temporaltest"
	"github.com/countersign/countersign/workflows"
)

// astray is a run with an approved mail, whose workflow is on a queue of its own. To Temporal, a task that nobody polls for is as good as lost.
type astray struct {
	*brokertest.Rig
	t        *testing.T
	temporal client.Client
	sweep    *sweeper
}

func newAstray(t *testing.T, temporal client.Client) astray {
	r := brokertest.New(t, storetest.SQLite, storetest.External)
	r.Approve(r.Draft(""))
	require.NoError(t, (&signaler.Signaler{Temporal: temporal, TaskQueue: string(r.RunID), Store: r.Store}).Start(t.Context(), r.RunID))
	return astray{r, t, temporal, &sweeper{signals: &signaler.Signaler{Temporal: temporal, TaskQueue: t.Name(), Store: r.Store}}}
}

func (a astray) describe() *workflowservice.DescribeWorkflowExecutionResponse {
	return storetest.Must(a.temporal.DescribeWorkflowExecution(a.t.Context(), string(a.RunID), ""))(a.t)
}

func (s *stalls) age(passed time.Duration) {
	for id, first := range s.lastRound {
		s.lastRound[id] = sighting{first.moved, first.seen.Add(-passed)}
	}
}

// replacedAfter checks the workflow as if this long had passed since the last check.
func (a astray) replacedAfter(passed time.Duration) bool {
	a.sweep.runs.age(passed)
	require.NoError(a.t, a.sweep.check(a.t.Context()))
	return a.describe().GetExecutionConfig().GetTaskQueue().GetName() == a.sweep.signals.TaskQueue
}

// schedule has the workflow schedule one activity, which gets to a worker only if it is given.
func (a astray) schedule(step func(context.Context) error) {
	polling := worker.New(a.temporal, string(a.RunID), worker.Options{LocalActivityWorkerOnly: step == nil, MaxHeartbeatThrottleInterval: time.Millisecond})
	polling.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ workflows.Input) error {
		return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Hour), "step").Get(ctx, nil)
	}, workflow.RegisterOptions{Name: workflows.RunWorkflow})
	if step != nil {
		polling.RegisterActivityWithOptions(step, activity.RegisterOptions{Name: "step"})
	}
	require.NoError(a.t, polling.Start())
	a.t.Cleanup(polling.Stop)
	a.until(func() bool { return len(a.describe().GetPendingActivities()) == 1 })
}

func (a astray) until(holds func() bool) {
	require.Eventually(a.t, holds, patience, 20*time.Millisecond)
}

func (a astray) requireReplacedAndSent() {
	require.False(a.t, a.replacedAfter(0))
	require.False(a.t, a.replacedAfter(stallTime/2))
	require.True(a.t, a.replacedAfter(stallTime/2))
	a.t.Cleanup(storetest.Must(Start(a.t.Context(), a.sweep.signals, stepsOf(a.Rig)))(a.t))
	a.until(func() bool { return a.Run().Reason == domain.WaitCaller })
	assert.Len(a.t, a.Sent(), 1)
}

func TestSweepReplacesAWorkflowWhoseTaskTemporalHasLost(t *testing.T) {
	temporal := temporaltest.New(t).Client()

	t.Run("a workflow task", func(t *testing.T) { newAstray(t, temporal).requireReplacedAndSent() })
	t.Run("an activity", func(t *testing.T) {
		a := newAstray(t, temporal)
		a.schedule(nil)
		a.requireReplacedAndSent()
	})
	t.Run("of a routine", func(t *testing.T) {
		const id domain.RoutineID = "routine"
		require.NoError(t, (&signaler.Signaler{Temporal: temporal, TaskQueue: "lost"}).WakeRoutine(t.Context(), id))
		signals, watched := &signaler.Signaler{Temporal: temporal, TaskQueue: "polled"}, new(stalls)
		for _, want := range []string{"lost", "lost", "polled"} {
			watched.age(stallTime / 2)
			require.NoError(t, startEach(t.Context(), signals, watched, []domain.RoutineID{id}, signals.WakeRoutine))
			assert.Equal(t, want, storetest.Must(temporal.DescribeWorkflowExecution(t.Context(), string(id), ""))(t).GetExecutionConfig().GetTaskQueue().GetName())
		}
	})
	t.Run("and keeps an operator's cancellation", func(t *testing.T) {
		a := newAstray(t, temporal)
		require.NoError(t, temporal.CancelWorkflow(t.Context(), string(a.RunID), ""))
		require.False(t, a.replacedAfter(0))
		require.True(t, a.replacedAfter(stallTime))
		assert.Equal(t, domain.RunCancelled, a.Run().Status)
	})
	t.Run("but not while a step sends heartbeats", func(t *testing.T) {
		a := newAstray(t, temporal)
		a.schedule(func(ctx context.Context) error {
			for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
				activity.RecordHeartbeat(ctx)
			}
			return nil
		})
		lastBeat := func() time.Time { return a.describe().GetPendingActivities()[0].GetLastHeartbeatTime().AsTime() }
		for range 3 {
			require.False(t, a.replacedAfter(stallTime))
			seen := lastBeat()
			a.until(func() bool { return lastBeat().After(seen) })
		}
	})
	t.Run("nor while a step waits for its next try", func(t *testing.T) {
		a := newAstray(t, temporal)
		a.schedule(func(context.Context) error {
			return sdk.NewApplicationErrorWithOptions("down", "down", sdk.ApplicationErrorOptions{NextRetryDelay: time.Hour})
		})
		a.until(func() bool { return a.describe().GetPendingActivities()[0].GetAttempt() == 2 })
		require.False(t, a.replacedAfter(0))
		assert.False(t, a.replacedAfter(stallTime))
	})
	t.Run("nor while it waits for nothing but its owner", func(t *testing.T) {
		a := newAstray(t, temporal)
		stop := storetest.Must(Start(t.Context(), &signaler.Signaler{Temporal: temporal, TaskQueue: string(a.RunID), Store: a.Store}, stepsOf(a.Rig)))(t)
		t.Cleanup(stop)
		a.until(func() bool {
			now := a.describe()
			return len(a.Sent()) == 1 && len(now.GetPendingActivities()) == 0 && now.GetPendingWorkflowTask() == nil
		})
		require.False(t, a.replacedAfter(0))
		assert.False(t, a.replacedAfter(stallTime))
	})
}
