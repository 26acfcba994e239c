package domain

import (
	"errors"
	"slices"
)

// Hold is what a run's standing means for its children.
type Hold string

// Children work on while their parent is out of budget or has a failed step.
const (
	HoldNone   Hold = ""
	HoldPaused Hold = "paused"
	HoldOver   Hold = "over"
)

func (s *RunState) hold() Hold {
	switch {
	case s.over():
		return HoldOver
	case s.Run.Reason == PauseOwner, s.Run.Reason == PauseParent, s.Run.Reason == PauseRestored:
		return HoldPaused
	default:
		return HoldNone
	}
}

// NewHold returns what the run's open children must now obey, if they have yet to hear it.
func (s *RunState) NewHold() (Hold, bool) {
	progress := &s.Run.Progress
	if progress.Children == 0 || progress.Imposed == s.hold() {
		return "", false
	}
	progress.Imposed = s.hold()
	return progress.Imposed, true
}

// Obey pauses, resumes or cancels a child with its parent. One that the owner paused by itself stays paused.
func (s *RunState) Obey(hold Hold) {
	s.Run.Progress.Held = hold == HoldPaused
	switch {
	case s.Run.Status.Ended():
	case hold == HoldOver:
		s.setStatus(system, RunCancelled, "")
	case hold == HoldNone && s.Run.Reason == PauseParent:
		s.resume(system, s.Run.Budget)
	}
}

// giveUp ends a child that cannot go on, so that its parent can, or a trial, which nobody resumes. It waits for all that the owner may still decide.
func (s *RunState) giveUp() {
	run := s.Run
	if run.Depth() == 0 && !run.InTrial() || run.Reason != PauseBudget && run.Reason != PauseStepFailed || run.Progress.Children > 0 ||
		slices.ContainsFunc(s.Calls, func(call *Call) bool { return call.ProposalID != "" && s.awaited(call) }) ||
		slices.ContainsFunc(s.Questions, (*Question).pending) || s.working() {
		return
	}
	noun := "child"
	if run.Depth() == 0 {
		noun = "trial"
	}
	if run.Reason == PauseBudget {
		run.Error = Errorf(CodeBudgetExhausted, "the %s used up its budget of %s, or had too little left for its next step", noun, run.Budget)
	}
	s.setStatus(system, RunFailed, "")
	s.Lapse()
}

// OwesResult reports whether the run is a child that has ended, as have its own, and whose parent has yet to hear.
func (s *RunState) OwesResult() bool {
	return s.Run.Depth() > 0 && s.Run.Status.Ended() && s.Run.Progress.Children == 0 && !s.Run.Progress.Returned
}

// Receive takes a child's result, and takes back the budget that it did not use.
func (s *RunState) Receive(child *RunState) {
	result, cause := child.result()
	child.Run.Progress.Returned = true
	run := s.Run
	run.Lent, run.Usage = run.Lent.minus(Usage(child.Run.Budget)), run.Usage.plus(result.Usage)
	if run.Progress.Children--; run.Progress.Children == 0 {
		run.Lent = Usage{} // Dollars do not cancel exactly.
	}
	run.Progress.Executed += result.Executed
	run.Progress.Unknown += result.Unknown
	run.Progress.Marks.add(child.Run.Progress.Marks)
	s.noteActions(result.Actions...)
	id := child.Run.Contract.Delegation.CallID
	s.record(system, EventChildEnded, EventData{CallID: id, OtherRunID: result.RunID, Tokens: result.Usage.Tokens, CostUSD: result.Usage.CostUSD}, nil)
	call := s.Call(id)
	if call == nil {
		return
	}
	var err error
	call.Result, err = Canonical(result)
	s.broken = errors.Join(s.broken, err)
	s.noteActed(call, result.Executed+result.Unknown)
	switch {
	case call.Status.Settled(): // The run has ended. A follow-up learns from the result what was done.
	case cause != nil:
		s.setCall(call, CallFailed, cause)
	default:
		s.setCall(call, CallDone, nil)
	}
}

// Unattended reports whether the run makes calls with no word from its caller.
func (s *RunState) Unattended() bool {
	return slices.ContainsFunc(s.Calls, func(call *Call) bool {
		return !call.Status.Settled() && (call.Tool == ToolDelegate || call.Tool == ToolRunScript)
	})
}
