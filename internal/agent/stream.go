package agent

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/model"
	"github.com/countersign/countersign/internal/store"
)

const (
	streamInterval = 400 * time.Millisecond
	// maxStreamed bounds the write that is repeated at each interval.
	maxStreamed = 32 << 10
)

// complete calls the model, and meanwhile shows its text to whoever is watching. A quick reply writes nothing.
func (a *Agent) complete(ctx context.Context, work store.Work, chosen model.Provider, request model.Request) (model.Reply, error) {
	var mutex sync.Mutex
	var text strings.Builder
	request.OnText = func(piece string) {
		mutex.Lock()
		defer mutex.Unlock()
		if text.Len() < maxStreamed {
			text.WriteString(piece)
		}
	}
	calling, stop := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		for shown := ""; ; {
			select {
			case <-calling.Done():
				return
			case <-time.After(streamInterval):
			}
			mutex.Lock()
			now := text.String()
			mutex.Unlock()
			// Only the view suffers if this fails.
			if now != shown && a.Store.Stream(ctx, work.Run, work.Lease.Step, domain.CleanText(now)) == nil {
				shown = now
			}
		}
	})
	defer showing.Wait()
	defer stop()
	return chosen.Complete(calling, request)
}
