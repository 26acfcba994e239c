package runstate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// maxParallelCalls bounds the calls of one run that are served at once.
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
	if s.Run.Status.Active() && s.Run.Driver == domain.DriverAgent && !s.Run.Progress.Queued {
		s.driveAgent()
	}
	if s.Run.Status.Active() && s.Run.Contract.SingleCall {
		s.finishSingleCall()
	}
	s.failIfStuck()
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
		case (proposal.Status == domain.ProposalApproved || s.mayRepeat(proposal)) && s.Run.MayAct() && !s.relaying(proposal.Target):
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
		if !awaitsStep(call) || call.Tool == domain.ToolDelegate && !s.mayDelegate() {
			continue
		}
		if room--; room < 0 || !s.budgetAllowsStep() {
			return
		}
		s.addStep(domain.Step{Kind: call.Kind, Tool: call.Tool, CallID: call.ID})
		call.Step = s.Run.Progress.Steps
	}
}

// budgetAllowsStep reports whether the budget allows another step, and pauses the run if not, unless a child may yet give some back.
func (s *RunState) budgetAllowsStep() bool {
	spent := committedUsage(*s.Run).Exhausts(s.Run.Budget)
	if spent && s.Run.Progress.Children == 0 {
		s.pause(domain.System, domain.PauseBudget)
	}
	return !spent
}

// working reports whether a step that the run needs is in flight, or can start now.
func (s *RunState) working() bool { return s.hasStep(s.atWork) }

func (s *RunState) atWork(step *domain.Step) bool {
	return step.Kind != domain.StepReconcile && (step.Status == domain.StepRunning || s.runnable(step))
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
	case s.hasStep(func(step *domain.Step) bool { return step.Kind != domain.StepReconcile }):
		return domain.RunWaiting, domain.WaitLimit
	case slices.ContainsFunc(s.Proposals, func(p *domain.Proposal) bool { return p.Status == domain.ProposalPending }):
		return domain.RunWaiting, domain.WaitApproval
	case s.Run.Progress.Children > 0:
		return domain.RunWaiting, domain.WaitChild
	case s.Run.Driver == domain.DriverExternal, slices.ContainsFunc(s.Proposals, withCaller):
		return domain.RunWaiting, domain.WaitCaller
	default:
		return domain.RunRunning, ""
	}
}

// Due is what a run's workflow should do next. It holds no content, since it is kept in Temporal's history.
type Due struct {
	// Outcomes are those of the steps and attempts that ended in the change that returned this.
	Outcomes []Outcome `json:"outcomes,omitempty"`
	// Version grows with every change of the run. Of two, the higher is the truth.
	Version int              `json:"version"`
	Status  domain.RunStatus `json:"status"`
	Reason  domain.Reason    `json:"reason,omitempty"`
	Tasks   []domain.Task    `json:"tasks,omitempty"`
	// Timers are the next moment of each kind, soonest first.
	Timers []domain.Timer `json:"timers,omitempty"`
	// Children are the open ones, each of which needs a workflow.
	Children []domain.RunID `json:"children,omitempty"`
	// Closed is set when the run has ended and no action is left to record or reconcile.
	Closed bool `json:"closed,omitempty"`
}

// Outcome tells a reader of Temporal's history how an attempt at a step ended, and where that left its call and its proposal.
type Outcome struct {
	Step       int                   `json:"step"`
	Status     domain.StepStatus     `json:"status"`
	Call       domain.CallStatus     `json:"call,omitempty"`
	ProposalID domain.ProposalID     `json:"proposal_id,omitempty"`
	Proposal   domain.ProposalStatus `json:"proposal,omitempty"`
	// Code is that of the error, if the attempt or its call met one.
	Code domain.Code `json:"code,omitempty"`
}

// Has reports whether the task is due.
func (d Due) Has(task domain.Task) bool { return slices.ContainsFunc(d.Tasks, task.Same) }

// WakeAt returns the soonest timer's time, or zero.
func (d Due) WakeAt() time.Time {
	if len(d.Timers) == 0 {
		return time.Time{}
	}
	return d.Timers[0].At
}

func (s *RunState) due() Due {
	run := s.Run
	due := Due{Outcomes: s.outcomes(), Version: run.Progress.Version() + len(s.entries), Status: run.Status, Reason: run.Reason, Closed: run.Status.Ended()}
	if !run.Status.Ended() {
		due.wake(domain.TimerDeadline, run.Deadline)
		if run.Progress.VerdictWanted {
			due.Tasks = append(due.Tasks, domain.Task{RunID: run.ID, Kind: domain.StepAssurance})
		}
	}
	for _, step := range s.Steps {
		if !step.Open {
			continue
		}
		due.Closed = false
		// A running step stays due, so that a new workflow takes over what a lost one began.
		if step.Status == domain.StepRunning || s.runnable(step) {
			due.Tasks = append(due.Tasks, s.taskFor(step))
		} else if step.NotBefore.After(s.Now) {
			due.wake(domain.TimerRetry, step.NotBefore)
		}
	}
	for _, proposal := range s.Proposals {
		if proposal.Status.Unclaimed() && proposal.ExpiresAt.Before(run.Deadline) {
			due.wake(domain.TimerExpiry, proposal.ExpiresAt)
		}
		if withCaller(proposal) && proposal.Status == domain.ProposalExecuting {
			due.Closed = false
			due.wake(domain.TimerReport, proposal.Claim.ReportBy)
		}
	}
	for _, call := range s.Calls {
		if call.ChildID != "" && !call.Status.Finished() {
			due.Children = append(due.Children, call.ChildID)
		}
	}
	slices.SortStableFunc(due.Timers, func(a, b domain.Timer) int { return a.At.Compare(b.At) })
	return due
}

func (s *RunState) taskFor(step *domain.Step) domain.Task {
	task := domain.Task{RunID: s.Run.ID, Step: step.Number, Kind: step.Kind, ProposalID: step.ProposalID, Local: isLocal(step)}
	if task.Local || slices.Contains(s.Run.Tools, step.Tool) {
		task.Tool = step.Tool
	}
	return task
}

// outcomes reads them from the events of this change. Of two for one step, the later counts.
func (s *RunState) outcomes() (outcomes []Outcome) {
	for i := range s.entries {
		event := &s.entries[i].header
		outcome := Outcome{Step: event.Data.Step, Code: event.Data.Code}
		switch event.Type {
		case domain.EventStepCompleted:
			outcome.Status = domain.StepCompleted
		case domain.EventStepFailed, domain.EventAttemptFailed:
			outcome.Status = domain.StepFailed
		case domain.EventStepCancelled:
			outcome.Status = domain.StepCancelled
		default:
			continue
		}
		if call := s.Call(event.Data.CallID); call != nil {
			if outcome.Call, outcome.ProposalID = call.Status, call.ProposalID; call.Error != nil {
				outcome.Code = call.Error.Code
			}
		}
		outcome.ProposalID = cmp.Or(event.Data.ProposalID, outcome.ProposalID)
		if proposal := s.Proposal(outcome.ProposalID); proposal != nil {
			outcome.Proposal = proposal.Status
		}
		outcomes = append(slices.DeleteFunc(outcomes, func(earlier Outcome) bool { return earlier.Step == outcome.Step }), outcome)
	}
	return outcomes
}

func (d *Due) wake(kind domain.TimerKind, at time.Time) {
	i := slices.IndexFunc(d.Timers, func(timer domain.Timer) bool { return timer.Kind == kind })
	if i < 0 {
		d.Timers = append(d.Timers, domain.Timer{Kind: kind, At: at})
	} else if at.Before(d.Timers[i].At) {
		d.Timers[i].At = at
	}
}

// Expire ends whatever the clock, a newer revision, a newer policy or the run's own end has ended.
// It runs before every command, so nothing depends on a timer having fired in time.
func (s *RunState) Expire() {
	for s.expireRead(); s.readQueueHeads(); {
		s.expireRead()
	}
}

// expireRead is Expire for the records that have been read.
func (s *RunState) expireRead() {
	if !s.Run.Status.Ended() && !s.Now.Before(s.Run.Deadline) {
		s.setStatus(domain.System, domain.RunExpired, "")
	}
	if !s.Run.Status.Ended() && s.OwnerGone {
		s.setStatus(domain.System, domain.RunCancelled, "")
	}
	if s.LatestRevision > s.Run.Revision {
		s.pause(domain.System, domain.PauseSuperseded)
	}
	if s.Run.Progress.PausedByParent {
		s.pause(domain.System, domain.PauseParent)
	}
	for _, proposal := range s.Proposals {
		switch {
		case proposal.Status.Unclaimed():
			s.expireProposal(proposal)
		case proposal.Status == domain.ProposalExecuting:
			s.expireCallerClaim(proposal)
		case proposal.Status == domain.ProposalUnknown:
			s.endRepeats(proposal)
		}
	}
	for _, step := range s.Steps {
		if step.Open && !s.wanted(step) {
			s.closeStep(step, domain.StepCancelled, nil)
		}
		// Only a look for proof outlasts its run, and it must not keep that from closing.
		if step.NeededProvider != "" && (slices.Contains(s.ReadyProviders, step.NeededProvider) || s.Run.Status.Ended()) {
			// The event raises Due's version, or an attempt's older view could replace this one in the workflow.
			step.NeededProvider = ""
			s.record(domain.System, domain.EventStepUnblocked, stepData(step), nil)
		}
	}
	if s.cannotContinue() {
		s.dropCalls()
	}
}

func (s *RunState) expireProposal(proposal *domain.Proposal) {
	switch {
	case s.cannotContinue():
		s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, s.whyStopped())
	case s.stale(proposal.Verdict) != "":
		s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, domain.Errorf(domain.CodeVoid, "its verdict is no longer current: %s", s.stale(proposal.Verdict)))
	case s.SendBarred && proposal.Tool == domain.ToolMailSend:
		s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, domain.Errorf(domain.CodeVoid, policy.SendBarred))
	case !s.Now.Before(proposal.ExpiresAt):
		cause := domain.Errorf(domain.CodeExpired, "it expired at %s", proposal.ExpiresAt.Format(time.RFC3339))
		if delay := s.Run.Delay; delay != nil && delay.Service != "" && proposal.Status == domain.ProposalApproved {
			cause.Message += ", approved but still waiting for " + delay.Service
		}
		s.setProposalStatus(domain.System, proposal, domain.ProposalExpired, cause)
	default:
		s.returnIfUncovered(proposal)
	}
}

// VoidOutdated voids the unclaimed proposals of tools that are no longer as they were proposed.
// It looks only at those that have been read, so ReadAll comes first unless one proposal is meant.
func (s *RunState) VoidOutdated(outdated func(domain.ToolName, domain.Digest) bool) {
	for _, proposal := range s.Proposals {
		if proposal.Status.Unclaimed() && outdated(proposal.Tool, proposal.Definition) {
			s.setProposalStatus(domain.System, proposal, domain.ProposalVoid, domain.Errorf(domain.CodeVoid, "%v", ToolChanged(proposal.Tool)))
		}
	}
}

// ToolChanged reports a tool that is not the one of which something was proposed.
func ToolChanged(tool domain.ToolName) *domain.Error {
	return domain.Errorf(domain.CodeWorldChanged, "the tool %s has changed or gone since it was proposed", tool)
}

// stale says why a verdict is no longer current, or "" if it is.
func (s *RunState) stale(verdict domain.Verdict) string {
	switch {
	case verdict.Revision != s.LatestRevision:
		return fmt.Sprintf("the Work Item now has revision %d", s.LatestRevision)
	case verdict.PolicyVersion != s.Policy.Version:
		return "the Assurance rules have changed"
	default:
		return ""
	}
}

func (s *RunState) whyStopped() *domain.Error {
	if s.Run.Status.Ended() {
		return domain.Errorf(domain.CodeVoid, "the run is %s", s.Run.Status)
	}
	return domain.Errorf(domain.CodeVoid, "the Work Item now has revision %d", s.LatestRevision)
}

// wanted reports whether an open step still has a purpose.
func (s *RunState) wanted(step *domain.Step) bool {
	if step.Kind.Drives() {
		return !s.cannotContinue()
	}
	proposal := s.Proposal(step.ProposalID)
	status := proposal.Status
	if step.Kind == domain.StepReconcile {
		return status == domain.ProposalUnknown || beingSearched(proposal)
	}
	return status == domain.ProposalApproved || status == domain.ProposalExecuting || s.mayRepeat(proposal)
}

// dropCalls denies the calls and questions that will never be served. A claimed call runs its course.
func (s *RunState) dropCalls() {
	for _, question := range s.Questions {
		if isPending(question) {
			question.Status = domain.QuestionVoid
		}
	}
	for _, call := range s.Calls {
		switch {
		case call.Status.Finished(), call.ProposalID != "":
		case call.ChildID != "", call.Acted > 0:
			s.setCall(call, domain.CallFailed, withActionCount(call, domain.Errorf(domain.CodeVoid, "it was stopped partway, since %v", s.whyStopped())))
		default:
			s.setCall(call, domain.CallDenied, s.whyStopped())
		}
	}
}
