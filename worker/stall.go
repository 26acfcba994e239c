package worker

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/countersign/countersign/internal/signaler"
)

// stallTime is how long a workflow's open tasks may all stand still before the sweep replaces the workflow.
const stallTime = 2 * time.Minute

// stalls finds the workflows whose tasks stand still. Temporal can lose a task when it crashes, and then waits for it for ever.
// A step that is under way sends heartbeats, so it is never taken for lost. One that waits behind other work only loses its place.
//
// Only time that this worker has watched counts, since tasks also stand still while no worker runs.
type stalls struct {
	// Each round looks at every workflow that is needed. One that it no longer finds is dropped with the round before it.
	thisRound, lastRound map[string]sighting
}

type sighting struct{ moved, seen time.Time }

// note takes when a workflow's tasks last moved, or zero if it has none open, and reports whether they have stalled.
func (s *stalls) note(id string, moved time.Time) bool {
	if moved.IsZero() {
		return false
	}
	first := s.lastRound[id]
	if !first.moved.Equal(moved) {
		first = sighting{moved, time.Now()}
	}
	if s.thisRound == nil {
		s.thisRound = map[string]sighting{}
	}
	s.thisRound[id] = first
	if time.Since(first.seen) < stallTime {
		return false
	}
	slog.Warn("no worker got a task from Temporal, so its workflow is replaced", "workflow", id)
	return true
}

func (s *stalls) endRound() { *s = stalls{lastRound: s.thisRound} }

// startEach is one round over routines or webhooks. It ends each workflow that has stalled before it calls start.
func startEach[ID ~string](ctx context.Context, signals *signaler.Signaler, watched *stalls, ids []ID, start func(context.Context, ID) error) error {
	defer watched.endRound()
	_, err := each(ctx, ids, func(ctx context.Context, id ID) error {
		endErr := signals.EndIf(ctx, string(id), func(health signaler.Health) bool { return watched.note(string(id), health.Moved) })
		return errors.Join(endErr, start(ctx, id))
	})
	return err
}
