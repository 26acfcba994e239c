package domain

import "slices"

// BeginSingleCall starts a run that makes this one call for a person, and then ends by itself.
func (s *RunState) BeginSingleCall(by Actor, item WorkItem, call CallRequest, kind StepKind) {
	s.Run.Contract.SingleCall = true
	s.Begin(by, item)
	s.addCall(by, call, kind, "")
}

// finishSingleCall ends such a run once its call has an outcome.
func (s *RunState) finishSingleCall() {
	if s.Run.Progress.Calls == 0 || slices.ContainsFunc(s.Calls, s.awaited) {
		return
	}
	done, undoes := "done", s.Run.Contract.Undoes != ""
	if undoes {
		done = "undone"
	}
	ended := func(status CallStatus) bool {
		return slices.ContainsFunc(s.Calls, func(call *Call) bool { return call.Status == status })
	}
	switch {
	case s.Run.Progress.Executed > 0, ended(CallDone):
		s.Run.Answer = "It was " + done + "."
	case ended(CallUnknown):
		s.Run.Answer = "It is unknown whether it was " + done + "."
	case undoes, len(s.Calls) > 0: // A call that settled during a pause is no longer held, and may have been a read.
		s.Run.Answer = "It was not " + done + "."
	}
	s.setStatus(system, RunCompleted, "")
}
