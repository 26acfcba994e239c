package store

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign/countersign/domain"
)

// channel is where Postgres announces the id of a run that has new events.
const channel = "countersign_runs"

type watchers struct {
	mutex sync.Mutex
	byRun map[domain.RunID]map[chan struct{}]bool
}

// Watch returns a channel that is signalled when a run may have new events. Watch first, then read.
func (s *Store) Watch(run domain.RunID) (changed <-chan struct{}, stop func()) {
	w, bell := &s.watchers, make(chan struct{}, 1)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byRun == nil {
		w.byRun = map[domain.RunID]map[chan struct{}]bool{}
	}
	if w.byRun[run] == nil {
		w.byRun[run] = map[chan struct{}]bool{}
	}
	w.byRun[run][bell] = true
	return bell, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		if delete(w.byRun[run], bell); len(w.byRun[run]) == 0 {
			delete(w.byRun, run)
		}
	}
}

func (w *watchers) wake(run domain.RunID) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	ring(w.byRun[run])
}

func (w *watchers) wakeAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, bells := range w.byRun {
		ring(bells)
	}
}

func ring(bells map[chan struct{}]bool) {
	for bell := range bells {
		select {
		case bell <- struct{}{}:
		default:
		}
	}
}

// listen passes on the commits of other processes, and connects again when the connection drops.
func (w *watchers) listen(ctx context.Context, config *pgx.ConnConfig) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		for {
			err := w.relay(ctx, config)
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
				slog.Warn("listening to Postgres again", "cause", err)
			}
		}
	})
	return func() {
		cancel()
		done.Wait()
	}
}

func (w *watchers) relay(ctx context.Context, config *pgx.ConnConfig) error {
	connection, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = connection.Close(ctx) }()
	if _, err := connection.Exec(ctx, "LISTEN "+channel); err != nil {
		return err
	}
	w.wakeAll() // Anything may have been missed before now.
	for {
		notification, err := connection.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		w.wake(domain.RunID(notification.Payload))
	}
}
