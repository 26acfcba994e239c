package worker

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/doorbell"
	"github.com/countersign/countersign/workflows"
)

const (
	sweepInterval = 5 * time.Second
	sweepTimeout  = time.Minute
	// timerGrace is how late a workflow's own timer may be before the sweep steps in.
	timerGrace = 2 * time.Second
	// These keep the cost of a sweep flat, however many runs there are.
	checksPerSweep, runsPerSweep = 20, 100
	// wipeRest times the length of a wipe passes before the next, since a wipe holds up every change.
	wipeRest = 100
)

// sweeper mends what a crash can leave: a wake-up that was never delivered, or a run without a workflow.
// It also erases the runs whose retention has ended, which outlasts their workflows, and expired memory,
// stores the reports of ended runs, and starts the delivery of what webhooks have yet to be told.
// Several may run at once, since ringing twice is harmless.
type sweeper struct {
	bell *doorbell.Doorbell
	// checked is the last run whose workflow was looked for. Each sweep goes on from there.
	checked domain.RunID
	// nextWipe is the earliest that it rewrites the database's file again.
	nextWipe time.Time
}

func (s *sweeper) run(ctx context.Context) {
	for {
		// A wipe of a large file can take longer than a sweep may.
		if err := errors.Join(s.sweep(ctx), s.wipe(ctx)); err != nil && ctx.Err() == nil {
			slog.Warn("the sweep will try again", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepInterval):
		}
	}
}

func (s *sweeper) sweep(ctx context.Context) error {
	ctx, stop := context.WithTimeout(ctx, sweepTimeout)
	defer stop()
	behind, wakeErr := s.bell.Store.RunsToWake(ctx, timerGrace)
	for _, id := range behind {
		wakeErr = cmp.Or(wakeErr, s.bell.Ring(ctx, id, workflows.SignalWake))
	}
	checkErr := s.check(ctx)
	expired, eraseErr := s.bell.Store.RunsToErase(ctx, runsPerSweep)
	for _, id := range expired {
		eraseErr = cmp.Or(eraseErr, s.bell.Store.Expire(ctx, id))
	}
	_, reportErr := s.bell.Store.Summarize(ctx, runsPerSweep)
	untold, tellErr := s.bell.Store.WebhooksToTell(ctx)
	for _, hook := range untold {
		tellErr = cmp.Or(tellErr, s.bell.Deliver(ctx, hook.ID))
	}
	return errors.Join(wakeErr, checkErr, reportErr, eraseErr, s.bell.Store.EraseExpiredMemories(ctx), tellErr)
}

// check looks for the workflows of the next few runs. Workflows are seldom lost alone, so it goes on while it finds any missing.
func (s *sweeper) check(ctx context.Context) (err error) {
	for missing := true; missing && err == nil; {
		var open []domain.RunID
		open, err = s.bell.Store.RunsNotClosed(ctx, s.checked, checksPerSweep)
		missing = false
		for _, id := range open {
			lost, reviveErr := s.bell.Revive(ctx, id)
			s.checked, missing, err = id, missing || lost, cmp.Or(err, reviveErr)
		}
		if len(open) < checksPerSweep {
			s.checked = ""
			break
		}
	}
	return err
}

func (s *sweeper) wipe(ctx context.Context) error {
	if time.Now().Before(s.nextWipe) {
		return nil
	}
	took, err := s.bell.Store.Wipe(ctx)
	s.nextWipe = time.Now().Add(wipeRest * took)
	return err
}
