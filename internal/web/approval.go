package web

import (
	"cmp"
	"context"
	"fmt"
	netmail "net/mail"
	"slices"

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

// sequel is the latest one-call run that undoes a proposal, or proposes it again.
type sequel struct {
	run  *domain.Run
	path string
}

// loadSequel returns nil if no run is named.
func (a *app) loadSequel(r *request, id domain.RunID) (*sequel, error) {
	if id == "" {
		return nil, nil
	}
	run, err := a.control.Run(r.Context(), r.caller, id)
	if err != nil {
		return nil, err
	}
	latest := &sequel{run, runPath(id)}
	proposals, err := a.control.Proposals(r.Context(), r.caller, domain.ProposalFilter{RunID: id}, domain.PageRequest{})
	for _, proposal := range proposals.Items { // After an edit there are several.
		latest.path = proposalPath(proposal.ID)
	}
	return latest, err
}

// awaitsReader reports whether the visitor's yes would count, and has not been given.
func (view approval) awaitsReader() bool { return view.Awaits(view.reader) }

// lastWord reports whether the visitor's yes would set the action off.
func (view approval) lastWord() bool {
	return view.awaitsReader() && view.LackingAfter(view.reader) == nil
}

// quorumWords says in a line how far a proposal's quorum has come. It is empty if only the owner is asked.
func quorumWords(proposal domain.Proposal) string {
	var names []string
	for _, yes := range proposal.Approvals {
		names = append(names, yes.By.Name)
	}
	approved := "Approved by " + display.Listed(names) + "."
	switch waits := proposal.Status == domain.ProposalPending && proposal.Verdict.Quorum != nil; {
	case waits && names != nil:
		return spelled(approved + " Still needs " + proposal.Lacking().String() + ".")
	case waits:
		return spelled("Needs " + proposal.Lacking().String() + ".")
	case names != nil && proposal.Decision != nil && proposal.Decision.Outcome == domain.ProposalApproved:
		return spelled(approved)
	case names != nil:
		return spelled(approved + " That was not enough.")
	default:
		return ""
	}
}

// classWords name a class, and say what it means for the owner.
type classWords struct {
	standing
	meaning string
}

var classes = map[domain.ToolClass]classWords{
	domain.ClassReadOnly:              {standing{"Read only", plain}, "It only reads."},
	domain.ClassReversibleWrite:       {standing{"Reversible write", plain}, "It changes something that can be changed back."},
	domain.ClassIrreversible:          {standing{"Irreversible", heed}, "What it does may be for good."},
	domain.ClassExternalCommunication: {standing{"External communication", heed}, "It reaches someone outside."},
	domain.ClassCodeExecution:         {standing{"Code execution", heed}, "It runs code."},
	domain.ClassFinancial:             {standing{"Financial", bad}, "It moves or commits money."},
	domain.ClassAdministrative:        {standing{"Administrative", bad}, "It changes access, settings or memory."},
}

func (view approval) asker() string {
	switch contract := view.run.Contract; {
	case view.run.Depth() > 0 && contract.Actor.Kind != domain.ActorOwner:
		return "A child agent, below a run of the agent token “" + spelled(contract.Actor.TokenName) + "”"
	case view.run.Depth() > 0:
		return "A child agent, below a run that " + view.you + " started"
	case contract.Actor.Kind != domain.ActorOwner:
		return tokenName(contract.Actor.TokenName)
	case contract.Undoes != "":
		return sentence(view.you) + ", to undo an earlier action"
	case contract.ProposesAgain != "":
		return sentence(view.you) + ", to try again an action that did not happen"
	case contract.SingleCall && view.Tool == domain.ToolProfilePropose:
		return sentence(view.you)
	case view.run.Driver == domain.DriverAgent:
		return "The built-in agent, in a run that " + view.you + " started"
	default:
		return "A run that " + view.you + " started, driven from outside"
	}
}

func tokenName(name string) string { return "The agent token “" + spelled(name) + "”" }

func (view approval) limits(ctx context.Context) string {
	budget := view.run.Budget
	bounds := count(budget.Steps) + " steps"
	if view.run.Driver == domain.DriverAgent {
		bounds += ", " + amountWords(domain.Amount{Tokens: budget.Tokens, CostUSD: budget.CostUSD})
	}
	return fmt.Sprintf("These arguments, once. Its run may use %s, until %s.", bounds, inZone(ctx, view.run.Deadline).Format("2 January 2006, 15:04 MST"))
}

func (view approval) traces() []domain.Trace {
	traces := slices.Concat(view.Provenance.Recipients, view.Provenance.Addresses, view.Provenance.Links)
	if fetched := view.Provenance.Fetched; fetched.Value != "" {
		traces = append(slices.DeleteFunc(traces, func(trace domain.Trace) bool { return trace == fetched }), fetched)
	}
	return traces
}

func (view approval) provenance() string {
	traces := view.traces()
	flagged := len(slices.DeleteFunc(slices.Clone(traces), func(trace domain.Trace) bool { return !trace.Origin.Flagged() }))
	switch {
	case view.Provenance.Wording.Origin != "":
		return spelled(display.Wording(view.Provenance.Wording))
	case flagged > 0:
		return fmt.Sprintf("Addresses that did not come from %s: %d of %d.", view.you, flagged, len(traces))
	case len(traces) > 0:
		return "Each address that was traced came from " + view.you + ", or from the thread that it answers."
	case view.Class.TracesLinks():
		return "No recipient or link was found to trace."
	default:
		return "Links are not traced for this class."
	}
}

func recipientOf(typed string) netmail.Address {
	address, err := domain.ParseAddress("", typed)
	if err != nil {
		return netmail.Address{Address: typed}
	}
	return address
}
