package mcp

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	firstRetry = time.Second
	lastRetry  = 30 * time.Second
	// settle gathers a burst of change notices into one listing.
	settle = 100 * time.Millisecond
	// minConnect lets a program that must first be downloaded start, however short its calls' timeout.
	minConnect = time.Minute
)

// keeper is the state of the one goroutine that connects, lists and publishes.
type keeper struct {
	*Server
	link      *link
	published map[domain.ToolName]offer
	retry     time.Duration
}

func (s *Server) keep(ctx context.Context) {
	k := &keeper{Server: s, retry: firstRetry}
	defer k.drop()
	tried := sync.OnceFunc(func() { close(s.tried) })
	for askers := []chan<- standing(nil); ctx.Err() == nil; askers = k.wait(ctx) {
		now := k.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		k.note(now)
		tried()
		for _, asker := range askers {
			asker <- now
		}
	}
}

// wait returns when there is a reason to list again, with the calls that want the answer.
func (k *keeper) wait(ctx context.Context) (askers []chan<- standing) {
	var due <-chan time.Time
	var ended, changed <-chan struct{}
	if k.link == nil {
		due = k.backOff()
	} else {
		ended, changed = k.link.ended, k.changed
	}
	for len(askers) == 0 {
		select {
		case asker := <-k.asks:
			askers = append(askers, asker)
		case <-changed:
			changed, due = nil, time.After(settle)
		case <-ended:
			k.drop()
			k.note(standing{err: k.unavailable("has stopped")})
			ended, changed, due = nil, nil, k.backOff()
		case <-due:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	for {
		select {
		case asker := <-k.asks:
			askers = append(askers, asker)
		default:
			return askers
		}
	}
}

func (k *keeper) backOff() <-chan time.Time {
	wait := k.retry
	k.retry = min(2*wait, lastRetry)
	return time.After(wait)
}

// refresh lists the server's tools, and publishes them.
func (k *keeper) refresh(ctx context.Context) standing {
	now := k.listOver(ctx, k.link, &k.lastWords, k.retire)
	if k.link = now.link; now.err != nil {
		return now
	}
	k.answered.Store(true)
	return k.publish(ctx, now.offers)
}

func (k *keeper) publish(ctx context.Context, offers map[domain.ToolName]offer) standing {
	now := standing{link: k.link, offers: offers}
	if k.published != nil && maps.Equal(offers, k.published) {
		return now
	}
	k.note(now) // First, so that a tool is ready as soon as it is listed.
	if err := k.catalog.Replace(k.source(), k.tools(offers)); err != nil {
		k.log.Warn("some tools of the MCP server are left out; give it another name", "cause", err)
	}
	for name := range offers {
		if err := k.usable(now, name); err != nil {
			k.log.Warn("a tool is unavailable", "tool", name, "cause", err)
		}
	}
	k.published = offers
	if err := k.redefine(ctx); err != nil {
		k.published = nil // The next listing tries again. Prepare refuses a changed tool meanwhile.
		k.log.Error("cannot void what the MCP server's changed tools had been allowed", "cause", err)
	}
	return now
}

// note logs a fault once, however many tries meet it.
func (k *keeper) note(now standing) {
	if before := k.latest.Swap(&now); now.err != nil && (before.err == nil || before.err.Error() != now.err.Error()) {
		k.log.Warn("an MCP server is unavailable", "cause", now.err, "its_last_words", k.showable(k.lastWords.String()))
	}
}

func (k *keeper) drop() {
	if k.link != nil {
		k.retire(k.link)
		k.link = nil
	}
}

// retire closes a link. Only one that lasted resets the back-off, so a program that keeps crashing is started seldom.
func (k *keeper) retire(old *link) {
	if time.Since(old.since) > lastRetry {
		k.retry = firstRetry
	}
	k.running.Go(old.close)
}
