package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/countersign/countersign/domain"
)

// tableFrom is the fewest proposals that are offered as a table.
const tableFrom = 4

// attendant deals with what a run puts to its owner.
type attendant struct {
	// decide returns the proposal as it left it, which after an edit is another one.
	decide func(context.Context, domain.Proposal) (domain.Proposal, error)
	// decideMany, if set, returns those that are still to be put one by one.
	decideMany func(context.Context, []domain.Proposal) ([]domain.Proposal, error)
	answer     func(context.Context, domain.Question) error
}

// gathering holds a run's proposals back while more calls of the same tool are being checked, so that a batch is offered whole.
type gathering struct {
	checking map[domain.CallID]domain.Event
	held     []domain.Event
}

// ready takes an event, and returns the proposals whose time has come.
func (g *gathering) ready(event domain.Event) (ids []domain.ProposalID) {
	switch event.Type {
	case domain.EventCallRequested:
		g.checking[event.Data.CallID] = event
	case domain.EventProposalCreated, domain.EventProposalUncovered:
		g.held = append(g.held, event)
		delete(g.checking, event.Data.CallID)
	case domain.EventCallDone, domain.EventCallDenied, domain.EventCallFailed:
		delete(g.checking, event.Data.CallID)
	case domain.EventRunWaiting, domain.EventRunPaused:
		maps.DeleteFunc(g.checking, func(_ domain.CallID, call domain.Event) bool { return call.RunID == event.RunID })
	}
	g.held = slices.DeleteFunc(g.held, func(held domain.Event) bool {
		for _, call := range g.checking {
			if call.RunID == held.RunID && call.Data.Tool == held.Data.Tool {
				return false
			}
		}
		ids = append(ids, held.Data.ProposalID)
		return true
	})
	return ids
}

func (w *watcher) attend(ctx context.Context, event domain.Event) error {
	for _, id := range w.ready(event) {
		if err := w.offer(ctx, id); err != nil {
			return err
		}
	}
	switch event.Type {
	case domain.EventChildStarted:
		child, err := w.freshRun(ctx, event.Data.OtherRunID)
		if err == nil && !child.Status.Ended() {
			w.feed.add(ctx, child.ID, 0)
		}
		return err
	case domain.EventQuestionAsked:
		question, err := w.freshQuestion(ctx, event.Data.QuestionID)
		if err != nil || question.Status != domain.QuestionPending || !w.mine(question.Owner) {
			return err
		}
		return w.answer(ctx, question)
	default:
		return nil
	}
}

func (w *watcher) offer(ctx context.Context, id domain.ProposalID) error {
	if w.offered[id] {
		return nil
	}
	proposal, err := w.freshProposal(ctx, id)
	if err != nil || !w.awaitsMe(proposal) {
		return err
	}
	pending, err := w.pendingBelow(ctx, w.run)
	if err != nil {
		return err
	}
	singly := []domain.Proposal{proposal}
	if pending = slices.DeleteFunc(pending, func(p domain.Proposal) bool { return w.offered[p.ID] }); len(pending) >= tableFrom && w.decideMany != nil {
		for _, each := range pending {
			w.offered[each.ID] = true
		}
		if singly, err = w.decideMany(ctx, pending); errors.Is(err, errRowsRefused) {
			err = nil // They have been reported, and the run goes on.
		}
	}
	for i := 0; err == nil && i < len(singly); i++ {
		proposal, err = w.decide(ctx, singly[i])
		w.offered[proposal.ID] = true
	}
	return err
}
