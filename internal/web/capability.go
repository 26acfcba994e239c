package web

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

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
