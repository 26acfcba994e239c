// Package worker is the part of a process that does the work of runs. It registers the workflows and the activities with
// Temporal and polls for their tasks. Beside that it runs the sweep, which makes up for signals and workflows that were lost,
// and does the chores that belong to no open run.
//
// Any number of workers can share one database and one Temporal.
package worker

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/activities"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/workflows"
)

// cachedWorkflows bounds memory, since the cache counts entries and not bytes. Others are replayed when they wake.
const cachedWorkflows = 500

// stopTimeout is how long a send in flight gets to be recorded at a shutdown.
const stopTimeout = 70 * time.Second

var options = worker.Options{
	// A cancellation reaches an activity only with a heartbeat.
	MaxHeartbeatThrottleInterval: time.Second,
	// After a crash, this is how long Temporal holds a task for the dead worker.
	StickyScheduleToStartTimeout: 2 * time.Second,
	// The default of a second mistakes a busy machine for a deadlock.
	DeadlockDetectionTimeout: 5 * time.Second,
	WorkerStopTimeout:        stopTimeout,
}

// Start starts a worker. Stopping it interrupts model and tool calls, and waits for a send in flight.
func Start(ctx context.Context, signals *signaler.Signaler, steps *activities.Activities) (stop func(), err error) {
	worker.SetStickyWorkflowCacheSize(cachedWorkflows)
	w := worker.New(signals.Temporal, signals.TaskQueue, options)
	register(w, steps)
	if err := w.Start(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	var sweeping sync.WaitGroup
	sweeping.Go(func() { (&sweeper{signals: signals}).run(ctx) })
	return func() {
		cancel()
		sweeping.Wait()
		w.Stop()
	}, nil
}

// registry is a worker, or Temporal's test environment.
type registry interface {
	RegisterWorkflowWithOptions(any, workflow.RegisterOptions)
	RegisterActivityWithOptions(any, activity.RegisterOptions)
}

func register(w registry, steps *activities.Activities) {
	w.RegisterWorkflowWithOptions(workflows.Run, workflow.RegisterOptions{Name: workflows.RunWorkflow})
	w.RegisterActivityWithOptions(steps.Review, named(workflows.ReviewActivity))
	w.RegisterActivityWithOptions(steps.Cancel, named(workflows.CancelActivity))
	w.RegisterActivityWithOptions(steps.ModelTurn, named(workflows.ModelTurnActivity))
	w.RegisterActivityWithOptions(steps.ToolCall, named(workflows.ToolCallActivity))
	w.RegisterActivityWithOptions(steps.Assurance, named(workflows.AssuranceActivity))
	w.RegisterActivityWithOptions(steps.Record, named(workflows.RecordActivity))
	w.RegisterActivityWithOptions(steps.Script, named(workflows.ScriptActivity))
	w.RegisterActivityWithOptions(steps.Act, named(workflows.RelayActivity))
	w.RegisterActivityWithOptions(steps.Reconcile, named(workflows.ReconcileActivity))
	w.RegisterWorkflowWithOptions(workflows.Routine, workflow.RegisterOptions{Name: workflows.RoutineWorkflow})
	w.RegisterActivityWithOptions(steps.AdvanceRoutine, named(workflows.AdvanceRoutineActivity))
	w.RegisterWorkflowWithOptions(workflows.Webhook, workflow.RegisterOptions{Name: workflows.WebhookWorkflow})
	w.RegisterActivityWithOptions(steps.GatherNotices, named(workflows.GatherActivity))
	w.RegisterActivityWithOptions(steps.PostWebhook, named(workflows.PostActivity))
}

func named(name string) activity.RegisterOptions { return activity.RegisterOptions{Name: name} }
