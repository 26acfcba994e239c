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
	// lastRetry is the longest wait before connecting again to a server that is away.
	lastRetry = 30 * time.Second
	// debounce gathers a burst of change notices into one listing.
	debounce = 100 * time.Millisecond
	// minConnect lets a program that must first be downloaded start, however short its calls' timeout.
	minConnect = time.Minute
)

// monitor is the state of the one goroutine that connects, lists and publishes.
type monitor struct {
	*Server
	link      *link
	published map[domain.ToolName]offer
	retry     time.Duration
}

func (s *Server) runMonitor(ctx context.Context) {
	k := &monitor{Server: s, retry: firstRetry}
	defer k.drop()
	tried := sync.OnceFunc(func() { close(s.tried) })
	for waiters := []chan<- listing(nil); ctx.Err() == nil; waiters = k.wait(ctx) {
		now := k.refresh(ctx)
		if ctx.Err() != nil {
			return
		}
		k.record(now)
		tried()
		for _, waiter := range waiters {
			waiter <- now
		}
	}
}

// wait returns when there is a reason to list again, with the calls that want the answer.
func (k *monitor) wait(ctx context.Context) (waiters []chan<- listing) {
	var due <-chan time.Time
	var ended, changed <-chan struct{}
	if k.link == nil {
		due = k.backOff()
	} else {
		ended, changed = k.link.ended, k.changed
	}
	for len(waiters) == 0 {
		select {
		case waiter := <-k.asks:
			waiters = append(waiters, waiter)
		case <-changed:
			changed, due = nil, time.After(debounce)
		case <-ended:
			k.drop()
			k.record(listing{err: k.unavailable("has stopped")})
			ended, changed, due = nil, nil, k.backOff()
		case <-due:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	for {
		select {
		case waiter := <-k.asks:
			waiters = append(waiters, waiter)
		default:
			return waiters
		}
	}
}

func (k *monitor) backOff() <-chan time.Time {
	wait := k.retry
	k.retry = min(2*wait, lastRetry)
	return time.After(wait)
}

// refresh lists the server's tools, and publishes them.
func (k *monitor) refresh(ctx context.Context) listing {
	now := k.listOver(ctx, k.link, &k.stderr, k.retire)
	if k.link = now.link; now.err != nil {
		return now
	}
	k.answered.Store(true)
	return k.publish(ctx, now.offers)
}

func (k *monitor) publish(ctx context.Context, offers map[domain.ToolName]offer) listing {
	now := listing{link: k.link, offers: offers}
	if k.published != nil && maps.Equal(offers, k.published) {
		return now
	}
	k.record(now) // First, so that a tool is ready as soon as it is listed.
	if err := k.catalog.Replace(k.source(), k.person(), k.tools(offers)); err != nil {
		k.log.Warn("some tools of the MCP server are left out; give it another name", "cause", err)
	}
	for name := range offers {
		if err := k.usable(now, name); err != nil {
			k.log.Warn("a tool is unavailable", "tool", name, "cause", err)
		} else if k.pinOutdated(name, offers[name]) {
			k.log.Warn("a tool has changed since its read-only hint was accepted, and needs approval again", "tool", name)
		}
	}
	k.published = offers
	if err := k.redefine(ctx); err != nil {
		k.published = nil // The next listing tries again. Prepare refuses a changed tool meanwhile.
		k.log.Error("cannot void what the MCP server's changed tools had been allowed", "cause", err)
	}
	return now
}

// record records the latest listing. It logs a fault once, however many attempts meet it.
func (k *monitor) record(now listing) {
	if before := k.latest.Swap(&now); now.err != nil && (before.err == nil || before.err.Error() != now.err.Error()) {
		k.log.Warn("an MCP server is unavailable", "cause", now.err, "its_last_words", k.sanitize(k.stderr.String()))
	}
}

func (k *monitor) drop() {
	if k.link != nil {
		k.retire(k.link)
		k.link = nil
	}
}

// retire closes a link. Only one that lasted resets the back-off, so a program that keeps crashing is started seldom.
func (k *monitor) retire(old *link) {
	if time.Since(old.since) > lastRetry {
		k.retry = firstRetry
	}
	k.running.Go(old.close)
}
