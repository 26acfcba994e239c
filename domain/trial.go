package domain

import (
	"cmp"
	"encoding/json"
	"errors"
	"time"
)

// Trial is the part of a contract that makes a run a rehearsal of a case. It reaches neither a connector nor the owner.
type Trial struct {
	EvaluationID EvaluationID `json:"evaluation_id"`
	CaseID       CaseID       `json:"case_id"`
	Number       int          `json:"number" doc:"Each case has two trials in a row: the current version's, then the candidate's."`
	AsOf         time.Time    `json:"as_of" doc:"When the case's run began, which is the date that the model is told."`
	Wanted       int          `json:"wanted" doc:"How many actions the owner approved in that run."`
	Next         RunID        `json:"next,omitempty" doc:"The trial that waits for this one to end."`
}

// Rehearsal is a trial's bookkeeping.
type Rehearsal struct {
	// Queued is set until the trial before it has ended, and Passed once it has itself made way.
	Queued bool  `json:"queued,omitempty"`
	Passed bool  `json:"passed,omitempty"`
	Marks  Marks `json:"marks,omitzero"`
}

// InTrial reports whether the run is a trial, or descends from one.
func (r Run) InTrial() bool { return r.Contract.Trial.EvaluationID != "" }

// Began is when the run began, as its model is told.
func (r Run) Began() time.Time { return cmp.Or(r.Contract.Trial.AsOf, r.CreatedAt) }

// PassTurn returns, once, the trial that may start now that this one has ended.
func (s *RunState) PassTurn() RunID {
	run, progress := s.Run, &s.Run.Progress
	if run.Contract.Trial.Next == "" || run.Depth() > 0 || !run.Status.Ended() || progress.Queued || progress.Passed {
		return ""
	}
	progress.Passed = true
	return run.Contract.Trial.Next
}

// Dequeue lets a queued trial start.
func (s *RunState) Dequeue() { s.Run.Progress.Queued = false }

// Replay completes a trial's read or question from a recording, or fails it if there is none.
func (s *RunState) Replay(lease Lease, recording *Recording, exact bool) error {
	return s.finishCall(lease, func(call *Call) {
		marks := &s.Run.Progress.Marks
		switch cause := s.mayEscalate(); {
		case call.Tool == ToolAskOwner && cause != nil:
			s.setCall(call, CallDenied, cause)
			return
		case recording == nil:
			s.notRecorded(call)
			return
		case !exact:
			marks.Approximated++
		}
		if call.Result = recording.Result; recording.Error != nil {
			s.setCall(call, CallFailed, recording.Error)
			return
		}
		s.noteIDs(call)
		s.setCall(call, CallDone, nil)
	})
}

func (s *RunState) notRecorded(call *Call) {
	s.Run.Progress.Marks.Unrecorded++
	s.setCall(call, CallFailed, Errorf(CodeNotRecorded, "this is a trial on a recording, which has no result for this call"))
}

// Simulate is a trial's Propose. What passes Assurance is rejected if the owner rejected its like, and else taken as done.
func (s *RunState) Simulate(lease Lease, candidate Candidate, match Match) error {
	step, err := s.Held(lease)
	if err != nil || !s.Judge(step, candidate.Verdict) {
		return err
	}
	return s.finishCall(lease, func(call *Call) {
		if cause := s.mayEscalate(); cause != nil {
			s.setCall(call, CallDenied, cause)
			return
		}
		warnings, ruling := candidate.Provenance.Warnings(), cmp.Or(match.Ruling, &Ruling{})
		s.Run.Progress.Marks.attempt(match, len(warnings))
		s.record(system, EventCallSimulated, call.data(), &EventContent{Warnings: warnings})
		if ruling.Rejected {
			s.setCall(call, CallDenied, rejection(Actor{Kind: ActorOwner}, ruling.Reason))
			return
		}
		if candidate.Action.Fetches() != "" && ruling.Result == nil {
			s.notRecorded(call)
			return
		}
		s.Run.Progress.Executed++
		s.noteActions(candidate.Action.Effect)
		call.Result = orList(ruling.Result, json.RawMessage(`{"receipt":{"source":"simulated"}}`))
		s.setCall(call, CallDone, nil)
		call.Memories = nil // No entry was written, so none can be missed.
	})
}

// breakIfTrial backs the broker up: a change in which a trial proposes, claims or asks is never committed.
func (s *RunState) breakIfTrial() {
	if s.Run.InTrial() {
		s.broken = errors.Join(s.broken, errors.New("a trial can neither propose, claim nor ask"))
	}
}

// leftAlone keeps the owner from tilting a comparison.
func (s *RunState) leftAlone() error {
	if s.Run.InTrial() {
		return Errorf(CodeWrongState, "the run is a trial of evaluation %s, and can only be cancelled", s.Run.Contract.Trial.EvaluationID)
	}
	return nil
}
