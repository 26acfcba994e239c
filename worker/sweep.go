package worker

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/signaler"
	"github.com/countersign/countersign/workflows"
)

const (
	// sweepInterval is how often each worker looks for lost signals and timers, and for content that has passed its retention.
	sweepInterval = 5 * time.Second
	// callTimeout bounds each query, and the work on each run or webhook.
	callTimeout = time.Minute
	// timerGrace is how late a workflow's own timer may be before the sweep steps in.
	timerGrace = 2 * time.Second
	// These keep the cost of a sweep flat, however many runs there are.
	checksPerSweep, runsPerSweep = 20, 100
	// wipeRest times the length of a wipe passes before the next, since a wipe reads the whole file.
	wipeRest = 100
)

// sweeper mends what a crash can leave: a wake-up that was never delivered, a run or a routine without a workflow, or a lost task.
// It also erases the runs whose retention has ended, which outlasts their workflows, and expired memory,
// stores the reports of ended runs, and starts the delivery of what webhooks have yet to be told.
// Several may run at once, since doing any of this twice is harmless.
//
// Each job repeats on its own, so that one that waits for Temporal holds up none that needs only the database.
// Within a job, a run that fails or hangs does not keep the others from their turn. Each field below belongs to one job.
type sweeper struct {
	signals *signaler.Signaler
	// checked is the last run whose workflow was looked for. Each check goes on from there.
	checked domain.RunID
	// Each job that starts workflows watches its own for stalls.
	runs, routines, webhooks stalls
	// unerased is how many runs the last erasure failed on. They come first again, so the next takes that many more.
	unerased int
	// nextWipe is the earliest that it wipes the database's file again.
	nextWipe time.Time
}

// run returns once the context has ended.
func (s *sweeper) run(ctx context.Context) {
	var jobs sync.WaitGroup
	for name, job := range map[string]func(context.Context) error{
		"wake runs": s.wake, "wake routines": s.wakeRoutines, "check workflows": s.check, "deliver to webhooks": s.deliver,
		"erase runs": s.erase, "erase memories": s.forget, "wipe the file": s.wipe, "store reports": s.summarize,
	} {
		jobs.Go(func() { repeat(ctx, name, job) })
	}
	jobs.Wait()
}

func repeat(ctx context.Context, name string, job func(context.Context) error) {
	for {
		if err := job(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("the sweep will try again", "job", name, "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepInterval):
		}
	}
}

// each does the work on every item, with a timeout of its own. It returns how many failed, and the last error.
func each[Item any](ctx context.Context, items []Item, work func(context.Context, Item) error) (failed int, last error) {
	for _, item := range items {
		call, stop := context.WithTimeout(ctx, callTimeout)
		if err := work(call, item); err != nil {
			failed, last = failed+1, err
		}
		stop()
	}
	return failed, last
}

func (s *sweeper) wake(ctx context.Context) error {
	query, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	behind, queryErr := s.signals.Store.RunsToWake(query, timerGrace)
	_, err := each(ctx, behind, func(ctx context.Context, id domain.RunID) error {
		return s.signals.Signal(ctx, id, workflows.SignalWake)
	})
	return errors.Join(queryErr, err)
}

func (s *sweeper) wakeRoutines(ctx context.Context) error {
	query, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	overdue, queryErr := s.signals.Store.RoutinesToWake(query, timerGrace)
	return errors.Join(queryErr, startEach(ctx, s.signals, &s.routines, overdue, s.signals.WakeRoutine))
}

// check looks for the workflows of the next few runs. Workflows are seldom lost alone, so it goes on while it finds any missing.
func (s *sweeper) check(ctx context.Context) error {
	for {
		query, stop := context.WithTimeout(ctx, callTimeout)
		open, err := s.signals.Store.RunsNotClosed(query, s.checked, checksPerSweep)
		stop()
		if err != nil {
			return err
		}
		var missing bool
		_, err = each(ctx, open, func(ctx context.Context, id domain.RunID) error {
			health, err := s.signals.EnsureWorkflow(ctx, id)
			s.checked, missing = id, missing || health.Missing
			if !s.runs.note(string(id), health.Moved) {
				return err
			}
			return s.signals.Replace(ctx, id, health)
		})
		if len(open) < checksPerSweep {
			s.checked = ""
			s.runs.endRound()
			return err
		}
		if err != nil || !missing {
			return err
		}
	}
}

func (s *sweeper) deliver(ctx context.Context) error {
	query, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	untold, queryErr := s.signals.Store.WebhooksToTell(query)
	return errors.Join(queryErr, startEach(ctx, s.signals, &s.webhooks, untold, s.signals.StartWebhook))
}

func (s *sweeper) erase(ctx context.Context) error {
	query, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	expired, err := s.signals.Store.RunsToErase(query, s.unerased+runsPerSweep)
	if err != nil {
		return err
	}
	s.unerased, err = each(ctx, expired, s.signals.Store.EraseExpired)
	return err
}

func (s *sweeper) forget(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	return s.signals.Store.EraseExpiredMemories(ctx)
}

func (s *sweeper) summarize(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, callTimeout)
	defer stop()
	_, err := s.signals.Store.Summarize(ctx, runsPerSweep)
	return err
}

// wipe has no timeout, since it takes as long as the file is large.
func (s *sweeper) wipe(ctx context.Context) error {
	if time.Now().Before(s.nextWipe) {
		return nil
	}
	took, err := s.signals.Store.Wipe(ctx)
	s.nextWipe = time.Now().Add(wipeRest * took)
	return err
}
