package cli

import (
	"context"

	"github.com/countersign/countersign/client"
	"github.com/countersign/countersign/domain"
)

// feed brings the ledgers of a run and its open descendants together, each in its own order.
type feed struct {
	api  *client.Client
	news chan news
}

// news is an event, a failure to get one, or the end of a run's ledger.
type news struct {
	run   domain.RunID
	event domain.Event
	err   error
	over  bool
}

// add follows a ledger until it or the context ends.
func (f feed) add(ctx context.Context, run domain.RunID, after int) {
	send := func(item news) bool {
		select {
		case f.news <- item:
			return true
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		for event, err := range f.api.FollowRun(ctx, run, after) {
			if !send(news{run: run, event: event, err: err}) {
				return
			}
		}
		send(news{run: run, over: true})
	}()
}

func (f feed) next(ctx context.Context) news {
	select {
	case item := <-f.news:
		return item
	case <-ctx.Done():
		return news{err: context.Cause(ctx)}
	}
}
