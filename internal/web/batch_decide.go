package web

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/countersign/countersign/domain"
)

// batchOutcome is what came of the table's form.
type batchOutcome struct {
	domain.BatchTally
	// named has the proposals that the form decided.
	named map[domain.ProposalID]*domain.Proposal
}

// batchVerb is the button that sent the table. Any other value only shows it again, with its ticks.
type batchVerb string

const (
	tickAll     batchVerb = "all"
	approveSome batchVerb = "approve"
	approveOnly batchVerb = "approve-only"
	rejectSome  batchVerb = "reject"
)

// outcome is what a verb does to a row, or "" for nothing.
func (verb batchVerb) outcome(ticked bool) domain.ProposalStatus {
	switch {
	case ticked && (verb == approveSome || verb == approveOnly):
		return domain.ProposalApproved
	case ticked && verb == rejectSome, !ticked && verb == approveOnly:
		return domain.ProposalRejected
	default:
		return ""
	}
}

func (a *app) review(r *request) error {
	verb := batchVerb(r.text("verb"))
	if verb.outcome(true) == "" {
		return a.reviewPage(r)
	}
	decided, err := a.decideRows(r, verb)
	if err != nil {
		return r.refused(err, a.reviewPage)
	}
	return a.showBatch(r, decided)
}

func (a *app) decideRows(r *request, verb batchVerb) (*batchOutcome, error) {
	if !r.PostForm.Has("ticked") {
		return nil, domain.Errorf(domain.CodeInvalid, "nothing was decided, since no row is ticked")
	}
	if err := cmp.Or(domain.CheckText("reason", r.line("reason")), domain.CheckText("shown", strings.Join(r.PostForm["shown"], ""))); err != nil {
		return nil, err
	}
	var request domain.BatchRequest
	decided := &batchOutcome{named: map[domain.ProposalID]*domain.Proposal{}}
	for _, key := range r.PostForm["shown"] {
		outcome := verb.outcome(slices.Contains(r.PostForm["ticked"], key))
		if outcome == "" {
			continue
		}
		id, digest, _ := strings.Cut(key, " ")
		proposal, err := a.control.Proposal(r.Context(), r.caller, domain.ProposalID(id))
		if err != nil {
			return nil, err
		}
		if decided.named[proposal.ID] = proposal; proposal.Class.HighRisk() {
			decided.Refused = append(decided.Refused, domain.BatchItem{ID: proposal.ID,
				Error: domain.Errorf(domain.CodeInvalid, "it is %s, so it is decided on its own page", proposal.Class)})
			continue
		}
		decision := domain.BatchDecision{ID: proposal.ID, Outcome: outcome, Digest: domain.Digest(digest)}
		if outcome == domain.ProposalRejected {
			decision.Reason = r.line("reason")
		}
		request.Decisions = append(request.Decisions, decision)
	}
	// Leaving the page must not stop the decisions half way.
	result, err := a.control.Decide(context.WithoutCancel(r.Context()), r.caller, request)
	decided.Add(result)
	return decided, err
}
