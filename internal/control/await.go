package control

import (
	"context"
	"time"

	"github.com/countersign/countersign/domain"
)

// await reads until done reports true, the time is up or the caller leaves, and returns what it last read.
func await[T any](ctx context.Context, c *Control, id domain.RunID, patience time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	changed, stop := c.Store.Watch(id)
	defer stop()
	return awaitOn(ctx, c, changed, patience, read, done)
}

func awaitOn[T any](ctx context.Context, c *Control, changed <-chan struct{}, patience time.Duration, read func() (T, error), done func(T) bool) (T, error) {
	timeout := time.After(patience)
	for {
		value, err := read()
		if err != nil || done(value) {
			return value, err
		}
		select {
		case <-changed:
		case <-timeout:
			return value, nil
		case <-c.shutdown.waitsEnded():
			return value, nil
		case <-ctx.Done():
			return value, nil
		}
	}
}
