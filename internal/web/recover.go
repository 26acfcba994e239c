package web

import (
	"context"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// recovery is the page on which the owner deals with many stuck runs and unknown outcomes at once.
type recovery struct {
	runs    []domain.Run
	unknown []domain.Proposal
	// done is what came of the form that was just sent, or nil.
	done *recovered
}

type recovered struct {
	summary string
	refused []linked
	// proposed are the actions that were proposed again, and now need approval.
	proposed []linked
}

// linked is a run or a proposal, with a remark on it.
type linked struct{ path, name, remark string }

// The buttons of the page.
const (
	verbRetry    = "retry"
	verbResume   = "resume"
	verbExecuted = string(domain.ProposalExecuted)
	verbFailed   = string(domain.ProposalFailed)
	verbAgain    = "again"
)

// stuckCount counts the items of an inbox that the page deals with, of those that are listed.
func stuckCount(groups []domain.InboxGroup) (stuck int) {
	for _, group := range groups {
		for _, item := range group.Items {
			if item.Kind == domain.InboxUnknown || item.Run != nil && stuckRun(*item.Run) {
				stuck++
			}
		}
	}
	return stuck
}

func stuckRun(run domain.Run) bool { return run.CanRetry() || run.CanResume() }

func (a *app) recoverPage(r *request) error { return a.showRecovery(r, nil) }

// showRecovery lists as many of each kind as one request may name. The rest appear once those are dealt with.
func (a *app) showRecovery(r *request, done *recovered) error {
	view, me := recovery{done: done}, r.caller.Owner.PersonID
	for _, filter := range []domain.RunFilter{{Owner: me, Status: domain.RunPaused}, {Owner: me, Delayed: true}} {
		runs, err := a.allRuns(r, filter)
		if err != nil {
			return err
		}
		view.runs = append(view.runs, slices.DeleteFunc(runs, func(run domain.Run) bool { return !stuckRun(run) })...)
	}
	view.runs = view.runs[:min(len(view.runs), domain.MaxBulk)]
	unknown, err := a.control.Proposals(r.Context(), r.caller, domain.ProposalFilter{Owner: me, Status: domain.ProposalUnknown}, domain.PageRequest{Limit: domain.MaxBulk})
	if err != nil {
		return err
	}
	view.unknown = unknown.Items
	return r.render(recoveryView(r, view))
}

func (a *app) recoverMany(r *request) error {
	var done *recovered
	var err error
	// Leaving the page must not stop the work half way.
	switch ctx, verb := context.WithoutCancel(r.Context()), r.text("verb"); {
	case !r.PostForm.Has("ticked"):
		err = domain.Errorf(domain.CodeInvalid, "nothing was done, since no row is ticked")
	case verb == verbRetry, verb == verbResume:
		done, err = a.recoverRuns(ctx, r, verb)
	case verb == verbExecuted, verb == verbFailed, verb == verbAgain:
		done, err = a.settleTicked(ctx, r, verb)
	default:
		err = domain.Errorf(domain.CodeInvalid, "the page has no such button")
	}
	if err != nil {
		return r.refused(err, a.recoverPage)
	}
	return a.showRecovery(r, done)
}

func tickedIDs[ID ~string](r *request) (ids []ID) {
	for _, id := range r.PostForm["ticked"] {
		ids = append(ids, ID(id))
	}
	return ids
}

func (a *app) recoverRuns(ctx context.Context, r *request, verb string) (*recovered, error) {
	var result domain.RunsResult
	var err error
	ids, past := tickedIDs[domain.RunID](r), " retried."
	if verb == verbRetry {
		result, err = a.control.RetryMany(ctx, r.caller, domain.RunsRequest{IDs: ids})
	} else {
		past = " resumed."
		result, err = a.control.ResumeMany(ctx, r.caller, domain.ResumeRunsRequest{IDs: ids})
	}
	done := &recovered{}
	for _, item := range result.Items {
		if item.Error == nil {
			continue
		}
		refused := linked{runPath(item.ID), string(item.ID), item.Error.Message}
		if run, err := a.control.Run(ctx, r.caller, item.ID); err == nil {
			refused.name = display.RunName(*run)
		}
		done.refused = append(done.refused, refused)
	}
	done.summary = display.Counted(len(result.Items)-len(done.refused), "run") + past
	return done, err
}

func (a *app) settleTicked(ctx context.Context, r *request, verb string) (*recovered, error) {
	request, past := domain.SettleBatchRequest{IDs: tickedIDs[domain.ProposalID](r)}, " settled as not done."
	if request.Outcome = domain.ProposalFailed; verb == verbExecuted {
		request.Outcome, past = domain.ProposalExecuted, " settled as done."
	}
	result, err := a.control.SettleMany(ctx, r.caller, request)
	done, settled := &recovered{}, 0
	for _, item := range result.Items {
		row := linked{path: proposalPath(item.ID), name: string(item.ID)}
		if proposal, err := a.control.Proposal(ctx, r.caller, item.ID); err == nil {
			row.name = display.Action(proposal.Action)
		}
		if item.Error != nil {
			row.remark = item.Error.Message
			done.refused = append(done.refused, row)
			continue
		}
		if settled++; verb != verbAgain {
			continue
		}
		if path, err := pathOfCall(a.control.ProposeAgain(ctx, r.caller, "", item.ID)); err != nil {
			row.remark = "it was not proposed again: " + domain.AsError(err).Message
			done.refused = append(done.refused, row)
		} else {
			row.path = path
			done.proposed = append(done.proposed, row)
		}
	}
	done.summary = display.Counted(settled, "action") + past
	return done, err
}
