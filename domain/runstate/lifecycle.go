package runstate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
)

// Pause stops new steps and new claims, in its descendants too. Work in flight is finished and kept.
func (s *RunState) Pause(by domain.Actor) error {
	if s.Run.Status.Ended() {
		return s.wrongState()
	}
	if err := s.refuseTrial(); err != nil {
		return err
	}
	s.pause(by, domain.PauseOwner)
	return nil
}

// pauseRank orders the reasons for a pause, so that a weaker one never hides a stronger.
var pauseRank = []domain.Reason{domain.PauseBudget, domain.PauseRecorded, domain.PauseStepFailed, domain.PauseParent, domain.PauseOwner, domain.PauseRestored, domain.PauseSuperseded}

func (s *RunState) pause(by domain.Actor, reason domain.Reason) {
	if !s.Run.Status.Ended() && slices.Index(pauseRank, reason) > slices.Index(pauseRank, s.Run.Reason) {
		s.setStatus(by, domain.RunPaused, reason)
	}
}

// Resume lets a paused run go on, and gives its failed steps a new round of attempts.
func (s *RunState) Resume(by domain.Actor, request domain.ResumeRequest) error {
	if err := by.RequireOwner(); err != nil {
		return err
	}
	run := s.Run
	budget := request.Budget.Or(run.Budget)
	switch {
	case run.Status != domain.RunPaused:
		return s.wrongState()
	case run.Reason == domain.PauseSuperseded:
		return domain.Errorf(domain.CodeWrongState, "revision %d has been superseded; start a new run on revision %d, or follow this one up", run.Revision, s.LatestRevision)
	case run.Reason == domain.PauseParent:
		return domain.Errorf(domain.CodeWrongState, "the run is paused with its parent; resume %s", *run.ParentID)
	case run.Depth() > 0 && (budget != run.Budget || run.Reason == domain.PauseBudget):
		return domain.Errorf(domain.CodeWrongState, "a child's budget is carved from its parent's, and cannot be raised; it ends once its open requests are decided")
	case run.Budget.Exceeds(budget):
		return domain.Invalidf("budget", "can only be raised; it is %s", run.Budget)
	case run.Reason == domain.PauseBudget && (run.Usage.Exhausts(budget) || !run.Usage.Amount().Plus(*cmp.Or(run.Needs, &domain.Amount{})).Within(budget.Amount())):
		return s.budgetSpent()
	}
	s.resume(by, budget)
	return nil
}

func (s *RunState) resume(by domain.Actor, budget domain.Budget) {
	run := s.Run
	run.Budget, run.Error, run.Needs = budget, nil, nil
	if budget.Steps >= run.StepsNeeded {
		run.StepsNeeded = 0
	}
	run.Progress.Faults, run.Progress.Stuck = nil, nil
	run.Status, run.Reason = domain.RunRunning, ""
	for _, step := range s.Steps {
		if step.Open && step.Status == domain.StepFailed {
			step.Status, step.Failures = domain.StepPending, 0
		}
	}
	s.record(by, domain.EventRunResumed, domain.EventData{Budget: budget}, nil)
}

// Retry resumes a run that a failed step has paused, even if that step has since been dropped with its proposal.
// It also tries now whatever waits for a service or a limit, and sends one action of a held account as a probe.
func (s *RunState) Retry(by domain.Actor) error { return s.RetryAmong(by, map[domain.HoldName]bool{}) }

// RetryAmong is Retry for one of several runs. Probed gathers the holds that they have probed, so that together they risk one action.
func (s *RunState) RetryAmong(by domain.Actor, probed map[domain.HoldName]bool) error {
	if err := by.RequireOwner(); err != nil {
		return err
	}
	switch {
	case s.Run.Reason == domain.PauseStepFailed || s.hasStep(func(step *domain.Step) bool { return step.Status == domain.StepFailed }):
		if err := s.Resume(by, domain.ResumeRequest{}); err != nil {
			return err
		}
		s.tryNow(probed)
	case !s.Run.MayAct() || !s.tryNow(probed):
		return domain.Errorf(domain.CodeWrongState, "no step has failed, and none waits for a service or a limit; %v", s.wrongState())
	case s.Run.Status.Active():
		s.Run.Status, s.Run.Reason = domain.RunRunning, ""
		s.record(by, domain.EventRunResumed, domain.EventData{Budget: s.Run.Budget}, nil)
	default: // A run that is out of budget stays paused, and its approved actions go.
		s.record(by, domain.EventStepUnblocked, domain.EventData{}, nil)
	}
	return nil
}

func (s *RunState) budgetSpent() *domain.Error {
	run := s.Run
	used := fmt.Sprintf("%d of %d steps and %d of %d tokens", run.Usage.Steps, run.Budget.Steps, run.Usage.Tokens, run.Budget.Tokens)
	if run.Budget.CostUSD > 0 {
		used += fmt.Sprintf(" ($%v of $%v)", run.Usage.CostUSD, run.Budget.CostUSD)
	}
	return domain.Errorf(domain.CodeBudgetExhausted, "the run has used %s, and its budget has no room for the next step; "+
		"the owner can resume it with a higher one, such as %s", used, run.RaisedBudget())
}

// Cancel ends the run. Nothing is claimed afterwards. Cancelling again is harmless.
func (s *RunState) Cancel(by domain.Actor) error {
	if s.Run.Status == domain.RunCancelled {
		return nil
	}
	if s.Run.Status.Ended() {
		return s.wrongState()
	}
	s.setStatus(by, domain.RunCancelled, "")
	return nil
}

// Abort cancels an open run because an operator stopped its workflow from Temporal's side.
func (s *RunState) Abort() {
	if !s.Run.Status.Ended() {
		s.setStatus(domain.Actor{Kind: domain.ActorOperator}, domain.RunCancelled, "")
	}
}

// Finish completes an external run that has nothing open.
func (s *RunState) Finish(by domain.Actor, request domain.FinishRequest) error {
	if err := domain.CheckText("answer", request.Answer); err != nil {
		return err
	}
	if s.Run.Status == domain.RunCompleted && s.Run.Answer == request.Answer {
		return nil
	}
	if err := s.requireExternal(); err != nil {
		return err
	}
	if call := find(s.Calls, func(call *domain.Call) bool { return !call.Status.Finished() }); call != nil {
		return domain.Errorf(domain.CodeWrongState, "call %s (%s) is still %s", call.ID, call.Tool, call.Status)
	}
	if fault := s.complete(by, request.Answer); fault != nil {
		return fault
	}
	return nil
}

func (s *RunState) requireExternal() error {
	if s.Run.Driver != domain.DriverExternal {
		return domain.Errorf(domain.CodeWrongState, "the built-in agent drives this run")
	}
	return s.requireActive()
}

func (s *RunState) setStatus(by domain.Actor, status domain.RunStatus, reason domain.Reason) {
	if s.Run.Status == status && s.Run.Reason == reason {
		return
	}
	s.Run.Status, s.Run.Reason = status, reason
	if status.Ended() {
		s.Run.EndedAt = s.Now
	}
	var content *domain.EventContent
	switch status {
	case domain.RunCompleted:
		content = &domain.EventContent{Text: s.Run.Answer}
	case domain.RunFailed:
		content = errorContent(s.Run.Error)
	}
	data := domain.EventData{Reason: reason}
	if reason == domain.WaitConnection {
		data.Provider = s.neededProvider()
	}
	s.record(by, domain.EventType("run."+status), data, content)
}

// BeginSingleCall starts a run that makes this one call for a person, and then ends by itself.
func (s *RunState) BeginSingleCall(by domain.Actor, item domain.WorkItem, call domain.CallRequest, kind domain.StepKind) {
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
	ended := func(status domain.CallStatus) bool {
		return slices.ContainsFunc(s.Calls, func(call *domain.Call) bool { return call.Status == status })
	}
	switch {
	case s.Run.Progress.Executed > 0, ended(domain.CallDone):
		s.Run.Answer = "It was " + done + "."
	case ended(domain.CallUnknown):
		s.Run.Answer = "It is unknown whether it was " + done + "."
	case undoes, len(s.Calls) > 0: // A call that settled during a pause is no longer held, and may have been a read.
		s.Run.Answer = "It was not " + done + "."
	}
	s.setStatus(domain.System, domain.RunCompleted, "")
}

// FinishTask is Finish for an MCP client, whose next call would start a run with a new budget.
// So a spent budget pauses the run instead, as it does in Submit.
func (s *RunState) FinishTask(by domain.Actor, request domain.FinishRequest) error {
	if s.Run.Status.Active() && s.Run.Usage.Steps >= s.Run.Budget.Steps {
		s.pause(domain.System, domain.PauseBudget)
		return s.budgetSpent()
	}
	return s.Finish(by, request)
}

// WantVerdict asks for a verdict on the run itself.
func (s *RunState) WantVerdict(by domain.Actor) error {
	if s.Run.Status.Ended() {
		return s.wrongState()
	}
	if err := s.refuseTrial(); err != nil {
		return err
	}
	if !s.Run.Progress.VerdictWanted {
		s.Run.Progress.VerdictWanted = true
		s.record(by, domain.EventVerdictRequested, domain.EventData{}, nil)
	}
	return nil
}

// GiveVerdict answers WantVerdict. The same facts keep the same verdict, id and all.
func (s *RunState) GiveVerdict(verdict domain.Verdict) {
	if !s.Run.Progress.VerdictWanted {
		return
	}
	if last := s.Run.Verdict; last != nil && last.PolicyVersion == verdict.PolicyVersion && slices.Equal(last.Checks, verdict.Checks) {
		verdict = *last
	}
	s.Run.Verdict, s.Run.Progress.VerdictWanted = &verdict, false
	s.recordVerdict(verdict, domain.EventData{})
}

// Advance adds the record step. One verdict pays for one step; repeating the request is harmless.
func (s *RunState) Advance(by domain.Actor, request domain.AdvanceRequest) error {
	run, verdict := s.Run, s.Run.Verdict
	recording := run.Reason == domain.PauseRecorded || s.hasStep(func(step *domain.Step) bool { return step.Kind == domain.StepRecord })
	switch {
	case verdict == nil || verdict.ID != request.VerdictID:
		return domain.Errorf(domain.CodeWrongState, "that is not the newest verdict on this run; ask for one with assure")
	case !verdict.Passed():
		return domain.Errorf(domain.CodeWrongState, "%v", verdict.Failure())
	case s.stale(*verdict) != "":
		return domain.Errorf(domain.CodeWrongState, "the verdict is no longer current: %s", s.stale(*verdict))
	case verdict.ID == run.Progress.Advanced && recording:
		return nil
	case verdict.ID == run.Progress.Advanced:
		return domain.Errorf(domain.CodeWrongState, "that verdict has been used; ask for another with assure")
	case !run.Status.Active() || recording:
		return s.wrongState()
	case committedUsage(*run).Exhausts(run.Budget):
		return s.budgetSpent()
	}
	run.Progress.Advanced = verdict.ID
	s.addStep(domain.Step{Kind: domain.StepRecord})
	s.record(by, domain.EventRunAdvanced, domain.EventData{Step: run.Progress.Steps, VerdictID: verdict.ID}, nil)
	return nil
}

// CompleteRecordStep completes a record step, which acts on nothing, and pauses the run.
func (s *RunState) CompleteRecordStep(lease Lease) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	s.closeStep(step, domain.StepCompleted, nil)
	s.pause(domain.System, domain.PauseRecorded)
	return nil
}

// Facts returns the facts about the run itself.
func (s *RunState) Facts() policy.Facts {
	return policy.Facts{Run: *s.Run, LatestRevision: s.LatestRevision, Now: s.Now, SendBarred: s.SendBarred}
}

// fenced is JSON in a Markdown code block, as models write it even when told not to.
var fenced = regexp.MustCompile("(?s)^```(?:json|JSON)?\\s*(.*?)\\s*```$")

// complete ends the run with this answer, unless it breaks the output schema or an acceptance rule.
func (s *RunState) complete(by domain.Actor, answer string) *domain.Error {
	contract := s.Run.Contract
	bare := fenced.ReplaceAllString(strings.TrimSpace(answer), "$1")
	var checks []domain.Check
	if contract.OutputSchema != nil {
		answer, checks = bare, []domain.Check{policy.CheckOutput(*s.Run, bare)}
	}
	var output any
	_ = json.Unmarshal([]byte(bare), &output) // Null, if the answer is not JSON.
	for i, rule := range contract.Acceptance {
		checks = append(checks, policy.JudgeAnswer(rule, fmt.Sprint("acceptance:", i+1), map[string]any{"answer": answer, "output": output, "executed": s.Run.Progress.Executed}))
	}
	verdict := domain.Verdict{ID: domain.NewID[domain.VerdictID]("vrd", s.Random), Result: domain.Pass, Checks: checks, Revision: s.Run.Revision, PolicyVersion: s.Policy.Version, At: s.Now}
	met := len(slices.DeleteFunc(slices.Clone(checks), func(check domain.Check) bool { return check.Result != domain.Pass }))
	if met < len(checks) {
		verdict.Result = domain.Fail
	}
	if len(checks) > 0 {
		s.recordVerdict(verdict, domain.EventData{Rules: len(checks), RulesMet: met})
	}
	if !verdict.Passed() {
		return domain.Errorf(domain.CodeVerdictFailed, "The answer was not accepted. %s.", strings.TrimPrefix(verdict.Failure().Message, "Assurance failed. "))
	}
	s.Run.Answer = answer
	s.setStatus(by, domain.RunCompleted, "")
	return nil
}

// FollowUp refuses a run that cannot be followed up. A superseded one is cancelled to make way for the next.
func (s *RunState) FollowUp(by domain.Actor, request domain.FollowUpRequest) error {
	run := s.Run
	switch {
	case run.Driver != domain.DriverAgent:
		return domain.Errorf(domain.CodeWrongState, "only a run of the built-in agent can be followed up")
	case run.InTrial():
		return s.refuseTrial()
	case run.Depth() > 0:
		return domain.Errorf(domain.CodeWrongState, "a child cannot be followed up; follow up its root, %s", run.RootID)
	case run.Erased():
		return domain.Errorf(domain.CodeWrongState, "the run has been erased, and its contract with it; start a new one")
	case !s.cannotContinue():
		return domain.Errorf(domain.CodeWrongState, "%v; steer it, or cancel it first", s.wrongState())
	case slices.ContainsFunc(s.Proposals, func(proposal *domain.Proposal) bool { return proposal.Status == domain.ProposalExecuting }):
		return domain.Errorf(domain.CodeWrongState, "one of the run's actions is still under way; try again once it is recorded")
	case !request.Fresh && !run.CanCarryContext():
		return domain.Invalidf("fresh", "must be set, since this run's context was not kept for another")
	case !run.Status.Ended():
		s.setStatus(by, domain.RunCancelled, "")
	}
	return nil
}

const carriedNotice = "The conversation above was an earlier run, which has ended. Whatever it left pending is void and was not done. " +
	"The task at the top is as it stands now, and may have changed. Do not repeat what was done."

// CarryContext begins the transcript with another run's, and answers the calls that that run never told the agent of.
func (s *RunState) CarryContext(old *RunState, transcript []domain.Message) {
	old.readUntold(agentListener)
	for _, message := range transcript {
		message.Step = 0
		s.addMessage(message)
	}
	for _, role := range []domain.MessageRole{domain.MessageResult, domain.MessageOutcome} {
		for _, call := range old.Calls {
			if call.Untold && call.ScriptID == "" && (call.Told == "") == (role == domain.MessageResult) {
				s.tellCall(role, new(*call)) // A copy, so that the old run's record stays as it ended.
			}
		}
	}
	s.addMessage(domain.Message{Role: domain.MessageNotice, Text: carriedNotice, Pinned: true, Memo: &domain.Memo{Owners: true, Text: carriedNotice}})
	progress := &s.Run.Progress
	progress.Carried, progress.Cut, progress.Steering = progress.Messages, old.Run.Progress.Cut, slices.Clone(old.Run.Progress.Steering)
}
