package web

import (
	"cmp"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// approval is all that the approval page shows.
type approval struct {
	*domain.Proposal
	run *domain.Run
	// chain is the runs from the root down to run.
	chain []domain.Run
	// script is the call of run_script that proposed it, if any.
	script domain.CallID
	// before is the proposal of which this is an edit, or nil.
	before         *domain.Proposal
	familiar       *display.Familiar
	undoing, again *sequel
	// given is the grant that the owner has just given with the approval, or nil.
	given *domain.Grant
	// review is set on a proposal of a profile.
	review *domain.ProfileDiff
	// reader is the visitor, as a decision would name them. own is set if the proposal is theirs to change.
	reader domain.Actor
	own    bool
	// you is what the page calls the proposal's owner.
	you string
}

// newApproval takes the addresses that the owner is known to write to.
func newApproval(r *request, proposal *domain.Proposal, chain []domain.Run, known []string) approval {
	return approval{Proposal: proposal, run: &chain[len(chain)-1], chain: chain,
		reader: r.caller.ActorFor(proposal.Owner), own: r.holds(proposal.Owner), you: cmp.Or(r.whose(proposal.Owner), "you"),
		familiar: display.FamiliarTo(proposal.Action, known)}
}

func (a *app) loadApproval(r *request) (view approval, err error) {
	ctx := r.Context()
	proposal, err := a.control.Proposal(ctx, r.caller, pathID[domain.ProposalID](r))
	if err != nil {
		return view, err
	}
	chain, chainErr := a.control.Chain(ctx, r.caller, proposal.RunID)
	call, callErr := a.control.Call(ctx, r.caller, proposal.RunID, proposal.CallID, 0)
	known, knownErr := a.control.Correspondents(ctx, r.caller, proposal.Owner)
	if err := cmp.Or(chainErr, callErr, knownErr); err != nil {
		return view, err
	}
	view = newApproval(r, proposal, chain, known)
	if view.script = call.ScriptID; view.Replaces != "" {
		view.before, err = a.control.Proposal(ctx, r.caller, view.Replaces)
	}
	return view, err
}

// heldApproval is for a form that only the proposal's owner can send.
func (a *app) heldApproval(r *request) (approval, error) {
	view, err := a.loadApproval(r)
	if err != nil {
		return view, err
	}
	return view, r.caller.RequireOwns("proposal", view.Owner, view.run.TokenID)
}

func (a *app) proposalPage(r *request) error {
	view, err := a.loadApproval(r)
	if err != nil {
		return err
	}
	if view.undoing, err = a.loadSequel(r, view.UndoRunID); err != nil {
		return err
	}
	if view.again, err = a.loadSequel(r, view.AgainRunID); err != nil {
		return err
	}
	if id := r.URL.Query().Get("given"); id != "" && view.own {
		if view.given, err = a.control.Grant(r.Context(), r.caller, domain.GrantID(id)); err != nil {
			return err
		}
	}
	if view.review, err = a.reviewOf(r, view); err != nil {
		return err
	}
	return r.render(proposalView(r, view))
}

// approve quotes the digest that the page showed. The form names one proposal, so it can approve no other.
func (a *app) approve(r *request) (string, error) {
	id := pathID[domain.ProposalID](r)
	_, err := a.control.Approve(r.Context(), r.caller, id, approvalOf(r, nil))
	return proposalPath(id), err
}

func (a *app) reject(r *request) (string, error) {
	id := pathID[domain.ProposalID](r)
	_, err := a.control.Reject(r.Context(), r.caller, id, domain.RejectRequest{Reason: strings.TrimSpace(r.text("reason"))})
	return proposalPath(id), err
}

func (a *app) settle(r *request) (string, error) {
	id := pathID[domain.ProposalID](r)
	_, err := a.control.Settle(r.Context(), r.caller, id, domain.SettleRequest{Outcome: domain.ProposalStatus(r.text("outcome"))})
	return proposalPath(id), err
}

func (a *app) dismiss(r *request) (string, error) {
	_, err := a.control.Dismiss(r.Context(), r.caller, pathID[domain.ProposalID](r))
	return "/", err
}

func (a *app) look(r *request) (string, error) {
	id := pathID[domain.ProposalID](r)
	_, err := a.control.Look(r.Context(), r.caller, id)
	return proposalPath(id), err
}

func (a *app) editPage(r *request) error {
	view, err := a.heldApproval(r)
	if err != nil {
		return err
	}
	item, err := a.control.WorkItem(r.Context(), r.caller, view.run.WorkItemID, view.Revision)
	if err != nil {
		return err
	}
	return r.render(editView(r, view, item.Documents))
}

func (a *app) edit(r *request) (string, error) {
	before, err := a.control.Proposal(r.Context(), r.caller, pathID[domain.ProposalID](r))
	if err != nil {
		return "", err
	}
	arguments, err := r.editedArguments(before.Action)
	if err != nil {
		return "", err
	}
	edited, err := a.control.Edit(r.Context(), r.caller, r.key(), before.ID, domain.EditRequest{Arguments: arguments})
	if err != nil {
		return "", err
	}
	return proposalPath(edited.ID), nil
}

// inputName is what the edit page calls the input for an argument.
func inputName(each display.Field) string { return "arguments." + url.QueryEscape(each.Argument) }

// editedArguments reads whichever of the edit page's forms was sent.
func (r *request) editedArguments(before domain.Action) (json.RawMessage, error) {
	if r.PostForm.Has("arguments") {
		return json.RawMessage(r.text("arguments")), nil
	}
	return display.EditedArguments(display.Fields(before), func(each display.Field) string {
		if each.Kind == domain.FieldFiles { // A box that is not ticked is not sent.
			return strings.Join(r.PostForm[inputName(each)], "\n")
		}
		return r.typed(inputName(each), each.Editable())
	})
}
