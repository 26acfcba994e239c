package cli

import (
	"cmp"
	"context"

	"github.com/countersign/countersign/domain"
)

// watcher is one pass over the ledgers of a run and its descendants.
type watcher struct {
	*narrator
	attendant
	gathering
	run  domain.RunID
	feed feed
	// offered holds the proposals that have been put to the person, so that an edit is not offered twice.
	offered map[domain.ProposalID]bool
}

// watch tells what a run does and attends to what it and its descendants ask. It returns the run once that has ended or paused.
func (c *console) watch(ctx context.Context, id domain.RunID, attend attendant) (domain.Run, error) {
	c.patient = true
	run, err := c.freshRun(ctx, id)
	if err := cmp.Or(err, c.identify(ctx)); err != nil {
		return run, err
	}
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	w := &watcher{narrator: newNarrator(c, run.Owner), attendant: attend, run: id,
		gathering: gathering{checking: map[domain.CallID]domain.Event{}}, feed: feed{c.api, make(chan news)}, offered: map[domain.ProposalID]bool{}}
	// The past is told whole before anything is asked, so that a decision is made on all that is known.
	past, err := persist(ctx, c, c.api.ListEvents(ctx, id).All)
	if err != nil {
		return domain.Run{}, err
	}
	writing := &stream{console: c, run: id}
	for _, event := range past {
		writing.note(event)
		w.tell(event)
	}
	for _, event := range past {
		if err := w.attend(ctx, event); err != nil {
			return domain.Run{}, err
		}
	}
	if run, stopped, err := w.stopped(ctx, lastStatusChange(past)); stopped {
		return run, err
	}
	w.feed.add(ctx, id, len(past))
	return w.keepUp(ctx, writing)
}

func (w *watcher) keepUp(ctx context.Context, writing *stream) (domain.Run, error) {
	for {
		writing.start(ctx)
		item := w.feed.next(ctx)
		writing.stop()
		err := item.err
		switch {
		case item.over && item.run == w.run:
			return w.api.GetRun(ctx, w.run)
		case item.over:
		case w.outage(ctx, err):
			_, err = w.freshRun(ctx, w.run) // This waits for the server, so its return is told even if the run is quiet.
		case err != nil:
		case item.run == w.run:
			writing.note(item.event)
			w.tell(item.event)
			err = w.attend(ctx, item.event)
		default:
			w.tellOfChild(ctx, item.event)
			err = w.attend(ctx, item.event)
		}
		if err != nil {
			return domain.Run{}, err
		}
		if run, stopped, err := w.stopped(ctx, item.event); stopped {
			return run, err
		}
	}
}

// stopped reports whether the watch ends with this event. A pause may since have been lifted.
func (w *watcher) stopped(ctx context.Context, event domain.Event) (domain.Run, bool, error) {
	if !stops(event) || event.RunID != w.run {
		return domain.Run{}, false, nil
	}
	run, err := w.freshRun(ctx, w.run)
	return run, err != nil || event.Type != domain.EventRunPaused || run.Status == domain.RunPaused, err
}

func stops(event domain.Event) bool {
	return event.Type == domain.EventRunPaused || event.Type == domain.EventRunCompleted || event.Type == domain.EventRunFailed ||
		event.Type == domain.EventRunCancelled || event.Type == domain.EventRunExpired
}

func lastStatusChange(events []domain.Event) (last domain.Event) {
	for _, event := range events {
		if stops(event) || event.Type == domain.EventRunResumed {
			last = event
		}
	}
	return last
}
