package broker

import (
	"context"
	"encoding/json"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker/provenance"
)

// follow takes in a run's new messages and events. The ledger gives the order in which calls finished, which their numbers do not.
func (s *sources) follow(ctx context.Context, run domain.RunID) error {
	pinned, err := s.store.PinnedAfter(ctx, run, s.messages[run])
	if err != nil {
		return err
	}
	for _, message := range pinned {
		if message.Role == domain.MessageOwner {
			s.index.Vouch("the owner's message to the agent", message.Text)
		}
		s.messages[run] = message.Number
	}
	events, err := s.store.HeadersAfter(ctx, run, s.events[run])
	if err != nil {
		return err
	}
	for _, event := range events {
		if err := s.take(ctx, event); err != nil {
			return err
		}
		s.events[run] = event.Seq
	}
	return nil
}

func (s *sources) take(ctx context.Context, event domain.EventHeader) error {
	run, about := event.RunID, event.Data
	switch {
	case s.replier != "" && s.replier != run && event.Actor.Kind != domain.ActorOwner:
	case about.Tool == domain.ToolDelegate && (event.Type == domain.EventCallDone || event.Type == domain.EventCallFailed):
		return s.takeChild(ctx, run, about.CallID)
	case event.Type == domain.EventCallDone:
		return s.takeRead(ctx, run, about.CallID)
	case event.Actor.Kind != domain.ActorOwner:
	case event.Type == domain.EventQuestionAnswered:
		question, err := s.store.QuestionOf(ctx, run, about.QuestionID)
		if err != nil {
			return err
		}
		s.index.Answer(*question)
	case event.Type == domain.EventProposalRejected, event.Type == domain.EventProposalCreated:
		proposal, err := s.store.ProposalOf(ctx, run, about.ProposalID)
		if err != nil {
			return err
		}
		if event.Type == domain.EventProposalCreated {
			s.index.Edit(proposal.Provenance)
		} else {
			s.index.Rejection(proposal.Action, proposal.Decision.Reason)
		}
	}
	return nil
}

func (s *sources) takeRead(ctx context.Context, run domain.RunID, id domain.CallID) error {
	call, err := s.store.Call(ctx, run, id)
	if err == nil && call.Tool == domain.ToolAskOwner && call.QuestionID == "" {
		return s.takeAnswer(*call)
	}
	if err != nil || provenance.Label(s.item, call.CallRequest) != domain.OriginUntrusted {
		return err
	}
	s.index.Read(provenance.TextsOf(*call), func(ctx context.Context) ([]provenance.Text, error) {
		again, err := s.store.Call(ctx, run, id)
		if err != nil {
			return nil, err
		}
		return provenance.TextsOf(*again), nil
	})
	return nil
}

// takeChild takes in a child's result if it has free text, and with it all that the child read. A clean result is no source.
func (s *sources) takeChild(ctx context.Context, run domain.RunID, id domain.CallID) error {
	call, err := s.store.Call(ctx, run, id)
	if err != nil || call.Result == nil {
		return err
	}
	var result domain.ChildResult
	if err := json.Unmarshal(call.Result, &result); err != nil || len(result.Tainted) == 0 {
		return err
	}
	s.index.Hold(provenance.TextsOf(*call)...)
	return s.follow(ctx, call.ChildID)
}
