package workflows

import (
	"slices"
	"strconv"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// HeartbeatTimeout is how long a dead worker goes unnoticed. With a step's own timeout, it is the attempt's lease.
const HeartbeatTimeout = 8 * time.Second

const (
	// longestAttempt is the longest timeout of any step.
	longestAttempt = 20 * time.Minute
	// The wait between retries doubles from the first to the slowest.
	firstRetry, slowestRetry = time.Second, 10 * time.Second
	// localAttempts bounds a local step's retries, which add to the history. The workflow then reviews the run,
	// and starts the step again or continues as new.
	localAttempts = 5
)

// flight is a task whose activity has not finished.
type flight struct {
	task   domain.Task
	cancel workflow.CancelFunc
}

func activityFor(kind domain.StepKind) (name string, timeout time.Duration) {
	switch kind {
	case domain.StepModel:
		return ModelTurnActivity, longestAttempt
	case domain.StepAssurance:
		return AssuranceActivity, 3 * time.Minute
	case domain.StepRecord:
		return RecordActivity, time.Minute
	case domain.StepScript:
		return ScriptActivity, 5 * time.Minute
	case domain.StepRelay:
		return RelayActivity, 10 * time.Minute
	case domain.StepReconcile:
		return ReconcileActivity, 3 * time.Minute
	default:
		return ToolCallActivity, 5 * time.Minute
	}
}

// retryPolicy sets no limit: the database counts a step's failures, which a reset or a new workflow
// cannot forget, and while the database itself is away there is nothing better to do than wait.
// Temporal retries an ordinary activity without adding to the history.
func retryPolicy() *temporal.RetryPolicy {
	return &temporal.RetryPolicy{InitialInterval: firstRetry, BackoffCoefficient: 2, MaximumInterval: slowestRetry}
}

func (r *run) startTasks(ctx workflow.Context) {
	for _, task := range r.due.Tasks {
		if !slices.ContainsFunc(r.inFlight, func(f flight) bool { return f.task == task }) {
			r.start(ctx, task)
		}
	}
}

func (r *run) start(ctx workflow.Context, task domain.Task) {
	activity, cancel := workflow.WithCancel(ctx)
	r.inFlight = append(r.inFlight, flight{task, cancel})
	result := execute(activity, task)
	workflow.Go(ctx, func(ctx workflow.Context) {
		var due runstate.Due
		if err := result.Get(ctx, &due); err != nil {
			r.stale = true
		} else {
			r.learn(due)
		}
		r.inFlight = slices.DeleteFunc(r.inFlight, func(f flight) bool { return f.task == task })
		cancel()
	})
}

// execute spares a local step the round trip through Temporal, which costs several times what the step does.
func execute(ctx workflow.Context, task domain.Task) workflow.Future {
	name, timeout := activityFor(task.Kind)
	var summary string
	if task.Step > 0 {
		summary = "step " + strconv.Itoa(task.Step)
	}
	if task.Local {
		retries := retryPolicy()
		retries.MaximumAttempts = localAttempts
		return workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
			StartToCloseTimeout: timeout, ScheduleToCloseTimeout: domain.MaxDuration, RetryPolicy: retries, Summary: summary}), name, task)
	}
	return workflow.ExecuteActivity(workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		StartToCloseTimeout: timeout, HeartbeatTimeout: HeartbeatTimeout, RetryPolicy: retryPolicy(), Summary: summary}), name, task)
}

// interruptDriver stops the driver's work once the run can never use it. Relay's work is left to finish.
func (r *run) interruptDriver() {
	if !r.due.Status.Ended() && r.due.Reason != domain.PauseSuperseded {
		return
	}
	for _, flight := range r.inFlight {
		if flight.task.Kind.Drives() && !slices.Contains(r.due.Tasks, flight.task) {
			flight.cancel()
		}
	}
}
