package agent

import (
	"context"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/store"
)

const (
	// recentMemos is how far back a summary looks for what is not pinned.
	recentMemos = 300
	// rememberedRuns bounds the transcripts that are kept in memory, each of which is about one window long.
	rememberedRuns = 32
)

// window is a transcript from its cut on, and the memos of what came before.
type window struct {
	cut, dropped        int
	earlier, transcript []domain.Message
}

// windows spares a turn reading again what the last turn read. A transcript only grows, unless it is erased.
type windows struct {
	mutex sync.Mutex
	byRun *simplelru.LRU[domain.RunID, window]
}

// Forget drops the transcripts that are kept in memory, since the one that was erased may have been carried into any.
func (a *Agent) Forget(domain.RunID) {
	a.windows.mutex.Lock()
	defer a.windows.mutex.Unlock()
	a.windows.byRun = nil
}

// window returns a copy that the turn may change.
func (a *Agent) window(ctx context.Context, q store.Queries, run domain.Run) (window, error) {
	cache, known := a.windows.lookUp(run.ID)
	if progress := run.Progress; known.transcript == nil || known.cut != progress.Cut || known.dropped != progress.Dropped {
		earlier, err := q.Memos(ctx, run.ID, progress.Cut, recentMemos)
		if err != nil {
			return window{}, err
		}
		known = window{cut: progress.Cut, dropped: progress.Dropped, earlier: earlier}
	}
	added, err := q.Transcript(ctx, run.ID, known.next())
	if err != nil {
		return window{}, err
	}
	known.transcript = slices.Concat(known.transcript, added)
	a.windows.keep(cache, run.ID, known)
	known.earlier, known.transcript = slices.Clone(known.earlier), slices.Clone(known.transcript)
	return known, nil
}

func (w window) next() int {
	if len(w.transcript) == 0 {
		return w.cut
	}
	return w.transcript[len(w.transcript)-1].Number + 1
}

// lookUp also returns the cache itself. What is read after an erasure has dropped it is then kept nowhere.
func (w *windows) lookUp(run domain.RunID) (*simplelru.LRU[domain.RunID, window], window) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.byRun == nil {
		w.byRun, _ = simplelru.NewLRU[domain.RunID, window](rememberedRuns, nil) // It fails only for a size below one.
	}
	known, _ := w.byRun.Get(run)
	return w.byRun, known
}

func (w *windows) keep(cache *simplelru.LRU[domain.RunID, window], run domain.RunID, known window) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	cache.Add(run, known)
}
