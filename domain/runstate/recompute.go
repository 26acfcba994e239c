package runstate

import (
	"slices"

	"github.com/countersign/countersign/domain"
)

// maxParallelCalls is the most calls of one run that are served at once.
const maxParallelCalls = 8

// Recompute draws the consequences of a change: it adds the steps that are now owed,
// works out the run's status, and returns what is due.
func (s *RunState) Recompute() Due {
	s.Expire()
	s.addRelaySteps()
	s.applyHolds()
	if s.Run.MayAct() {
		s.driveScripts()
		s.addCallSteps()
	}
	if s.Run.Status.Active() && !s.Run.WorkOver() && s.Run.Driver == domain.DriverAgent && !s.Run.Progress.Queued {
		s.driveAgent()
	}
	if s.Run.Status.Active() && !s.Run.WorkOver() && (s.Run.Contract.SingleCall || s.Run.Progress.LastWords != "") {
		s.finishSingleCall()
	}
	s.failIfStuck()
	s.finishEnding()
	s.noteDelay()
	if s.Run.Status.Active() {
		status, reason := s.activeStatus()
		s.setStatus(domain.System, status, reason)
	}
	return s.due()
}

// addRelaySteps acts on one proposal at a time for each account, so that each send
// sees the thread as the one before left it.
func (s *RunState) addRelaySteps() {
	for _, proposal := range s.Proposals {
		step := domain.Step{Tool: proposal.Tool, CallID: proposal.CallID, ProposalID: proposal.ID}
		switch {
		case proposal.Executor == domain.ExecutorCaller:
			continue
		case (proposal.Status == domain.ProposalApproved || s.mayRepeat(proposal)) && s.Run.MayAct() && !s.awaitsTime(proposal) && !s.relaying(proposal.Target):
			step.Kind, step.NotBefore = domain.StepRelay, s.repeatAt(proposal)
		case proposal.Status == domain.ProposalUnknown && proposal.Claim.Looks < maxLooks &&
			!s.hasStep(func(other *domain.Step) bool { return other.ProposalID == proposal.ID }):
			step.Kind = domain.StepReconcile
		default:
			continue
		}
		s.addStep(step)
	}
}

func (s *RunState) relaying(target domain.Target) bool {
	return s.hasStep(func(step *domain.Step) bool {
		return step.Kind == domain.StepRelay && s.Proposal(step.ProposalID).Target == target
	})
}

func (s *RunState) roomForCalls() int {
	return maxParallelCalls - count(s.Steps, func(step *domain.Step) bool { return step.Open && step.Kind.Drives() })
}

func (s *RunState) addCallSteps() {
	room := s.roomForCalls()
	for _, call := range s.Calls {
		if awaitsStep(call) && (call.Tool != domain.ToolDelegate || s.mayDelegate()) {
			if room--; room < 0 || !s.budgetAllowsStep() {
				return
			}
			s.addStep(domain.Step{Kind: call.Kind, Tool: call.Tool, CallID: call.ID})
			call.Step = s.Run.Progress.Steps
		}
		if s.holdsUpLaterCalls(call) {
			return
		}
	}
}

// working reports whether a step that the run needs is in flight, or can start now.
func (s *RunState) working() bool { return s.hasStep(s.atWork) }

func (s *RunState) atWork(step *domain.Step) bool {
	return !step.Kind.AfterAction() && (step.Status == domain.StepRunning || s.runnable(step))
}

// waitsFor reports whether the run waits for the step. It waits only for the first few looks for proof.
func (s *RunState) waitsFor(step *domain.Step) bool {
	if step.Kind != domain.StepReconcile {
		return true
	}
	call := s.Call(step.CallID)
	return call != nil && call.Status == domain.CallUnknown && s.awaited(call)
}

// activeStatus says what an active run is doing, or else what holds it up.
func (s *RunState) activeStatus() (domain.RunStatus, domain.Reason) {
	switch delay := s.Run.Delay; {
	case s.Run.Progress.Queued:
		return domain.RunWaiting, domain.WaitTurn
	case s.hasStep(func(step *domain.Step) bool { return s.atWork(step) && !onlyProbes(step) }):
		return domain.RunRunning, ""
	case s.neededProvider() != "":
		return domain.RunWaiting, domain.WaitConnection
	case slices.ContainsFunc(s.Questions, isPending):
		return domain.RunWaiting, domain.WaitQuestion
	case delay != nil && s.hasStep(func(step *domain.Step) bool { return step.Delay != nil && s.waitsFor(step) }):
		return domain.RunWaiting, delay.Reason
	case s.hasStep(func(step *domain.Step) bool { return !step.Kind.AfterAction() }):
		return domain.RunWaiting, domain.WaitLimit
	case slices.ContainsFunc(s.Proposals, func(p *domain.Proposal) bool { return p.Status == domain.ProposalPending }):
		return domain.RunWaiting, domain.WaitApproval
	case s.Run.Progress.Children > 0:
		return domain.RunWaiting, domain.WaitChild
	case slices.ContainsFunc(s.Proposals, withCaller):
		return domain.RunWaiting, domain.WaitCaller
	case s.keptMail() > 0:
		return domain.RunWaiting, domain.WaitScheduled
	case s.Run.Driver == domain.DriverExternal:
		return domain.RunWaiting, domain.WaitCaller
	default:
		return domain.RunRunning, ""
	}
}
