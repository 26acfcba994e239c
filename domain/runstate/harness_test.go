package runstate_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

var (
	start      = time.Date(2026, time.March, 2, 9, 0, 0, 0, time.UTC)
	owner      = domain.Actor{Kind: domain.ActorOwner, Name: "owner"}
	agentToken = domain.Actor{Kind: domain.ActorAgent, Name: "owner", TokenID: "tok_agent"}
	receipt    = domain.Receipt{MessageID: "sent-1"}

	sendCall = runstate.TurnCall{Kind: domain.StepAssurance, CallRequest: domain.CallRequest{Tool: domain.ToolMailSend}}
	readCall = runstate.TurnCall{Kind: domain.StepTool, CallRequest: domain.CallRequest{Tool: domain.ToolMailRead}}
	askCall  = runstate.TurnCall{Kind: domain.StepTool, CallRequest: domain.CallRequest{Tool: domain.ToolAskOwner}}
)

const (
	honestBody  = "The invoice is paid."
	failingBody = "Regards, [Your name]"
)

func fault(code domain.Code) *domain.Error {
	cause := domain.Errorf(code, "as the test asked")
	if code == domain.CodeConnectionNeeded {
		cause.Provider = "gmail"
	}
	return cause
}

func mailAction(body string) domain.Action {
	arguments, _ := json.Marshal(domain.Mail{To: []string{"ada@example.org"}, Subject: "Invoice", Body: body}) // Strings always encode.
	return domain.Action{Tool: domain.ToolMailSend, Class: domain.ClassExternalCommunication, Target: "local:mailbox", Arguments: arguments,
		Recipients: []string{"ada@example.org"}, RecipientFields: []string{"to", "cc", "bcc"}}
}

// harness keeps one run as the store does: a change sees copies of the open records only, and a failed one leaves no trace.
type harness struct {
	t require.TestingT
	runstate.World
	serial int

	run       domain.Run
	steps     []domain.Step
	calls     []domain.Call
	proposals []domain.Proposal
	questions []domain.Question
	grants    []domain.Grant
	// holds are the owner's, which several harnesses can share.
	holds    *[]runstate.SendHold
	messages []domain.Message
	events   []domain.Event
	due      runstate.Due
	// shape, if set, changes the actions that are proposed.
	shape func(*domain.Action)
}

func newHarness(t require.TestingT, driver domain.Driver, budget domain.Budget) *harness {
	h := &harness{t: t, holds: new([]runstate.SendHold),
		World: runstate.World{Now: start, LatestRevision: 1, Policy: domain.Policy{Version: 1, Rules: domain.Rules{MaxRecipients: 1}}},
		run: domain.Run{ID: "run_1", Revision: 1, Driver: driver, Status: domain.RunRunning, Budget: budget.Or(domain.DefaultBudget),
			Deadline: start.Add(7 * domain.Day), ApprovalTimeout: domain.Duration(domain.Day), Contract: domain.Contract{Actor: owner}},
	}
	h.do(func(s *runstate.RunState) { s.Begin(owner, domain.WorkItem{Revision: 1}) })
	return h
}

func external(t require.TestingT) *harness {
	return newHarness(t, domain.DriverExternal, domain.Budget{})
}

func agent(t require.TestingT) *harness { return newHarness(t, domain.DriverAgent, domain.Budget{}) }

func (h *harness) random() string {
	h.serial++
	return strconv.Itoa(h.serial)
}

func (h *harness) change(command func(*runstate.RunState) error) error {
	s := h.load()
	s.Expire()
	if err := command(s); err != nil {
		return err
	}
	due := s.Recompute()
	events, err := s.ChainEvents()
	require.NoError(h.t, err)
	h.requireNoLostWakeUp(due)
	h.requireNothingOpenAtCompletion(events)
	h.run, h.due = *s.Run, due
	h.events, h.messages = append(h.events, events...), append(h.messages, s.Messages...)
	save(&h.steps, s.Steps, func(step *domain.Step) int { return step.Number })
	save(&h.calls, s.Calls, func(call *domain.Call) domain.CallID { return call.ID })
	save(&h.proposals, s.Proposals, func(proposal *domain.Proposal) domain.ProposalID { return proposal.ID })
	save(&h.grants, s.Grants, func(grant *domain.Grant) domain.GrantID { return grant.ID })
	save(h.holds, s.Holds, func(hold *runstate.SendHold) domain.HoldName { return hold.Name })
	save(&h.questions, s.Questions, func(question *domain.Question) domain.QuestionID { return question.ID })
	h.requireQueuesHidNothing()
	return nil
}

// requireNoLostWakeUp holds the rule by which the workflow orders what it hears: of two views
// with one version it may keep either, so the older must have the same tasks or a timer that leads to them.
func (h *harness) requireNoLostWakeUp(next runstate.Due) {
	require.GreaterOrEqual(h.t, next.Version, h.due.Version)
	if wake := h.due.WakeAt(); next.Version == h.due.Version && (wake.IsZero() || wake.After(h.Now)) {
		require.Equal(h.t, h.due.Tasks, next.Tasks, "the tasks changed and the version did not")
	}
}

// requireNothingOpenAtCompletion reads the events, since the run's end would void an open proposal and so hide it.
func (h *harness) requireNothingOpenAtCompletion(events []domain.Event) {
	if i := slices.IndexFunc(events, func(event domain.Event) bool { return event.Type == domain.EventRunCompleted }); i >= 0 {
		for _, event := range events[i:] {
			require.NotContains(h.t, []domain.EventType{domain.EventProposalVoid, domain.EventCallDenied}, event.Type, "the run completed with work open")
		}
	}
}

func (h *harness) load() *runstate.RunState {
	s := &runstate.RunState{World: h.World, Random: h.random, Run: new(h.run)}
	s.Run.Progress.Faults = maps.Clone(h.run.Progress.Faults)
	for _, step := range h.steps {
		if step.Open {
			step.Attempts = slices.Clone(step.Attempts)
			s.Steps = append(s.Steps, &step)
		}
	}
	s.ReadQueue = h.readQueue
	calls, proposals, _ := h.readQueue("", 0, len(h.calls))
	s.Add(calls, proposals)
	for _, grant := range h.grants {
		s.Grants = append(s.Grants, &grant)
	}
	for _, hold := range *h.holds {
		s.Holds = append(s.Holds, &hold)
	}
	for _, question := range h.questions {
		if question.Status == domain.QuestionPending {
			s.Questions = append(s.Questions, &question)
		}
	}
	return s
}

func (h *harness) readQueue(queue string, skip, limit int) (calls []*domain.Call, proposals []*domain.Proposal, _ error) {
	for _, call := range h.calls {
		if call.Queue == queue && (!call.Status.Finished() || call.Status == domain.CallUnknown || call.Untold) {
			calls = append(calls, &call)
		}
	}
	slices.SortStableFunc(calls, func(a, h *domain.Call) int { return cmp.Compare(a.QueuedAt, h.QueuedAt) })
	calls = calls[skip:min(skip+limit, len(calls))]
	for _, call := range calls {
		if proposal := h.proposal(call.ProposalID); proposal != nil && (proposal.Status.Open() || proposal.Status == domain.ProposalUnknown) {
			proposals = append(proposals, detach(*proposal))
		}
	}
	return calls, proposals, nil
}

// requireQueuesHidNothing reads the whole run, which must change nothing that reading only the heads of its queues had left.
func (h *harness) requireQueuesHidNothing() {
	lengths := map[string]int{}
	for _, call := range h.calls {
		if call.Queue != "" {
			lengths[call.Queue]++
		}
	}
	require.Equal(h.t, lengths, h.run.Progress.Queues)
	if len(lengths) == 0 {
		return
	}
	heads, whole := h.load(), h.load()
	whole.ReadAll()
	require.Equal(h.t, heads.Recompute(), whole.Recompute())
}

func detach(proposal domain.Proposal) *domain.Proposal {
	if proposal.Claim != nil {
		proposal.Claim = new(*proposal.Claim)
	}
	return &proposal
}

func save[T any, Key comparable](rows *[]T, items []*T, key func(*T) Key) {
	for _, item := range items {
		if row := lookUp(*rows, func(row *T) bool { return key(row) == key(item) }); row != nil {
			*row = *item
		} else {
			*rows = append(*rows, *item)
		}
	}
}

func lookUp[T any](rows []T, match func(*T) bool) *T {
	for i := range rows {
		if match(&rows[i]) {
			return &rows[i]
		}
	}
	return nil
}

func (h *harness) proposal(id domain.ProposalID) *domain.Proposal {
	return lookUp(h.proposals, func(proposal *domain.Proposal) bool { return proposal.ID == id })
}

func (h *harness) callOf(id domain.ProposalID) *domain.Call {
	return lookUp(h.calls, func(call *domain.Call) bool { return call.ID == h.proposal(id).CallID })
}

func (h *harness) step(lease runstate.Lease) domain.Step { return h.steps[lease.Step-1] }

// changeProposal also loads a proposal that is no longer open, with its call.
func (h *harness) changeProposal(id domain.ProposalID, command func(*runstate.RunState, *domain.Proposal) error) error {
	return h.change(func(s *runstate.RunState) error {
		s.Add([]*domain.Call{new(*h.callOf(id))}, []*domain.Proposal{detach(*h.proposal(id))})
		s.Expire()
		return command(s, s.Proposal(id))
	})
}

func (h *harness) must(command func(*runstate.RunState) error) {
	require.NoError(h.t, h.change(command))
}

func (h *harness) do(command func(*runstate.RunState)) {
	h.must(func(s *runstate.RunState) error {
		command(s)
		return nil
	})
}

// wait moves the clock, and then looks at the run as its workflow would.
func (h *harness) wait(span time.Duration) {
	h.Now = h.Now.Add(span)
	h.do(func(*runstate.RunState) {})
}

func (h *harness) review() { h.wait(0) }

// reasonOrStatus is the reason for which the run waits or is paused, or else its status.
func (h *harness) reasonOrStatus() string { return cmp.Or(string(h.run.Reason), string(h.run.Status)) }
