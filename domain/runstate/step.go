package runstate

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign/countersign/domain"
)

func (s *RunState) addStep(step domain.Step) {
	s.Run.Progress.Steps++
	if step.Kind.Drives() && step.Kind != domain.StepScript {
		s.Run.Usage.Steps++
	}
	step.RunID, step.Number, step.CreatedAt = s.Run.ID, s.Run.Progress.Steps, s.Now
	step.Status, step.Open, step.Attempts = domain.StepPending, true, []domain.Attempt{}
	s.Steps = append(s.Steps, &step)
}

// closeStep ends a step for good, and its attempt with it.
func (s *RunState) closeStep(step *domain.Step, status domain.StepStatus, cause *domain.Error) {
	s.endAttempt(step, status, cause)
	step.Status, step.Open = status, false
	step.NotBefore, step.NeededProvider, step.Delay, step.Hold = time.Time{}, "", nil, ""
	s.record(domain.System, domain.EventType("step."+status), stepData(step), errorContent(cause))
}

func (s *RunState) endAttempt(step *domain.Step, status domain.StepStatus, cause *domain.Error) {
	if step.Status != domain.StepRunning {
		return
	}
	if route := openRoute(step); route != nil {
		s.charge(step, route.Reserved) // Nobody knows what the call used, and it may be billed.
	}
	attempt := &step.Attempts[len(step.Attempts)-1]
	attempt.Status, attempt.Error, attempt.EndedAt = status, cause, s.Now
	step.Status = domain.StepPending
}

// cancelAttempt ends an attempt that must not go on, through no fault of its own.
func (s *RunState) cancelAttempt(step *domain.Step, cause *domain.Error) {
	s.endAttempt(step, domain.StepCancelled, cause)
	s.record(domain.System, domain.EventAttemptFailed, stepData(step), errorContent(cause))
}

// isLocal reports whether the step needs only the database, and so can be a local activity. Its lease is still committed
// before it reads, so that a document that crashes the server is counted as an attempt, and is not read for ever.
func isLocal(step *domain.Step) bool {
	return step.Kind == domain.StepTool && slices.Contains([]domain.ToolName{domain.ToolDocumentRead, domain.ToolFileWrite, domain.ToolResultRead, domain.ToolLookup, domain.ToolMemorySearch, domain.ToolAskOwner, domain.ToolDelegate}, step.Tool)
}

func stepData(step *domain.Step) domain.EventData {
	return domain.EventData{Step: step.Number, Kind: step.Kind, Attempt: len(step.Attempts),
		Tool: step.Tool, CallID: step.CallID, ProposalID: step.ProposalID}
}

// Lease is one attempt's right to work on a step. A later attempt takes it away.
type Lease struct {
	RunID domain.RunID
	Step  int
	Fence int
}

// Acquire starts an attempt at a step. It reports false if the step is not due,
// which is how an activity that runs again repeats nothing.
func (s *RunState) Acquire(number int) (Lease, bool) {
	step := s.Step(number)
	if step != nil && step.Status == domain.StepRunning {
		s.fail(step, domain.Errorf(domain.CodeLeaseLost, "the attempt stopped answering: its worker died, froze or was cut off"))
	}
	if step == nil || !s.runnable(step) {
		return Lease{}, false
	}
	fence := len(step.Attempts) + 1
	step.Status, step.NotBefore = domain.StepRunning, time.Time{}
	step.Attempts = append(step.Attempts, domain.Attempt{Number: fence, Status: domain.StepRunning, StartedAt: s.Now})
	s.record(domain.System, domain.EventStepStarted, stepData(step), nil)
	if step.Kind == domain.StepModel {
		s.deliverSteering()
	}
	return Lease{RunID: s.Run.ID, Step: number, Fence: fence}, true
}

// LeasedStep returns the lease's step, or an error with CodeLeaseLost if the lease is no longer good.
func (s *RunState) LeasedStep(lease Lease) (*domain.Step, error) {
	step := s.Step(lease.Step)
	if step == nil || step.Status != domain.StepRunning || len(step.Attempts) != lease.Fence {
		return nil, domain.Errorf(domain.CodeLeaseLost, "attempt %d no longer holds step %d", lease.Fence, lease.Step)
	}
	return step, nil
}

// Fail records a failed attempt, unless its lease is lost.
// The cause decides whether the step waits, is tried again or pauses the run.
func (s *RunState) Fail(lease Lease, cause *domain.Error) {
	if step, err := s.LeasedStep(lease); err == nil {
		s.fail(step, cause)
	}
}

func (s *RunState) fail(step *domain.Step, cause *domain.Error) {
	switch proposal := s.Proposal(step.ProposalID); {
	case proposal == nil || proposal.Status != domain.ProposalExecuting:
	case proposal.Recovery == domain.RecoverByRestarting:
		s.release(proposal, cause)
	default:
		// The attempt holds the claim and has not reported, so it may have acted.
		s.closeStep(step, domain.StepFailed, cause)
		s.setProposalStatus(domain.System, proposal, domain.ProposalUnknown, domain.Errorf(domain.CodeOutcomeUnknown, "the sender stopped answering after it had claimed the action"))
		return
	}
	s.endAttempt(step, domain.StepFailed, cause)
	s.record(domain.System, domain.EventAttemptFailed, stepData(step), errorContent(cause))
	switch {
	case step.Kind == domain.StepReconcile:
		s.afterLook(step, cause)
	case step.Kind == domain.StepFollowUp:
		s.afterFailedFollowUp(step, cause)
	case cause.Provider != "":
		step.NeededProvider, step.Delay = cause.Provider, nil
	case cause.Waitable():
		s.delay(step, cause)
	default:
		if step.Failures++; step.Failures >= domain.MaxFailures || !cause.Retryable() {
			step.Status, step.Delay, s.Run.Error = domain.StepFailed, nil, cause
			s.record(domain.System, domain.EventStepFailed, stepData(step), errorContent(cause))
			s.pause(domain.System, domain.PauseStepFailed)
		}
	}
}

// runnable reports whether an attempt may start now.
func (s *RunState) runnable(step *domain.Step) bool {
	if !step.Open || step.Status != domain.StepPending || step.NeededProvider != "" || step.Hold != "" || step.NotBefore.After(s.Now) {
		return false
	}
	if step.Kind == domain.StepModel && s.Run.Needs != nil {
		return false
	}
	// A step that exists has been paid for, so a spent budget does not hold it back.
	return step.Kind.AfterAction() || s.Run.MayAct()
}

// LastingDelay is how long a delay goes on before it appears in the owner's inbox.
const LastingDelay = 5 * time.Minute

// shortOutageWait is the longest wait between tries in the first quarter of an hour of a delay, and longestWait the longest ever.
const (
	// shortOutageWait is the longest wait between tries early in an outage. The waits double from one second up to this.
	shortOutageWait = 30 * time.Second
	// longestWait is the longest wait between tries, however long an outage lasts.
	longestWait = time.Hour
)

// delay puts off a step whose latest attempt has met a waitable fault.
func (s *RunState) delay(step *domain.Step, cause *domain.Error) {
	started := step.Attempts[len(step.Attempts)-1].StartedAt
	delay := domain.Delay{Reason: domain.WaitLimit, Since: started}
	if cause.Code != domain.CodeRateLimited {
		delay.Reason, delay.Service = domain.WaitOutage, s.serviceAtFault(step, cause)
	}
	if before := step.Delay; before != nil {
		// A struggling service answers now with errors and now with limits. That is one delay, which must come to the owner's notice.
		if delay.Lasting = before.Lasting; before.Reason == delay.Reason || !before.Lasting {
			delay.Since = before.Since
		}
	}
	// The wait counts from the attempt's start, since an attempt that hung has done its waiting.
	step.NotBefore = slices.MaxFunc([]time.Time{
		started.Add(backOff(len(step.Attempts))),
		s.Now.Add(leastWait(step)),
		cause.RetryAt.UTC().Truncate(time.Microsecond),
	}, time.Time.Compare)
	delay.RetryAt = step.NotBefore
	delay.Lasting = delay.Lasting || step.NotBefore.Sub(delay.Since) >= LastingDelay || s.usefulUntil(step).Sub(s.Now) < LastingDelay
	step.Delay, step.Failures = &delay, 0
}

// backOff doubles from a second to shortOutageWait, stays there for some 30 tries, and then grows slowly, so that a week's
// outage adds only some 400 attempts to a step. It goes by tries and not by time, which also passes while the server is off.
func backOff(tries int) time.Duration {
	early := min(time.Second<<min(tries-1, 5), shortOutageWait)
	return min(max(early, time.Duration(tries*tries)*25*time.Millisecond), longestWait)
}

// leastWait is a second after an attempt that cost nothing. After one that was charged, it is four times as long for each
// that was, so that a model that keeps breaking off its replies cannot use up the budget in minutes.
func leastWait(step *domain.Step) time.Duration {
	charged := func(attempt domain.Attempt) bool {
		return slices.ContainsFunc(attempt.Routes, func(route domain.Route) bool { return route.Charged != nil && route.Charged.Tokens > 0 })
	}
	wait := time.Second
	if charged(step.Attempts[len(step.Attempts)-1]) {
		for _, attempt := range step.Attempts {
			if charged(attempt) {
				wait = min(4*wait, longestWait)
			}
		}
	}
	return wait
}

// usefulUntil is when the step's run, or the approval that it acts on, runs out.
func (s *RunState) usefulUntil(step *domain.Step) time.Time {
	if step.Kind == domain.StepRelay {
		return s.Proposal(step.ProposalID).Expiry()
	}
	return s.Run.Deadline
}

func (s *RunState) serviceAtFault(step *domain.Step, cause *domain.Error) string {
	switch {
	case cause.Unexpected():
		return "the database"
	case cause.Service != "":
		return cause.Service
	case step.Kind == domain.StepModel:
		return "the model " + s.Run.Model
	default:
		return cmp.Or(string(step.Tool), "the server")
	}
}

// delayRank orders the reasons for a delay. A run shows the highest among its steps.
var delayRank = []domain.Reason{domain.WaitLimit, domain.WaitOutage, domain.WaitHeld}

// noteDelay sums up the delays of an active run's steps, and records the moment at which the owner should hear of them.
func (s *RunState) noteDelay() {
	before := cmp.Or(s.Run.Delay, &domain.Delay{})
	var shown *domain.Delay
	lasting := false
	for _, step := range s.Steps {
		if delay := step.Delay; step.Open && delay != nil && s.Run.Status.Active() {
			if lasting = lasting || delay.Lasting; shown == nil || outranks(delay, shown) {
				shown = new(*delay)
				shown.RetryAt = step.NotBefore
			}
		}
	}
	if s.Run.Delay = shown; shown == nil {
		return
	}
	shown.Lasting = lasting
	for _, proposal := range s.Proposals {
		if proposal.Status == domain.ProposalApproved && (shown.ExpiresAt.IsZero() || proposal.Expiry().Before(shown.ExpiresAt)) {
			shown.ExpiresAt = proposal.Expiry()
		}
	}
	if lasting && !before.Lasting || shown.NeedsRetry && !before.NeedsRetry {
		s.record(domain.System, domain.EventRunDelayed, domain.EventData{Reason: shown.Reason}, nil)
	}
}

func outranks(delay, other *domain.Delay) bool {
	return cmp.Or(slices.Index(delayRank, delay.Reason)-slices.Index(delayRank, other.Reason), other.Since.Compare(delay.Since)) > 0
}

// onlyProbes reports whether the step is only trying whether its service is back. Its run stays waiting meanwhile.
func onlyProbes(step *domain.Step) bool {
	return step.Delay != nil && step.Delay.Reason != domain.WaitLimit
}

// tryNow ends the waits of the run's steps, and reports whether there were any. See RetryAmong for probed.
func (s *RunState) tryNow(probed map[domain.HoldName]bool) (waited bool) {
	for _, step := range s.Steps {
		switch {
		case !step.Open:
		case step.Hold != "":
			s.askForProbe(step.Hold, probed)
			waited = true
		case step.Delay != nil, !step.Kind.AfterAction() && step.NotBefore.After(s.Now):
			step.NotBefore, waited = time.Time{}, true
		}
	}
	return waited
}

// neededProvider returns the provider whose connection a step waits for, or "" if none waits.
func (s *RunState) neededProvider() domain.Provider {
	for _, step := range s.Steps {
		if step.NeededProvider != "" {
			return step.NeededProvider
		}
	}
	return ""
}
