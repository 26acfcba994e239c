package store

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign/countersign/domain"
)

// channel is where Postgres announces topics.
const channel = "countersign_changes"

// topic is the id of a run or a person that something has happened to, or of a tenant whose approvers should look again.
type topic string

type watchers struct {
	mutex   sync.Mutex
	byTopic map[topic]map[chan struct{}]bool
	// caches are told of each erased run.
	caches []func(domain.RunID)
}

// erasedTopic comes before the id of a run that has been erased.
const erasedTopic = "erased:"

// OnErasure has forget called whenever any process erases a run, so that a cache can drop its content.
// The id is empty if an announcement may have been missed. It must not block.
func (s *Store) OnErasure(forget func(domain.RunID)) {
	s.watchers.mutex.Lock()
	defer s.watchers.mutex.Unlock()
	s.watchers.caches = append(s.watchers.caches, forget)
}

func (w *watchers) forget(run domain.RunID) {
	for _, forget := range w.caches {
		forget(run)
	}
}

// Watch returns a channel that is signalled when a run may have new events. Watch first, then read.
func (s *Store) Watch(run domain.RunID) (changed <-chan struct{}, stop func()) {
	return s.watchers.watch(topic(run))
}

// WatchOwner is Watch for all of an owner's runs, their connection, and what their tenant's approvers are asked.
func (s *Store) WatchOwner(owner domain.Owner) (changed <-chan struct{}, stop func()) {
	return s.watchers.watch(topic(owner.PersonID), topic(owner.TenantID))
}

func (w *watchers) watch(topics ...topic) (<-chan struct{}, func()) {
	changed := make(chan struct{}, 1)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byTopic == nil {
		w.byTopic = map[topic]map[chan struct{}]bool{}
	}
	for _, about := range topics {
		if w.byTopic[about] == nil {
			w.byTopic[about] = map[chan struct{}]bool{}
		}
		w.byTopic[about][changed] = true
	}
	return changed, func() {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		for _, about := range topics {
			if delete(w.byTopic[about], changed); len(w.byTopic[about]) == 0 {
				delete(w.byTopic, about)
			}
		}
	}
}

func (w *watchers) wake(about topic) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	signalAll(w.byTopic[about])
	if run, erased := strings.CutPrefix(string(about), erasedTopic); erased {
		w.forget(domain.RunID(run))
	}
}

func (w *watchers) wakeAll() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.forget("")
	for _, channels := range w.byTopic {
		signalAll(channels)
	}
}

func signalAll(channels map[chan struct{}]bool) {
	for changed := range channels {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// listen passes on the commits of other processes, and connects again when the connection drops.
func (w *watchers) listen(ctx context.Context, config *pgx.ConnConfig) (stop func()) {
	return keepUp(ctx, func(ctx context.Context) error { return w.relay(ctx, config) },
		func(cause error) { slog.Warn("listening to Postgres again", "cause", cause) })
}

// keepUp runs a session in the background, and another a second after each ends.
func keepUp(ctx context.Context, session func(context.Context) error, dropped func(error)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var done sync.WaitGroup
	done.Go(func() {
		for {
			err := session(ctx)
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Second):
				dropped(err)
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
		w.wake(topic(notification.Payload))
	}
}
