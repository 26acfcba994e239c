package runstate_test

import (
	"encoding/json"

	"github.com/stretchr/testify/require"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/policy"
	"github.com/countersign/countersign/domain/runstate"
)

// These are the moves of drivers, workers and the owner on a bench.

func (b *bench) task(kind domain.StepKind) *domain.Task {
	return lookUp(b.due.Tasks, func(task *domain.Task) bool { return task.Kind == kind })
}

func (b *bench) tryAcquire(step int) (lease runstate.Lease, acquired bool) {
	b.do(func(s *runstate.RunState) { lease, acquired = s.Acquire(step) })
	return lease, acquired
}

func (b *bench) acquire(kind domain.StepKind) runstate.Lease {
	require.NotNil(b.t, b.task(kind), "no %s step is due", kind)
	lease, acquired := b.tryAcquire(b.task(kind).Step)
	require.True(b.t, acquired)
	return lease
}

func (b *bench) fail(lease runstate.Lease, cause *domain.Error) {
	b.do(func(s *runstate.RunState) { s.Fail(lease, cause) })
}

func (b *bench) submit(call runstate.TurnCall) error {
	var refusal error
	b.do(func(s *runstate.RunState) { _, refusal = s.Submit(agentToken, call.CallRequest, call.Kind) })
	return refusal
}

func (b *bench) turn(text string, calls ...runstate.TurnCall) {
	lease := b.acquire(domain.StepModel)
	b.must(func(s *runstate.RunState) error {
		return s.TakeTurn(lease, runstate.Turn{Text: text, Calls: calls, Charge: domain.Amount{Tokens: 10}})
	})
}

// serve completes the tool step that a lease is for.
func (b *bench) serve(lease runstate.Lease) error {
	return b.change(func(s *runstate.RunState) error {
		if b.step(lease).Tool == domain.ToolAskOwner {
			return s.Ask(lease, domain.Ask{Question: "Which invoice?"})
		}
		return s.CompleteCall(lease, json.RawMessage(`{}`))
	})
}

func (b *bench) judge(s *runstate.RunState, action *domain.Action) domain.Verdict {
	assurance, err := policy.NewAssurance(s.Policy)
	require.NoError(b.t, err)
	facts := s.Facts()
	facts.Action, facts.Class = action, domain.ClassExternalCommunication
	return assurance.Judge(domain.NewID[domain.VerdictID]("vrd", s.Random), facts)
}

func (b *bench) candidate(s *runstate.RunState, body string) runstate.Candidate {
	action := mailAction(body)
	if b.shape != nil {
		b.shape(&action)
	}
	return runstate.Candidate{Action: action, Verdict: b.judge(s, &action)}
}

func (b *bench) assure(lease runstate.Lease, body string) error {
	return b.change(func(s *runstate.RunState) error { return s.Propose(lease, b.candidate(s, body)) })
}

// propose makes a pending proposal: of a new call on an external run, and of the next call that the agent has made.
func (b *bench) propose() domain.ProposalID {
	if b.run.Driver == domain.DriverExternal {
		require.NoError(b.t, b.submit(sendCall))
	}
	require.NoError(b.t, b.assure(b.acquire(domain.StepAssurance), honestBody))
	return b.proposals[len(b.proposals)-1].ID
}

func (b *bench) approveAs(by domain.Actor, id domain.ProposalID, digest domain.Digest) error {
	return b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Approve(by, p, domain.ApproveRequest{Digest: digest})
	})
}

func (b *bench) approve(id domain.ProposalID) domain.ProposalID {
	require.NoError(b.t, b.approveAs(owner, id, b.proposal(id).Digest))
	return id
}

func (b *bench) reject(by domain.Actor, id domain.ProposalID) error {
	return b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Reject(by, p, domain.RejectRequest{Reason: "too curt"})
	})
}

func (b *bench) edit(by domain.Actor, id domain.ProposalID, body string) (edited domain.ProposalID, err error) {
	err = b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) (err error) {
		edited, err = s.Edit(by, p, b.candidate(s, body))
		return err
	})
	return edited, err
}

func (b *bench) settle(by domain.Actor, id domain.ProposalID, outcome domain.ProposalStatus) error {
	return b.changeProposal(id, func(s *runstate.RunState, p *domain.Proposal) error {
		return s.Settle(by, p, domain.SettleRequest{Outcome: outcome})
	})
}

func (b *bench) answer(by domain.Actor, id domain.QuestionID, text string) error {
	return b.change(func(s *runstate.RunState) error {
		question := s.Question(id)
		if question == nil {
			question = new(*lookUp(b.questions, func(question *domain.Question) bool { return question.ID == id }))
		}
		return s.Answer(by, question, domain.AnswerRequest{Answer: text})
	})
}

func (b *bench) pause() error {
	return b.change(func(s *runstate.RunState) error { return s.Pause(owner) })
}

func (b *bench) resume(by domain.Actor, budget domain.Budget) error {
	return b.change(func(s *runstate.RunState) error { return s.Resume(by, domain.ResumeRequest{Budget: budget}) })
}

func (b *bench) retry() error {
	return b.change(func(s *runstate.RunState) error { return s.Retry(owner) })
}

func (b *bench) cancel() error {
	return b.change(func(s *runstate.RunState) error { return s.Cancel(owner) })
}

func (b *bench) finish() error {
	return b.change(func(s *runstate.RunState) error { return s.Finish(agentToken, domain.FinishRequest{Answer: "Done."}) })
}

func (b *bench) tryClaim(lease runstate.Lease, terms domain.Terms) (claimed bool, err error) {
	err = b.change(func(s *runstate.RunState) (err error) {
		claimed, err = s.Claim(lease, terms, "checkpoint")
		return err
	})
	return claimed, err
}

// claim takes the claim on the approved proposal that is next to go.
func (b *bench) claim() runstate.Lease {
	lease := b.acquire(domain.StepRelay)
	claimed, err := b.tryClaim(lease, b.proposal(b.step(lease).ProposalID).Terms)
	require.NoError(b.t, err)
	require.True(b.t, claimed)
	return lease
}

func (b *bench) report(lease runstate.Lease, cause *domain.Error) {
	require.NoError(b.t, b.changeProposal(b.step(lease).ProposalID, func(s *runstate.RunState, p *domain.Proposal) error {
		s.RecordOutcome(lease, p, receipt, cause)
		return nil
	}))
}

func (b *bench) reconcile(lease runstate.Lease, found *domain.Receipt) error {
	return b.change(func(s *runstate.RunState) error { return s.Reconcile(lease, found) })
}

// lookInVain waits for the next look for proof, which finds none.
func (b *bench) lookInVain() {
	if b.task(domain.StepReconcile) == nil {
		b.wait(b.due.WakeAt().Sub(b.Now))
	}
	require.NoError(b.t, b.reconcile(b.acquire(domain.StepReconcile), nil))
}
