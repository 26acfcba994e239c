package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// shortestTimer keeps a Temporal clock that is ahead of the database's from making the workflow spin.
const shortestTimer = 100 * time.Millisecond

// Run drives one run until it has ended and every action is accounted for.
func Run(ctx workflow.Context, input Input) (Result, error) {
	r := &run{id: input.RunID, stale: true, cancelled: input.Cancelled}
	if err := workflow.SetQueryHandler(ctx, LiveQuery, r.live); err != nil {
		return Result{}, err
	}
	// A cancellation must not abandon a send in flight, so the work runs apart from it.
	work, stop := workflow.NewDisconnectedContext(ctx)
	defer stop()
	r.listen(work, ctx.Done())
	return r.drive(work)
}

type run struct {
	id       domain.RunID
	due      runstate.Due
	inFlight []flight
	// children are those whose workflows this execution has tried to start.
	children []domain.RunID
	// stale is set when the database may know more than due does; changed, when due or inFlight has moved.
	stale, changed bool
	cancelled      bool
	timerAt        time.Time
	stopTimer      workflow.CancelFunc
}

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
		idle := len(r.inFlight) == 0
		switch {
		case idle && r.due.Closed && r.cancelled:
			return Result{}, temporal.NewCanceledError()
		case idle && r.due.Closed:
			return Result{Status: r.due.Status}, nil
		case idle && historyFull(ctx):
			return Result{}, r.continueAsNew(ctx)
		case !historyFull(ctx):
			r.startTasks(ctx)
		}
		r.interruptDriver()
		r.setTimer(ctx)
		r.changed = false
		if err := workflow.Await(ctx, func() bool { return r.stale || r.changed }); err != nil {
			return Result{}, err
		}
	}
}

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
		if historyFull(ctx) && (len(r.inFlight) == 0 || workflow.Now(ctx).Sub(began) > longestAttempt) {
			return r.continueAsNew(ctx)
		}
		if err := workflow.Sleep(ctx, wait); err != nil {
			return err
		}
	}
}

func historyFull(ctx workflow.Context) bool { return workflow.GetInfo(ctx).GetContinueAsNewSuggested() }

func (r *run) continueAsNew(ctx workflow.Context) error {
	return workflow.NewContinueAsNewError(ctx, RunWorkflow, Input{RunID: r.id, Cancelled: r.cancelled})
}

// learn keeps the newest view. Activities that ran side by side can report out of order.
func (r *run) learn(due runstate.Due) {
	if due.Version >= r.due.Version {
		r.due = due
	}
	r.changed = true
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

func (r *run) live() (domain.Live, error) {
	live := domain.Live{Status: r.due.Status, Reason: r.due.Reason, Current: []domain.Task{}, Timers: append([]domain.Timer{}, r.due.Timers...)}
	for _, flight := range r.inFlight {
		live.Current = append(live.Current, flight.task)
	}
	return live, nil
}
