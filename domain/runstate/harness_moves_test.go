package runstate_test

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
)

// These are the moves of drivers, workers and the owner on a harness.

func (h *harness) task(kind domain.StepKind) *domain.Task {
	return lookUp(h.due.Tasks, func(task *domain.Task) bool { return task.Kind == kind })
}

func (h *harness) tryAcquire(step int) (lease runstate.Lease, acquired bool) {
	h.do(func(s *runstate.RunState) { lease, acquired = s.Acquire(step) })
	return lease, acquired
}

func (h *harness) acquire(kind domain.StepKind) runstate.Lease {
	require.NotNil(h.t, h.task(kind), "no %s step is due", kind)
	lease, acquired := h.tryAcquire(h.task(kind).Step)
	require.True(h.t, acquired)
	return lease
}

func (h *harness) fail(lease runstate.Lease, cause *domain.Error) {
	h.do(func(s *runstate.RunState) { s.Fail(lease, cause) })
}

func (h *harness) submit(call runstate.TurnCall) error {
	var refusal error
	h.do(func(s *runstate.RunState) { _, refusal = s.Submit(agentToken, call.CallRequest, call.Kind) })
	return refusal
}

func (h *harness) turn(text string, calls ...runstate.TurnCall) {
	lease := h.acquire(domain.StepModel)
	h.must(func(s *runstate.RunState) error {
		return s.TakeTurn(lease, runstate.Turn{Text: text, Calls: calls, Charge: domain.Amount{Tokens: 10}})
	})
}

// serve completes the tool step that a lease is for.
func (h *harness) serve(lease runstate.Lease) error {
	return h.change(func(s *runstate.RunState) error {
		if h.step(lease).Tool == domain.ToolAskOwner {
			return s.Ask(lease, domain.Ask{Question: "Which invoice?"})
		}
		return s.CompleteCall(lease, json.RawMessage(`{}`))
	})
}

func (h *harness) judge(s *runstate.RunState, action *domain.Action) domain.Verdict {
	assurance, err := policy.NewAssurance(s.Policy)
	require.NoError(h.t, err)
	facts := s.Facts()
	facts.Action, facts.Class = action, domain.ClassExternalCommunication
	return assurance.Judge(domain.NewID[domain.VerdictID]("vrd", s.Random), facts)
}

func (h *harness) candidate(s *runstate.RunState, body string) runstate.Candidate {
	action := mailAction(body)
	if h.shape != nil {
		h.shape(&action)
	}
	return runstate.Candidate{Action: action, Verdict: h.judge(s, &action)}
}

func (h *harness) assure(lease runstate.Lease, body string) error {
	return h.change(func(s *runstate.RunState) error { return s.Propose(lease, h.candidate(s, body)) })
}

// propose makes a pending proposal: of a new call on an external run, and of the next call that the agent has made.
func (h *harness) propose() domain.ProposalID {
	if h.run.Driver == domain.DriverExternal {
		require.NoError(h.t, h.submit(sendCall))
	}
	require.NoError(h.t, h.assure(h.acquire(domain.StepAssurance), honestBody))
	return h.proposals[len(h.proposals)-1].ID
}

func (h *harness) approveAs(by domain.Actor, id domain.ProposalID, digest domain.Digest) error {
	return h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Approve(by, p, domain.ApproveRequest{Digest: digest})
	})
}

func (h *harness) approve(id domain.ProposalID) domain.ProposalID {
	require.NoError(h.t, h.approveAs(owner, id, h.proposal(id).Digest))
	return id
}

func (h *harness) reject(by domain.Actor, id domain.ProposalID) error {
	return h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Reject(by, p, domain.RejectRequest{Reason: "too curt"})
	})
}

func (h *harness) edit(by domain.Actor, id domain.ProposalID, body string) (edited domain.ProposalID, err error) {
	err = h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) (err error) {
		edited, err = s.Edit(by, p, h.candidate(s, body))
		return err
	})
	return edited, err
}

func (h *harness) settle(by domain.Actor, id domain.ProposalID, outcome domain.ProposalStatus) error {
	return h.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Settle(by, p, domain.SettleRequest{Outcome: outcome})
	})
}

func (h *harness) answer(by domain.Actor, id domain.QuestionID, text string) error {
	return h.change(func(s *runstate.RunState) error {
		question := s.Question(id)
		if question == nil {
			question = new(*lookUp(h.questions, func(question *domain.Question) bool { return question.ID == id }))
		}
		return s.Answer(by, question, domain.AnswerRequest{Answer: text})
	})
}

func (h *harness) pause() error {
	return h.change(func(s *runstate.RunState) error { return s.Pause(owner) })
}

func (h *harness) resume(by domain.Actor, budget domain.Budget) error {
	return h.change(func(s *runstate.RunState) error { return s.Resume(by, domain.ResumeRequest{Budget: budget}) })
}

func (h *harness) retry() error {
	return h.change(func(s *runstate.RunState) error { return s.Retry(owner) })
}

func (h *harness) cancel() error {
	return h.change(func(s *runstate.RunState) error { return s.Cancel(owner) })
}

func (h *harness) finish() error {
	return h.change(func(s *runstate.RunState) error { return s.Finish(agentToken, domain.FinishRequest{Answer: "Done."}) })
}

func (h *harness) tryClaim(lease runstate.Lease, terms domain.Terms) (claimed bool, err error) {
	err = h.change(func(s *runstate.RunState) (err error) {
		claimed, err = s.Claim(lease, terms, "checkpoint")
		return err
	})
	return claimed, err
}

// claim takes the claim on the approved proposal that is next to go.
func (h *harness) claim() runstate.Lease {
	lease := h.acquire(domain.StepRelay)
	claimed, err := h.tryClaim(lease, h.proposal(h.step(lease).ProposalID).Terms)
	require.NoError(h.t, err)
	require.True(h.t, claimed)
	return lease
}

func (h *harness) report(lease runstate.Lease, cause *domain.Error) {
	require.NoError(h.t, h.changeProposal(h.step(lease).ProposalID, func(s *runstate.RunState, p *domain.Proposal) error {
		s.RecordOutcome(lease, p, receipt, cause)
		return nil
	}))
}

func (h *harness) reconcile(lease runstate.Lease, found *domain.Receipt) error {
	return h.change(func(s *runstate.RunState) error { return s.Reconcile(lease, found) })
}

// lookInVain waits for the next look for proof, which finds none.
func (h *harness) lookInVain() {
	if h.task(domain.StepReconcile) == nil {
		h.wait(h.due.WakeAt().Sub(h.Now))
	}
	require.NoError(h.t, h.reconcile(h.acquire(domain.StepReconcile), nil))
}
