package cli

import (
	"cmp"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func (n *narrator) remember(event domain.Event, content domain.EventContent) {
	switch proposal, known := n.proposals[event.Data.ProposalID]; {
	case content.Verdict != nil && content.Verdict.Quorum != nil:
		n.verdicts[content.Verdict.ID] = content.Verdict.Quorum
	case content.Terms != nil:
		n.proposals[content.Terms.ID] = domain.Proposal{Terms: *content.Terms, Verdict: domain.Verdict{Quorum: n.verdicts[content.Terms.VerdictID]}}
	case known && event.Type == domain.EventProposalEndorsed:
		proposal.Approvals = append(proposal.Approvals, domain.Decision{By: event.Actor})
		n.proposals[proposal.ID] = proposal
	case known && event.Type == domain.EventProposalRestored:
		proposal.Approvals = nil
		n.proposals[proposal.ID] = proposal
	}
}

func (n *narrator) proposalLine(event domain.Event) string {
	data, name := event.Data, string(event.Data.ProposalID)
	proposal, known := n.proposals[data.ProposalID]
	action, shared := proposal.Action, proposal.Verdict.Quorum != nil
	if known {
		name = display.Action(action)
	} else {
		action.Tool = data.Tool
	}
	switch {
	case event.Type == domain.EventProposalCreated && shared:
		return fmt.Sprintf("Proposed %s, which needs %s", name, proposal.Verdict.Quorum)
	case event.Type == domain.EventProposalEndorsed && shared:
		return fmt.Sprintf("%s said yes to %s, which still needs %s", event.Actor.Name, name, proposal.Lacking())
	case event.Type == domain.EventProposalEndorsed:
		return fmt.Sprintf("%s said yes to %s", event.Actor.Name, name)
	case event.Type == domain.EventProposalApproved && shared && event.Actor.Kind != domain.ActorGrant:
		return approvalLine(event, action, name+", with the yes of "+event.Actor.Name)
	case event.Type == domain.EventProposalApproved:
		return approvalLine(event, action, name)
	case event.Type == domain.EventProposalExecuting && action.Executor == domain.ExecutorCaller:
		return "The caller claimed " + name
	case data.Source == domain.ReceiptRestored:
		return "Found that " + name + " was carried out before the restore"
	case event.Type == domain.EventProposalReported:
		return fmt.Sprintf("The caller reported %s as %s", name, data.Outcome)
	case event.Type == domain.EventUndoRequested:
		return fmt.Sprintf("Started run %s to undo %s", data.OtherRunID, name)
	case event.Type == domain.EventAgainRequested:
		return fmt.Sprintf("Started run %s to propose %s again", data.OtherRunID, name)
	case event.Type == domain.EventLookRequested:
		return "Looking once more for " + name
	default:
		return statusLine(event, action, name)
	}
}

// statusLine tells of a proposal's new status in the words of its view, or returns "" for any other event.
func statusLine(event domain.Event, action domain.Action, name string) string {
	words := action.ViewOrDefault().Words
	verb, done := cmp.Or(words.Verb, "carry out"), cmp.Or(words.Done, "carried out")
	switch event.Type {
	case domain.EventProposalCreated:
		return "Proposed " + name
	case domain.EventProposalSuperseded:
		return "Replaced " + name + " by an edit"
	case domain.EventProposalUncovered:
		return "The grant no longer covers " + name
	case domain.EventProposalRestored:
		return "The restore leaves in doubt " + name
	case domain.EventProposalExecuted:
		if event.Data.Source == domain.ReceiptOwner {
			return "Settled " + name + " as done"
		}
		return display.Capital(done) + " " + name + ifSet(" in %s", words.Place)
	case domain.EventProposalRejected, domain.EventProposalExpired, domain.EventProposalVoid:
		return "Did not " + verb + " " + name
	case domain.EventProposalFailed:
		return "Could not " + verb + " " + name
	case domain.EventProposalUnknown:
		if action.Recovery == domain.RecoverByLooking {
			return "Cannot tell yet whether " + name + " was " + done + ", and will not try again"
		}
		return "Cannot tell whether " + name + " was " + done
	default:
		return ""
	}
}

func approvalLine(event domain.Event, action domain.Action, name string) string {
	line := "Approved " + name
	if event.Actor.Kind == domain.ActorGrant {
		line += " by grant " + string(event.Data.GrantID)
	}
	if action.Executor == domain.ExecutorCaller {
		line += "; its caller can now claim " + string(event.Data.ProposalID)
	}
	return line
}
