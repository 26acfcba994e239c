package cli

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/countersign/countersign/domain"
)

const streamInterval = time.Second

// stream shows a model's text while it is being written, whole lines at a time, so that each gets its gutter.
// It writes only between start and stop, during which nothing else may.
type stream struct {
	*console
	run      domain.RunID
	inFlight bool
	// shown is the start of the turn's text that is on the screen.
	shown   string
	cancel  context.CancelFunc
	polling sync.WaitGroup
}

// note keeps track of whether a model is writing, and shows the end of a text whose start was shown.
func (s *stream) note(event domain.Event) {
	switch {
	case event.Type == domain.EventModelRouted:
		s.inFlight = true
	case event.Type == domain.EventModelReplied:
		if content, err := event.Detail(); err == nil && s.shown != "" {
			s.show(content.Text)
		}
		s.inFlight, s.shown = false, ""
	case event.Data.Kind == domain.StepModel:
		s.inFlight = false
	}
}

func (s *stream) start(ctx context.Context) {
	if !s.inFlight {
		return
	}
	ctx, s.cancel = context.WithCancel(ctx)
	s.polling.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(streamInterval):
			}
			// Only the view suffers if this fails.
			if live, err := s.api.GetLive(ctx, s.run); err == nil {
				s.show(live.Text[:strings.LastIndexByte(live.Text, '\n')+1])
			}
		}
	})
}

func (s *stream) stop() {
	if s.cancel != nil {
		s.cancel()
	}
	s.polling.Wait()
}

// show writes what is new in the text. After a fallback, that is all of it.
func (s *stream) show(text string) {
	if fresh := strings.TrimPrefix(text, s.shown); strings.TrimSpace(fresh) != "" && !strings.HasPrefix(s.shown, text) {
		indent := strings.Repeat(" ", len(time.TimeOnly)+2)
		s.quote(indent, indent, fresh)
		s.shown = text
	}
}
