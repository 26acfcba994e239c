package broker

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/broker/provenance"
	"github.com/countersign/countersign/internal/format/extract"
	"github.com/countersign/countersign/internal/format/sheet"
	"github.com/countersign/countersign/internal/store"
)

// sources follows into an index all that one run has been given, taking in each event once. It is only a cache.
type sources struct {
	store *store.Store

	mutex sync.Mutex
	index *provenance.Index
	item  domain.WorkItem
	// events and messages have, for each run that is followed, the numbers of the last that were taken in.
	events, messages map[domain.RunID]int
	// replier is the run's id if it is one. Of its ancestors it is given only the owner's words.
	replier domain.RunID

	reads readLogs
}

func (s *sources) catchUp(ctx context.Context, run domain.Run) error {
	if s.index == nil {
		s.index, s.item, s.events, s.messages = &provenance.Index{}, domain.WorkItem{}, map[domain.RunID]int{}, map[domain.RunID]int{}
		if run.IsReplier() {
			s.replier = run.ID
		}
		if err := s.begin(ctx, run); err != nil {
			s.index = nil
			return err
		}
	}
	// A child's instructions can repeat whatever its ancestors have read or been told.
	for _, id := range append(slices.Clone(run.Contract.Delegation.Ancestors), run.ID) {
		if err := s.follow(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// begin takes in what the run began with: its root's task, and all of each run whose context that root carries.
func (s *sources) begin(ctx context.Context, run domain.Run) error {
	root, err := s.store.Run(ctx, run.RootID)
	if err != nil {
		return err
	}
	var carried []*domain.Run
	for contract := root.Contract; contract.Carried; {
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
	return s.open(ctx, *root)
}

// open takes in a root's profile and task.
func (s *sources) open(ctx context.Context, run domain.Run) error {
	if named := run.Contract.Profile; named.Name != "" {
		profile, err := s.store.Profile(ctx, run.Owner, named.Name, named.Version)
		if err != nil {
			return err
		}
		s.index.Vouch("the owner's profile's instructions", profile.Instructions)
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
	task := s.item.Instructions
	// A title that is cut from the instructions could end before their "not".
	if !strings.HasPrefix(strings.TrimSpace(task), strings.TrimSuffix(s.item.Title, "…")) {
		task = s.item.Title + "\n\n" + task
	}
	if s.item.Author == domain.ActorOwner {
		s.index.Vouch("the owner's instructions", task)
	} else if s.replier == "" {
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
		source := provenance.DocumentSource(document.Name) + ", which is the owner's own"
		if cells, isSheet := sheet.Cells(document.Name, document.MediaType, content); isSheet {
			// As plain text, a link would run on into the next cell.
			s.index.VouchCells(source, cells)
		} else if text, err := extract.Text(document.Name, document.MediaType, content); err == nil {
			s.index.Vouch(source, text) // A file that is not text vouches for nothing, and can still be attached.
		}
	}
	return nil
}
