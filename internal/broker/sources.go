package broker

import (
	"context"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/extract"
	"github.com/countersign/countersign/internal/provenance"
	"github.com/countersign/countersign/internal/store"
)

// sources follows one run's record into an index, taking in each event once. It is only a cache.
type sources struct {
	store *store.Store

	mutex sync.Mutex
	index *provenance.Index
	item  domain.WorkItem
	// event and message are the numbers of the last that were taken in.
	event, message int
}

func (s *sources) catchUp(ctx context.Context, run domain.Run) error {
	if s.index == nil {
		if err := s.begin(ctx, run); err != nil {
			s.index = nil
			return err
		}
	}
	said, err := s.store.OwnersMessages(ctx, run.ID)
	if err != nil {
		return err
	}
	for _, message := range said {
		if message.Number > s.message {
			s.index.Vouch("your message to the agent", message.Text)
			s.message = message.Number
		}
	}
	return s.follow(ctx, run.ID)
}

// begin takes in what the run began with: its task, and all of each run whose context it carries.
func (s *sources) begin(ctx context.Context, run domain.Run) error {
	s.index, s.item = &provenance.Index{}, domain.WorkItem{}
	var carried []*domain.Run
	for contract := run.Contract; contract.Carried; {
		earlier, err := s.store.Run(ctx, contract.Follows)
		if err != nil {
			return err
		}
		carried, contract = append([]*domain.Run{earlier}, carried...), earlier.Contract
	}
	for _, earlier := range carried {
		if err := s.open(ctx, *earlier); err != nil {
			return err
		}
		if err := s.follow(ctx, earlier.ID); err != nil {
			return err
		}
	}
	return s.open(ctx, run)
}

// open moves to the start of a run's record.
func (s *sources) open(ctx context.Context, run domain.Run) error {
	s.event = 0
	if named := run.Contract.Profile; named.Name != "" {
		profile, err := s.store.Profile(ctx, run.Owner, named.Name, named.Version)
		if err != nil {
			return err
		}
		s.index.Vouch("your profile's instructions", profile.Instructions)
	}
	if s.item.ID == run.WorkItemID && s.item.Revision == run.Revision {
		return nil
	}
	item, err := s.store.WorkItem(ctx, run.WorkItemID, run.Revision)
	if err != nil {
		return err
	}
	s.item = *item
	return s.takeItem(ctx)
}

func (s *sources) takeItem(ctx context.Context) error {
	if task := s.item.Title + "\n" + s.item.Instructions; s.item.Author == domain.RoleOwner {
		s.index.Vouch("your instructions", task)
	} else {
		s.index.Hold(provenance.Text{Source: "instructions written with an agent token", Words: task})
	}
	for _, document := range s.item.Documents {
		if !document.Own {
			continue
		}
		content, err := s.store.Content(ctx, s.item.Owner, document)
		if err != nil {
			return err
		}
		// A file that is not text vouches for nothing, and can still be attached.
		if text, err := extract.Text(document.Name, document.MediaType, content); err == nil {
			s.index.Vouch(provenance.DocumentSource(document.Name)+", which is your own", text)
		}
	}
	return nil
}
