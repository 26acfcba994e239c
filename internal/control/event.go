package control

import (
	"context"
	"strconv"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/evidence"
)

// quietInterval is the longest that a stream goes without a message, so that proxies keep its connection open.
const quietInterval = 15 * time.Second

// Events lists a run's ledger in order.
func (c *Control) Events(ctx context.Context, caller domain.Caller, id domain.RunID, page domain.PageRequest) (domain.Page[domain.Event], error) {
	if _, err := c.Run(ctx, caller, id); err != nil {
		return domain.Page[domain.Event]{}, err
	}
	return c.Store.Events(ctx, id, page)
}

// Follow hands a run's events after a seq to deliver as they are committed, and an empty batch when
// things are quiet. It returns nil once the run has nothing more to record, and stops if the token is revoked.
func (c *Control) Follow(ctx context.Context, caller domain.Caller, id domain.RunID, after int, deliver func([]domain.Event) error) error {
	changed, stop := c.Store.Watch(id)
	defer stop()
	for {
		closed, page, err := c.nextEvents(ctx, caller, id, after)
		if err != nil {
			return err
		}
		if err := deliver(page.Items); err != nil {
			return err
		}
		if len(page.Items) > 0 {
			after = page.Items[len(page.Items)-1].Seq
		}
		if page.NextCursor != "" {
			continue
		}
		if closed {
			return nil
		}
		if err := c.nextChange(ctx, changed); err != nil {
			return err
		}
	}
}

func (c *Control) nextChange(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
	case <-time.After(quietInterval):
	case <-c.shutdown.waitsEnded():
		return stopping()
	case <-ctx.Done():
	}
	return ctx.Err()
}

// nextEvents reads whether the run is closed before it reads the events, so that the last ones cannot be missed.
func (c *Control) nextEvents(ctx context.Context, caller domain.Caller, id domain.RunID, after int) (closed bool, page domain.Page[domain.Event], err error) {
	if closed, err = c.Store.Closed(ctx, id); err != nil {
		return false, page, err
	}
	if page, err = c.Events(ctx, caller, id, domain.PageRequest{Cursor: strconv.Itoa(after)}); err != nil {
		return false, page, err
	}
	return closed, page, c.Store.Confirm(ctx, caller)
}

// Evidence returns a run's ledger so far as a signed bundle.
func (c *Control) Evidence(ctx context.Context, caller domain.Caller, id domain.RunID) (domain.Evidence, error) {
	run, err := c.Run(ctx, caller, id)
	if err != nil {
		return domain.Evidence{}, err
	}
	events, err := c.Store.Ledger(ctx, *run)
	if err != nil {
		return domain.Evidence{}, err
	}
	// An erasure between the two reads would leave out the event that accounts for the missing content.
	if latest, err := c.Run(ctx, caller, id); err != nil {
		return domain.Evidence{}, err
	} else if latest.Erased() != run.Erased() {
		return c.Evidence(ctx, caller, id)
	}
	now, err := c.Store.Now(ctx)
	if err != nil {
		return domain.Evidence{}, err
	}
	return evidence.Sign(c.Keys.Signing, *run, events, now)
}
