package runstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign/countersign/domain"
)

// driveAgent gives the agent its next turn when one is owed, and completes the run when none ever will be.
// The agent does not stall on an approval, unless it is of code or of a step in the browser, whose result it needs. Once it has stopped, it is woken only when
// something goes other than proposed, or when every call has finished.
func (s *RunState) driveAgent() {
	needed := func(call *domain.Call) bool {
		return call.Status == domain.CallRunning || call.Status == domain.CallPending && call.Tool.WorksInTurn() && call.Told == "" && len(s.Run.Progress.Steering) == 0
	}
	busy := slices.ContainsFunc(s.Calls, needed) ||
		s.hasStep(func(step *domain.Step) bool { return step.Kind.Drives() }) || slices.ContainsFunc(s.Questions, isPending) || s.Run.Progress.Children > 0
	if busy {
		return
	}
	open := slices.ContainsFunc(s.Calls, s.awaited)
	news := slices.ContainsFunc(s.Calls, s.hasNewOutcome)
	surprise := slices.ContainsFunc(s.Calls, func(call *domain.Call) bool {
		return s.hasNewOutcome(call) && (call.Status != domain.CallDone && !call.Scheduled() || call.Edited)
	})
	progress := &s.Run.Progress
	if progress.Stopped && len(progress.Steering) == 0 && !surprise && (open || !news) {
		if open {
			return
		}
		// Some servers give an empty reply for a call that they could not read, so silence alone never completes a run.
		cause, advice := "The reply was empty.", "Go on with the task, or give your report."
		if strings.TrimSpace(progress.Draft) != "" {
			fault := s.complete(domain.System, progress.Draft)
			if fault == nil {
				return
			}
			cause, advice = fault.Message, "Mend that, and give your whole answer again."
		}
		progress.Stopped = false
		s.addMessage(domain.Message{Role: domain.MessageNotice, Text: cause + " " + advice})
		s.countFault(faultAnswer, cause)
	}
	if progress.Stuck != nil {
		s.Run.Error = progress.Stuck
		s.pause(domain.System, domain.PauseStepFailed)
	} else if s.budgetAllowsStep() {
		s.tellOutcomes()
		s.addStep(domain.Step{Kind: domain.StepModel})
	}
}

// awaited reports whether a call's outcome is still to come, and is waited for.
func (s *RunState) awaited(call *domain.Call) bool {
	if call.Status == domain.CallUnknown {
		return s.Proposal(call.ProposalID).Claim.Looks < patientLooks
	}
	return !call.Status.Finished() && !call.Scheduled()
}

func (s *RunState) hasNewOutcome(call *domain.Call) bool {
	return call.Untold && call.ScriptID == "" && !s.awaited(call)
}

// Turn is one reply of the model.
type Turn struct {
	Text   string
	Calls  []TurnCall
	Native json.RawMessage
	// Usage is the provider's count, or zero. Charge is what the budget pays.
	Usage  domain.ModelUsage
	Charge domain.Amount
	// CutOff is set if the reply stopped at its length limit. Its calls are then never made.
	CutOff bool
	// Fault is set if the reply cannot be used. It is charged all the same.
	Fault *domain.Error
}

// TurnCall is a call in a model's reply, or from a script.
type TurnCall struct {
	domain.CallRequest
	Kind domain.StepKind
	// AsWritten is the arguments as the transcript will repeat them to the model.
	AsWritten json.RawMessage
	// Fault is set if the arguments cannot be read.
	Fault *domain.Error
}

const cutOffNotice = "Your last reply was cut off at its length limit, so none of it counts. " +
	"Make any tool calls again, fewer at a time. If it was your answer, give the whole answer again, shorter."

// TakeTurn completes a model step.
func (s *RunState) TakeTurn(lease Lease, turn Turn) error {
	step, err := s.LeasedStep(lease)
	if err != nil {
		return err
	}
	progress := &s.Run.Progress
	if route := openRoute(step); route != nil {
		if route.Usage = turn.Usage; turn.Fault == nil {
			progress.Cut = route.Projection.Included.From
			progress.Meter = domain.Meter{Model: route.Model, Bytes: route.Projection.Bytes, Tokens: turn.Usage.Tokens() - turn.Usage.Output,
				From: progress.Cut, PicturesFrom: route.Projection.PicturesFrom}
		}
	}
	s.charge(step, turn.Charge)
	if turn.Fault != nil {
		s.fail(step, turn.Fault)
		return nil //nolint:nilerr // The fault is the attempt's, and must be committed with its tokens.
	}
	by := domain.Actor{Kind: domain.ActorModel, Name: s.Run.Model}
	s.record(by, domain.EventModelReplied, domain.EventData{Step: step.Number}, &domain.EventContent{Text: turn.Text})
	message := domain.Message{Step: step.Number, Role: domain.MessageAssistant, Text: turn.Text, Model: s.Run.Model, AskedAt: step.Attempts[len(step.Attempts)-1].StartedAt}
	if turn.Text != "" {
		message.Memo = &domain.Memo{Text: "You wrote: " + domain.Excerpt(turn.Text, 400)}
		if s.Run.Depth() > 0 {
			progress.LastText = domain.Excerpt(turn.Text, 4000)
		}
	}
	if turn.CutOff {
		s.addMessage(message)
		s.addMessage(domain.Message{Role: domain.MessageNotice, Text: cutOffNotice})
		s.countFault(faultCutOff, "the model's reply was cut off at its length limit; raise its max_output_tokens")
	} else {
		message.Native, message.Calls = turn.Native, s.makeCalls(by, turn.Calls, "")
		s.addMessage(message)
		delete(progress.Faults, faultCutOff)
	}
	if progress.Stopped = len(turn.Calls) == 0 && !turn.CutOff; progress.Stopped && turn.Text != "" {
		progress.Draft = turn.Text
	}
	s.closeStep(step, domain.StepCompleted, nil)
	return nil
}

func (s *RunState) makeCalls(by domain.Actor, wanted []TurnCall, script domain.CallID) (spoken []domain.MessageCall) {
	room := MaxOpenCalls - s.openCalls()
	for _, made := range wanted {
		call := s.addCall(by, made.CallRequest, made.Kind, script)
		if script != "" {
			call.Fingerprint = domain.CallRequest{Tool: made.Tool, Arguments: made.AsWritten}.Fingerprint()
		}
		spoken = append(spoken, domain.MessageCall{ID: call.ID, Tool: call.Tool, Arguments: made.AsWritten})
		if made.Fault != nil {
			s.setCall(call, domain.CallFailed, made.Fault)
		} else if room--; room < 0 {
			s.setCall(call, domain.CallDenied, tooManyCalls())
		}
	}
	return spoken
}

// tellOutcomes answers every call of the last turn, then adds the outcomes of earlier ones.
// Providers demand that order, and refuse a transcript with a call left unanswered.
func (s *RunState) tellOutcomes() {
	s.readUntold(agentListener)
	for _, call := range s.Calls {
		if call.Told == "" && call.ScriptID == "" {
			s.tellCall(domain.MessageResult, call)
		}
	}
	for _, call := range s.Calls {
		if s.hasNewOutcome(call) {
			s.tellCall(domain.MessageOutcome, call)
		}
	}
}

// maxResultLength is how much of a result the transcript holds. The call has all of it.
const maxResultLength = 60_000

func (s *RunState) tellCall(role domain.MessageRole, call *domain.Call) {
	text, err := call.ForDriver()
	s.broken = errors.Join(s.broken, err)
	call.Told, call.Untold = call.Status, false
	message := domain.Message{Role: role, CallID: call.ID, Text: text, Pictures: call.Pictures, Memo: memoOf(call),
		Pinned: call.ProposalID != "" || call.QuestionID != "" || call.ChildID != "" || call.Tool == domain.ToolRunScript}
	if start, rest := domain.CutCharacters(text, maxResultLength); rest != "" {
		message.Text, message.Whole = start, utf8.RuneCountInString(text)
	}
	s.addMessage(message)
}

// memoOf keeps the owner's words whole: an answer, the reason for a rejection, an edit.
func memoOf(call *domain.Call) *domain.Memo {
	memo := &domain.Memo{CallID: call.ID, Status: call.Status, Text: string(call.Tool) + " " + shortArguments(call), Memories: call.Memories}
	switch {
	case call.QuestionID != "" && call.Status == domain.CallDone:
		memo.Owners, memo.Text = true, string(call.Tool)+" "+string(call.Arguments)+"; the owner said "+string(call.Result)
	case call.Error != nil && call.Error.Code == domain.CodeRejected:
		memo.Owners, memo.Text = true, memo.Text+"; "+call.Error.Message
	case call.Edited && call.Status == domain.CallDone:
		memo.Owners, memo.Text = true, memo.Text+"; the owner edited it: "+domain.Excerpt(string(call.EditedTo), 1000)
	case call.Error != nil:
		memo.Text += "; " + domain.Excerpt(call.Error.Message, 150)
	}
	return memo
}

// shortArguments is the arguments with each long text cut short, so that a mail's body does not crowd out its recipients.
func shortArguments(call *domain.Call) string {
	var parts []string
	_ = domain.EachString(call.Arguments, func(field, text string) error { // They were read when the call was made.
		parts = append(parts, fmt.Sprintf("%s=%q", strings.TrimPrefix(field, "arguments."), domain.Excerpt(text, 50)))
		return nil
	})
	return domain.Excerpt(strings.Join(parts, " "), 300)
}

func (s *RunState) addMessage(message domain.Message) {
	s.Run.Progress.Messages++
	message.Number = s.Run.Progress.Messages
	s.Messages = append(s.Messages, message)
}

// Bounds on the owner's messages that wait for a turn.
const (
	// maxSteeringBytes is the size of a steering message.
	maxSteeringBytes = 32 << 10
	// maxSteering is the most steering messages that can wait for the agent's next turn.
	maxSteering = 20
)

// Steer keeps the owner's message for the agent's next turn, and gives it a turn if it had stopped.
func (s *RunState) Steer(by domain.Actor, request domain.SteerRequest) error {
	progress := &s.Run.Progress
	if err := domain.FirstError(by.RequireOwner(), s.refuseTrial(), domain.Require("message", request.Message, domain.CheckText)); err != nil {
		return err
	}
	switch {
	case len(request.Message) > maxSteeringBytes:
		return domain.TooLarge("message", len(request.Message), maxSteeringBytes)
	case s.Run.Driver != domain.DriverAgent:
		return domain.Errorf(domain.CodeWrongState, "only the built-in agent can be steered; this run is driven from outside")
	case s.cannotContinue():
		return domain.Errorf(domain.CodeWrongState, "%v; send a follow-up instead", s.wrongState())
	case len(progress.Steering) >= maxSteering:
		return domain.Errorf(domain.CodeWrongState, "%d messages already wait for the agent's next turn", maxSteering)
	}
	progress.Steering = append(progress.Steering, request.Message)
	s.record(by, domain.EventRunSteered, domain.EventData{}, &domain.EventContent{Text: request.Message})
	return nil
}

// deliverSteering runs as an attempt at a turn begins, so a message reaches the very next request.
func (s *RunState) deliverSteering() {
	for _, text := range s.Run.Progress.Steering {
		s.addMessage(domain.Message{Role: domain.MessageOwner, Text: text, Pinned: true, Memo: &domain.Memo{Owners: true, Text: "The owner said: " + text}})
	}
	s.Run.Progress.Steering = nil
}

// MaxRepeats is how often the agent may fail in the very same way before it is paused.
const MaxRepeats = 3

// Kinds of fault besides a call's.
const (
	faultCutOff domain.Digest = "cut off"
	faultAnswer domain.Digest = "answer"
)

// maxFaults keeps the count small on a run that fails in ever new ways, which its budget bounds.
const maxFaults = 64

// watchForLoop counts a call that failed or was denied, by its tool and arguments.
func (s *RunState) watchForLoop(call *domain.Call) {
	if s.Run.Driver != domain.DriverAgent || call.ProposalID != "" || call.ScriptID != "" || s.cannotContinue() {
		return
	}
	arguments, _ := domain.Canonical(call.Arguments) // They were canonical when the call was made.
	if string(arguments) == "{}" && call.Error != nil {
		arguments = []byte(call.Error.Message) // Arguments that could not be read are told apart by their fault.
	}
	kind := domain.DigestOf(append([]byte(call.Tool), arguments...))[:16]
	if call.Error == nil {
		delete(s.Run.Progress.Faults, kind)
		return
	}
	s.countFault(kind, string(call.Tool)+": "+call.Error.Message)
}

func (s *RunState) countFault(kind domain.Digest, cause string) {
	progress := &s.Run.Progress
	if progress.Faults == nil || len(progress.Faults) > maxFaults {
		progress.Faults = map[domain.Digest]int{}
	}
	if progress.Faults[kind]++; progress.Faults[kind] >= MaxRepeats {
		progress.Stuck = domain.Errorf(domain.CodeRepeating, "the agent failed %d times in the same way; steer it, or mend the cause, and retry. %s", MaxRepeats, domain.Excerpt(cause, 1000))
	}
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
	case !run.WorkOver():
		s.setStatus(by, domain.RunCancelled, "")
	}
	return nil
}

const carriedNotice = "The conversation above was an earlier run, which has ended. Whatever it left pending is void and was not done, but for scheduled mail. " +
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

// Introduce fixes what the model is told of the owner.
func (s *RunState) Introduce(lease Lease, told domain.Introduction) error {
	_, err := s.LeasedStep(lease)
	if err == nil {
		s.Run.Progress.Introduction = told
	}
	return err
}
