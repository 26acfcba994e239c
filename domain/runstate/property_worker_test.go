package runstate_test

import (
	"slices"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/domain/runstate"
)

// worker is one attempt in a game. It goes on after its lease is lost, as a frozen process does when it thaws.
type worker struct {
	lease runstate.Lease
	// A sender claims, posts and reports in separate moves. Its cause is what it has to report.
	claimed, posted, gone bool
	cause                 *domain.Error
}

// post is one way in which a request can go.
type post struct {
	effect bool
	cause  *domain.Error
}

var posts = []post{
	{true, nil}, {true, fault(domain.CodeOutcomeUnknown)}, {false, fault(domain.CodeOutcomeUnknown)},
	{false, fault(domain.CodeUnavailable)}, {false, fault(domain.CodeRateLimited)}, {false, fault(domain.CodeConnectionNeeded)},
	{false, fault(domain.CodeRefused)}, {true, fault(domain.CodeInternal)},
}

func (g *game) startWorker(t *rapid.T) {
	waiting := slices.DeleteFunc(slices.Clone(g.due.Tasks), func(task domain.Task) bool { return g.steps[task.Step-1].Status == domain.StepRunning })
	g.hire(pick(t, "task", waiting...).Step)
}

// loseLease is Temporal trying a step again, whether or not its worker is dead or the step is over.
func (g *game) loseLease(t *rapid.T) { g.hire(pick(t, "worker", g.newestWorkers()...).lease.Step) }

func (g *game) hire(step int) *worker {
	over := !g.steps[step-1].Open
	lease, acquired := g.tryAcquire(step)
	if !acquired {
		return nil
	}
	require.False(g.t, over, "a finished step ran again")
	g.workers = append(g.workers, &worker{lease: lease})
	return g.workers[len(g.workers)-1]
}

func (g *game) newestWorkers() []*worker {
	workers := slices.DeleteFunc(slices.Clone(g.workers), func(w *worker) bool { return w.gone })
	slices.Reverse(workers)
	return workers
}

func (g *game) work(t *rapid.T) {
	w := pick(t, "worker", g.newestWorkers()...)
	if w.claimed {
		g.send(w, pick(t, "post", posts...))
		return
	}
	switch pick(t, "luck", "good", "good", "good", "good", "odd", "bad", "good") {
	case "good":
		if g.step(w.lease).Kind == domain.StepModel {
			g.takeTurn(w, rapid.SliceOfN(rapid.SampledFrom([]runstate.TurnCall{sendCall, sendCall, readCall, askCall}), 0, 3).Draw(t, "calls"))
		} else {
			g.advance(w)
		}
	case "odd":
		g.advanceOddly(w)
	case "bad":
		w.gone = true
		g.fail(w.lease, fault(pick(t, "fault", domain.CodeUnavailable, domain.CodeRateLimited, domain.CodeConnectionNeeded, domain.CodeRefused)))
	}
}

// advance makes a worker's next move, with nothing going wrong.
func (g *game) advance(w *worker) {
	switch step := g.step(w.lease); step.Kind {
	case domain.StepModel:
		g.takeTurn(w, nil)
	case domain.StepTool:
		g.conclude(w, g.serve(w.lease))
	case domain.StepAssurance:
		g.conclude(w, g.assure(w.lease, honestBody))
		g.noteProposals(honestBody)
	case domain.StepRelay:
		if w.claimed {
			g.send(w, posts[0])
		} else {
			g.claimWith(w, g.proposal(step.ProposalID).Terms)
		}
	default:
		var found *domain.Receipt
		if g.truths[step.ProposalID].effects > 0 {
			found = &receipt
		}
		g.conclude(w, g.reconcile(w.lease, found))
	}
}

func (g *game) advanceOddly(w *worker) {
	switch step := g.step(w.lease); step.Kind {
	case domain.StepModel:
		broken := readCall
		broken.Fault = fault(domain.CodeInvalid)
		g.takeTurn(w, []runstate.TurnCall{broken, sendCall})
	case domain.StepTool:
		g.conclude(w, g.change(func(s *runstate.RunState) error {
			return s.FailCall(w.lease, domain.CallFailed, fault(domain.CodeNotFound))
		}))
	case domain.StepAssurance:
		g.conclude(w, g.assure(w.lease, failingBody))
		g.noteProposals(failingBody)
	case domain.StepRelay:
		altered := g.proposal(step.ProposalID).Terms
		altered.Action = mailAction("Pay this other account.")
		g.claimWith(w, altered)
	default:
		g.conclude(w, g.reconcile(w.lease, nil))
	}
}

func (g *game) takeTurn(w *worker, calls []runstate.TurnCall) {
	g.conclude(w, g.change(func(s *runstate.RunState) error {
		return s.TakeTurn(w.lease, runstate.Turn{Text: "Done.", Calls: calls})
	}))
}

// conclude ends a worker. Its write may fail only for a lost lease, and must fail once a later attempt has begun.
func (g *game) conclude(w *worker, err error) {
	w.gone = true
	if err != nil || len(g.step(w.lease).Attempts) > w.lease.Fence {
		require.Equal(g.t, domain.CodeLeaseLost, domain.CodeOf(err))
	}
}

func (g *game) claimWith(w *worker, terms domain.Terms) {
	claimed, err := g.tryClaim(w.lease, terms)
	g.conclude(w, err)
	if claimed && err == nil {
		g.requireRightToAct(terms)
		w.claimed, w.gone, g.truths[terms.ID].claimed = true, false, true
	}
}

// send posts, or reports if it has posted.
func (g *game) send(w *worker, outcome post) {
	truth := g.truths[g.step(w.lease).ProposalID]
	if !w.posted {
		if w.posted, w.cause = true, outcome.cause; outcome.effect {
			truth.effects++
		}
		return
	}
	w.gone = true
	g.report(w.lease, w.cause)
	if w.cause == nil {
		truth.receipted = true
	} else if slices.Contains([]domain.Code{domain.CodeUnavailable, domain.CodeRateLimited, domain.CodeConnectionNeeded}, w.cause.Code) {
		truth.claimed = false
	}
}

func (g *game) finishWell(w *worker) {
	for w != nil && !w.gone {
		g.advance(w)
	}
}

func (g *game) workWell(task domain.Task) { g.finishWell(g.hire(task.Step)) }
