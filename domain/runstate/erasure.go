package runstate

import (
	"github.com/countersign/countersign/domain"
)

// Erase notes that the run's content goes; the store erases the rest. The asker is nil when retention has ended,
// and with is the run whose erasure takes this one along, if it is another.
func (s *RunState) Erase(asker *domain.Actor, with domain.RunID) error {
	by, run := domain.System, s.Run
	if asker != nil {
		if err := asker.RequireOwner(); err != nil {
			return err
		}
		by = *asker
	}
	if why := s.stillNeeded(); why != "" && with != "" {
		return domain.Errorf(domain.CodeWrongState, "run %s holds words of run %s and would be erased with it, but it %s", run.ID, with, why)
	} else if why != "" {
		return domain.Errorf(domain.CodeWrongState, "run %s %s", run.ID, why)
	}
	*run = run.Redacted()
	run.ErasedAt, run.ErasedBy = s.Now, asker
	s.record(by, domain.EventRunErased, domain.EventData{OtherRunID: with}, nil)
	return nil
}

func (s *RunState) stillNeeded() string {
	unknown := find(s.Proposals, func(proposal *domain.Proposal) bool { return proposal.Status == domain.ProposalUnknown })
	switch {
	case !s.Run.Status.Ended():
		return "is " + string(s.Run.Status) + "; cancel it, or let it end"
	case unknown != nil:
		return "has an action whose outcome is unknown; settle proposal " + string(unknown.ID) + " first"
	case !s.due().Closed, len(s.entries) > 0:
		return "has an action or its end still to record; try again in a moment"
	default:
		return ""
	}
}

// DropContext notes that a follow-up loses its transcript, because that repeats a run whose retention has ended.
func (s *RunState) DropContext(of domain.RunID) {
	s.Run.Progress.Steering = nil
	s.Run.Progress.Dropped++
	s.record(domain.System, domain.EventContextErased, domain.EventData{OtherRunID: of}, nil)
}

// keepErased strips what a late receipt or report would bring back into an erased run.
func (s *RunState) keepErased() {
	if !s.Run.Erased() {
		return
	}
	*s.Run = s.Run.Redacted()
	for _, proposal := range s.Proposals {
		*proposal = proposal.Redacted()
	}
	for _, call := range s.Calls {
		*call = call.Redacted()
	}
}
