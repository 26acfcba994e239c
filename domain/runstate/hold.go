package runstate

import (
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

// UnknownsToHold is how many unknown outcomes in a row hold the other approved actions of that tool and account.
const UnknownsToHold = 2

// probeWaits are the waits before each probe. A probe is a real approved action, which a service that is
// still down turns into one more unknown outcome, so there are few and they are far apart.
var probeWaits = []time.Duration{firstProbe, secondProbe, thirdProbe, lastProbe}

const (
	// firstProbe is how long after a hold begins one held action goes as a probe.
	firstProbe = 2 * time.Minute
	// secondProbe is the wait from the first probe to the second.
	secondProbe = 10 * time.Minute
	// thirdProbe is the wait from the second probe to the third.
	thirdProbe = time.Hour
	// lastProbe is the wait from the third probe to the last. Any further one needs a retry.
	lastProbe = 6 * time.Hour
)

// SendHold keeps a service that fails without saying whether it acted from turning a whole batch into unknown outcomes.
//
// It counts the unknown outcomes in a row of one owner's actions, in all their runs. From UnknownsToHold on, those actions
// stay approved and unclaimed, but for one at a time that goes as a probe. Any known outcome ends the hold.
type SendHold struct {
	Name     domain.HoldName
	Unknowns int
	// Since is when the first of them was claimed.
	Since time.Time
	// Probes counts those that nobody asked for. ProbeAt is when the next may go, or zero if they are used up.
	Probes  int
	ProbeAt time.Time
	// AskedFor lists the runs that may probe at once. The first to claim an action does so for them all.
	AskedFor []domain.RunID
}

func holdName(action domain.Action) domain.HoldName {
	return domain.HoldName(string(action.Tool) + " " + string(action.Target))
}

func (s *RunState) sendHold(name domain.HoldName) *SendHold {
	return find(s.Holds, func(hold *SendHold) bool { return hold.Name == name })
}

func (h *SendHold) inForce() bool { return h != nil && h.Unknowns >= UnknownsToHold }

// holding returns the hold that keeps the proposal from being claimed now, or nil.
func (s *RunState) holding(proposal *domain.Proposal) *SendHold {
	hold := s.sendHold(holdName(proposal.Action))
	if !hold.inForce() || slices.Contains(hold.AskedFor, s.Run.ID) || hold.probeDue(s.Now) {
		return nil
	}
	return hold
}

func (h *SendHold) probeDue(now time.Time) bool { return !h.ProbeAt.IsZero() && !h.ProbeAt.After(now) }

// applyHolds makes each relay step wait for its account's hold, or go on once that allows it.
// A held step's NotBefore is its hold's ProbeAt, by which the sweep finds the runs that have yet to see a change.
func (s *RunState) applyHolds() {
	for _, step := range s.Steps {
		if !step.Open || step.Kind != domain.StepRelay || step.Status != domain.StepPending {
			continue
		}
		proposal := s.Proposal(step.ProposalID)
		switch hold := s.holding(proposal); {
		case hold != nil && (step.Hold == "" || !step.NotBefore.Equal(hold.ProbeAt)):
			step.Hold, step.NotBefore = hold.Name, hold.ProbeAt
			step.Delay = &domain.Delay{Reason: domain.WaitHeld, Service: proposal.Target.Service(), Since: hold.Since,
				RetryAt: hold.ProbeAt, NeedsRetry: hold.ProbeAt.IsZero(), Lasting: true}
			s.record(domain.System, domain.EventStepHeld, stepData(step), nil)
		case hold == nil && step.Hold != "":
			held := *step.Delay
			step.Hold, step.NotBefore, step.Delay = "", time.Time{}, nil
			if s.sendHold(holdName(proposal.Action)).inForce() {
				step.Delay = &domain.Delay{Reason: domain.WaitHeld, Service: held.Service, Since: held.Since, Lasting: true}
			}
			s.record(domain.System, domain.EventStepUnblocked, stepData(step), nil)
		}
	}
}

// takeProbe notes the claim of a proposal, which is a probe if its account is held. It holds back the rest again.
func (s *RunState) takeProbe(proposal *domain.Proposal) {
	hold := s.sendHold(holdName(proposal.Action))
	if !hold.inForce() {
		return
	}
	if slices.Contains(hold.AskedFor, s.Run.ID) {
		hold.AskedFor = nil
	} else {
		hold.Probes++
	}
	hold.scheduleProbe(s.Now)
}

func (h *SendHold) scheduleProbe(now time.Time) {
	if h.ProbeAt = (time.Time{}); h.Probes < len(probeWaits) {
		h.ProbeAt = now.Add(probeWaits[h.Probes])
	}
}

// keepProbe lets the run go on trying with a probe that never reached its service, since that cost nothing.
func (s *RunState) keepProbe(proposal *domain.Proposal) {
	if hold := s.sendHold(holdName(proposal.Action)); hold.inForce() {
		hold.allowProbe(s.Run.ID)
	}
}

func (s *RunState) askForProbe(name domain.HoldName, probed map[domain.HoldName]bool) {
	if hold := s.sendHold(name); hold.inForce() && !probed[name] {
		hold.allowProbe(s.Run.ID)
		probed[name] = true
	}
}

func (h *SendHold) allowProbe(run domain.RunID) {
	if !slices.Contains(h.AskedFor, run) {
		h.AskedFor = append(h.AskedFor, run)
	}
}

// countUnknown notes that the service left the proposal's outcome unknown.
func (s *RunState) countUnknown(proposal *domain.Proposal) {
	hold := s.sendHold(holdName(proposal.Action))
	if hold == nil {
		hold = &SendHold{Name: holdName(proposal.Action)}
		s.Holds = append(s.Holds, hold)
	}
	switch hold.Unknowns++; hold.Unknowns {
	case 1:
		hold.Since = proposal.Claim.At
	case UnknownsToHold:
		hold.scheduleProbe(s.Now)
	}
}

// countKnown notes that the service carried out or refused the proposal. One from before the unknown outcomes says nothing of them.
func (s *RunState) countKnown(proposal *domain.Proposal) {
	if hold := s.sendHold(holdName(proposal.Action)); hold != nil && proposal.Claim != nil && !proposal.Claim.At.Before(hold.Since) {
		*hold = SendHold{Name: hold.Name}
	}
}
