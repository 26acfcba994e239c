package runstate

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/countersign/countersign/domain"
)

// SuspendScript completes a step of a script with the calls that it now waits for. Later counts those of the same batch that will follow.
// If the run has room for only some of the calls, it makes those, and the script asks for the rest when it resumes.
func (s *RunState) SuspendScript(lease Lease, wanted []TurnCall, later int) error {
	return s.finishCall(lease, func(script *domain.Call) {
		if needed := s.Run.Usage.Steps + len(wanted) + later; needed > s.Run.Budget.Steps {
			s.Run.StepsNeeded = max(s.Run.StepsNeeded, needed)
		}
		if room := MaxOpenCalls - s.openCalls(); room > 0 {
			wanted = wanted[:min(len(wanted), room)]
		}
		s.makeCalls(domain.Actor{Kind: domain.ActorScript}, wanted, script.ID)
	})
}

// EndScript completes a script's last step. The result of one that failed holds what it had printed.
func (s *RunState) EndScript(lease Lease, result json.RawMessage, failure *domain.Error, functions []domain.Function) error {
	return s.finishCall(lease, func(script *domain.Call) {
		if script.Result = result; failure != nil {
			s.setCall(script, domain.CallFailed, withActionCount(script, failure))
			return
		}
		s.Functions = append(s.Functions, functions...)
		s.Run.Progress.Functions += len(functions)
		s.setCall(script, domain.CallDone, nil)
	})
}

// noteActed counts actions against the script that made a call, if one did.
func (s *RunState) noteActed(call *domain.Call, actions int) {
	if script := s.Call(call.ScriptID); script != nil {
		script.Acted += actions
	}
}

// withActionCount keeps whoever reads of a script's failure from doing all of it again.
func withActionCount(call *domain.Call, cause *domain.Error) *domain.Error {
	if call.Acted == 0 {
		return cause
	}
	return domain.Errorf(cause.Code, "%s\nIt had already carried out, or begun, %d of its actions. Do not repeat those.", cause.Message, call.Acted)
}

// driveScripts gives each suspended script a step once all its calls have outcomes. Until then it has none, and holds no worker.
func (s *RunState) driveScripts() {
	for _, script := range slices.Clone(s.Calls) { // The journal may read more.
		if script.Tool != domain.ToolRunScript || script.Status.Finished() || awaitsStep(script) || s.hasStep(func(step *domain.Step) bool { return step.CallID == script.ID }) {
			continue
		}
		made := s.untoldCallsOf(script)
		switch {
		case !slices.ContainsFunc(made, s.awaited):
			s.journal(script)
			s.setCall(script, domain.CallRunning, nil)
			s.addStep(domain.Step{Kind: domain.StepScript, Tool: script.Tool, CallID: script.ID})
		case slices.ContainsFunc(made, func(call *domain.Call) bool { return call.Status == domain.CallRunning }):
			s.setCall(script, domain.CallRunning, nil)
		default:
			s.setCall(script, domain.CallPending, nil)
		}
	}
}

func (s *RunState) untoldCallsOf(script *domain.Call) []*domain.Call {
	return slices.DeleteFunc(slices.Clone(s.Calls), func(call *domain.Call) bool { return call.ScriptID != script.ID || !call.Untold })
}

// journal fixes what a script is told. An action's outcome can still change, and a script that is run again must not see that.
func (s *RunState) journal(script *domain.Call) {
	s.readUntold(string(script.ID))
	for _, call := range s.untoldCallsOf(script) {
		call.Told, call.Untold = call.Status, false
		if call.ProposalID != "" {
			report, err := call.ForDriver()
			call.Journalled, s.broken = json.RawMessage(report), errors.Join(s.broken, err)
		}
	}
}

// HasBackgroundCalls reports whether the run makes calls with no word from its caller.
func (s *RunState) HasBackgroundCalls() bool {
	return slices.ContainsFunc(s.Calls, func(call *domain.Call) bool {
		return !call.Status.Finished() && (call.Tool == domain.ToolDelegate || call.Tool == domain.ToolRunScript)
	})
}
