package control

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/countersign/countersign/domain"
)

// shutdown is how far the process has got in stopping.
type shutdown struct {
	draining atomic.Bool
	once     sync.Once
	ended    chan struct{}
}

func (s *shutdown) waitsEnded() chan struct{} {
	s.once.Do(func() { s.ended = make(chan struct{}) })
	return s.ended
}

func stopping() error { return domain.Errorf(domain.CodeUnavailable, "this server is stopping") }

// Drain makes Ready fail from now on. Everything else goes on working.
func (c *Control) Drain() { c.shutdown.draining.Store(true) }

// EndWaits breaks off streams, and has each long wait answer with the state so far. Call it once.
func (c *Control) EndWaits() { close(c.shutdown.waitsEnded()) }

// Ready reports whether this process should be sent requests: it is not stopping, it has room to write,
// and the database and Temporal answer.
func (c *Control) Ready(ctx context.Context) error {
	if c.shutdown.draining.Load() {
		return stopping()
	}
	if c.FolderFull != nil && c.FolderFull() {
		return domain.DiskFull("the data folder")
	}
	ctx, stop := context.WithTimeout(ctx, signalTimeout)
	defer stop()
	if _, err := c.Store.Now(ctx); err != nil {
		return domain.Errorf(domain.CodeUnavailable, "the database does not answer")
	}
	if err := c.Store.RequireRoom(ctx); err != nil {
		return err
	}
	if err := c.Signaler.Check(ctx); err != nil {
		return domain.Errorf(domain.CodeUnavailable, "Temporal does not answer")
	}
	return nil
}
