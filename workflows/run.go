package workflows

import (
	"errors"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

const (
	// TaskTimeout is the timeout of a workflow task. It adds to the time that a run needs to recover from a crash.
	TaskTimeout = 6 * time.Second
	// shortestTimer keeps a Temporal clock that is ahead of the database's from making the workflow spin.
	shortestTimer = 100 * time.Millisecond
)

// Run drives one run until it has ended and every action is accounted for.
func Run(ctx workflow.Context, input Input) (Result, error) {
	r := &run{id: input.RunID, stale: true, cancelled: input.Cancelled, attributes: input.Attributes}
	if err := workflow.SetQueryHandler(ctx, LiveQuery, r.live); err != nil {
		return Result{}, err
	}
	// A cancellation must not abandon a send in flight, so the work runs apart from it.
	work, stop := workflow.NewDisconnectedContext(ctx)
	defer stop()
	r.listen(work, ctx.Done())
	return r.drive(work)
}

// run is what one execution of the workflow remembers: the database's latest word on what is due, and what has been
// started because of it. A new execution needs none of it but what Input carries.
type run struct {
	id  domain.RunID
	due runstate.Due
	// stale is set when the database may know more than due does.
	stale bool
	// changed is set when an activity has returned a newer due.
	changed   bool
	cancelled bool

	started []startedStep
	// children are those whose workflows this execution has tried to start.
	children  []domain.RunID
	timerAt   time.Time
	stopTimer workflow.CancelFunc

	// attributes are the search attributes as Temporal has them, or nil if it has none.
	attributes *Attributes
	// stepsSinceWait counts the steps that were started since the run was last anything but running.
	stepsSinceWait int
}

// drive is the workflow's loop: learn what is due, start it, and wait for a result, a signal or the timer.
func (r *run) drive(ctx workflow.Context) (Result, error) {
	for {
		if r.stale {
			if err := r.review(ctx); err != nil {
				return Result{}, err
			}
			continue
		}
		if r.startChild(ctx) {
			continue
		}
		if !historyFull(ctx) {
			r.startSteps(ctx)
		}
		if err := r.describe(ctx); err != nil {
			return Result{}, err
		}
		switch idle := len(r.started) == 0; {
		case idle && r.due.Closed && r.cancelled:
			return Result{}, temporal.NewCanceledError()
		case idle && r.due.Closed:
			return Result{Status: r.due.Status}, nil
		case idle && historyFull(ctx):
			return Result{}, r.continueAsNew(ctx)
		}
		r.interruptDriver()
		r.setTimer(ctx)
		r.changed = false
		if err := workflow.Await(ctx, func() bool { return r.stale || r.changed }); err != nil {
			return Result{}, err
		}
	}
}

// listen marks the run as stale at every signal, and at a cancellation.
func (r *run) listen(ctx workflow.Context, cancellation workflow.ReceiveChannel) {
	selector := workflow.NewSelector(ctx)
	for _, signal := range Signals() {
		selector.AddReceive(workflow.GetSignalChannel(ctx, string(signal)), func(channel workflow.ReceiveChannel, _ bool) {
			channel.Receive(ctx, nil)
			r.stale = true
		})
	}
	workflow.Go(ctx, func(ctx workflow.Context) {
		for {
			selector.Select(ctx)
		}
	})
	workflow.Go(ctx, func(ctx workflow.Context) {
		cancellation.Receive(ctx, nil)
		r.stale, r.cancelled = true, true
	})
}

// review reads what is due, for as long as it takes. It does its own retries, since each adds to the history:
// in a long outage of the database the workflow must continue as new before Temporal terminates it for its size.
func (r *run) review(ctx workflow.Context) error {
	ctx = workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 30 * time.Second, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1},
	})
	began := workflow.Now(ctx)
	for wait := firstRetry; ; wait = min(2*wait, slowestRetry) {
		r.stale = false
		name := ReviewActivity
		if r.cancelled {
			name = CancelActivity
		}
		var due runstate.Due
		err := workflow.ExecuteLocalActivity(ctx, name, r.id).Get(ctx, &due)
		if err == nil {
			r.learn(due)
			return nil
		}
		if refusal, is := errors.AsType[*temporal.ApplicationError](err); is && refusal.NonRetryable() {
			return err
		}
		// Steps in flight cannot finish during an outage. They are left once every attempt that began before it has timed out.
		if historyFull(ctx) && (len(r.started) == 0 || workflow.Now(ctx).Sub(began) > longestAttempt) {
			return r.continueAsNew(ctx)
		}
		if err := workflow.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func historyFull(ctx workflow.Context) bool { return workflow.GetInfo(ctx).GetContinueAsNewSuggested() }

func (r *run) continueAsNew(ctx workflow.Context) error {
	return workflow.NewContinueAsNewError(ctx, RunWorkflow, Input{RunID: r.id, Cancelled: r.cancelled, Attributes: r.attributes})
}

// learn keeps the newest view. Activities that ran side by side can report out of order.
func (r *run) learn(due runstate.Due) {
	if due.Version >= r.due.Version {
		r.due = due
	}
	r.changed = true
}

// startChild starts the workflow of one child that may lack it, and reports whether there was one.
// The child is abandoned, so that it outlasts a continue-as-new: its pause, its end and its result all go through the database.
func (r *run) startChild(ctx workflow.Context) bool {
	i := slices.IndexFunc(r.due.Children, func(id domain.RunID) bool { return !slices.Contains(r.children, id) })
	if i < 0 {
		return false
	}
	child := Input{RunID: r.due.Children[i]}
	r.children = append(r.children, child.RunID)
	if r.attributes != nil {
		child.Attributes = &Attributes{Status: domain.RunRunning}
	}
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID: string(child.RunID), WorkflowTaskTimeout: TaskTimeout,
		ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON, WorkflowIDReusePolicy: enums.WORKFLOW_ID_REUSE_POLICY_REJECT_DUPLICATE,
		StaticSummary: childSummary(r.id), TypedSearchAttributes: child.Attributes.Typed(),
	})
	// It fails if the child has had a workflow before. If it has none now, the sweep gives it one.
	_ = workflow.ExecuteChildWorkflow(ctx, RunWorkflow, child).GetChildWorkflowExecution().Get(ctx, nil)
	return true
}

// setTimer keeps one timer, for the soonest moment at which the run changes by itself.
func (r *run) setTimer(ctx workflow.Context) {
	at := r.due.WakeAt()
	if at.Equal(r.timerAt) {
		return
	}
	if r.stopTimer != nil {
		r.stopTimer()
	}
	if r.timerAt, r.stopTimer = at, nil; at.IsZero() {
		return
	}
	ctx, r.stopTimer = workflow.WithCancel(ctx)
	timer := workflow.NewTimerWithOptions(ctx, max(at.Sub(workflow.Now(ctx)), shortestTimer),
		workflow.TimerOptions{Summary: string(r.due.Timers[0].Kind)})
	workflow.Go(ctx, func(ctx workflow.Context) {
		if timer.Get(ctx, nil) == nil {
			r.stale, r.timerAt = true, time.Time{}
		}
	})
}
