package browser

import (
	"context"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

const (
	// maxBrowsers is the most Chromiums that one process has running.
	maxBrowsers = 3
	// idleLife is how long a browser is kept for a driver's next call.
	idleLife = 2 * time.Minute
)

// pool has a place for each run that may have a Chromium now.
type pool struct {
	mutex  sync.Mutex
	places map[domain.RunID]*place
}

// place belongs to whoever has made it busy.
type place struct {
	// tab is nil while no Chromium runs. version is that of the session which it shows.
	tab     *tab
	version string

	busy bool
	used time.Time
}

func (p *place) close() {
	if p.tab != nil {
		p.tab.close()
		p.tab = nil
	}
}

// take waits for a run's place. If all are taken, the browser that has been idle longest makes way.
func (p *pool) take(ctx context.Context, run domain.RunID) (*place, error) {
	const interval = 50 * time.Millisecond
	for {
		if taken, own := p.try(run); taken != nil {
			if !own {
				taken.close()
			}
			return taken, nil
		}
		select {
		case <-ctx.Done():
			return nil, domain.Errorf(domain.CodeRateLimited, "it waits for one of the %d browsers", maxBrowsers)
		case <-time.After(interval):
		}
	}
}

func (p *pool) try(run domain.RunID) (taken *place, own bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.places == nil {
		p.places = map[domain.RunID]*place{}
	}
	from := run
	if taken, own = p.places[run]; !own && len(p.places) < maxBrowsers {
		taken = &place{}
	} else if !own {
		for other, each := range p.places {
			if !each.busy && (taken == nil || each.used.Before(taken.used)) {
				taken, from = each, other
			}
		}
	}
	if taken == nil || taken.busy {
		return nil, false
	}
	delete(p.places, from)
	taken.busy, p.places[run] = true, taken
	return taken, own
}

func (p *pool) release(run domain.RunID, taken *place) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if taken.busy, taken.used = false, time.Now(); taken.tab == nil {
		delete(p.places, run)
	}
}

// closeIdle closes a run's browser if no call has used it for this long.
func (p *pool) closeIdle(run domain.RunID, least time.Duration) {
	p.mutex.Lock()
	taken := p.places[run]
	idle := taken != nil && !taken.busy && time.Since(taken.used) >= least
	if idle {
		taken.busy = true
	}
	p.mutex.Unlock()
	if idle {
		taken.close()
		p.release(run, taken)
	}
}

// tend closes a run's browser once the run has ended, waits for anything but its driver, or has left the browser alone for long.
func (b *Browsers) tend(id domain.RunID, open *tab) {
	for {
		select {
		case <-open.life.Done():
			return
		case <-time.After(time.Second):
		}
		least := idleLife
		if run, err := b.Store.Run(open.life, id); err == nil && run.Status != domain.RunRunning && run.Reason != domain.WaitCaller {
			least = 0
		}
		b.pool.closeIdle(id, least)
	}
}

// Close ends the browsers, once no call uses them.
func (b *Browsers) Close() {
	b.pool.mutex.Lock()
	defer b.pool.mutex.Unlock()
	for run, each := range b.pool.places {
		if !each.busy {
			each.close()
			delete(b.pool.places, run)
		}
	}
}
