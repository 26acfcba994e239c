package cli

import (
	"cmp"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// proposalLines words each event for any tool, and for a mail where that differs.
var proposalLines = map[domain.EventType]struct{ usual, mail string }{
	domain.EventProposalCreated:    {usual: "Proposed %s"},
	domain.EventProposalSuperseded: {usual: "Replaced %s by an edit"},
	domain.EventProposalUncovered:  {usual: "The grant no longer covers %s"},
	domain.EventProposalRestored:   {usual: "The restore leaves in doubt %s"},
	domain.EventProposalExecuted:   {"Carried out %s", "Sent %s"},
	domain.EventProposalRejected:   {"Did not carry out %s", "Did not send %s"},
	domain.EventProposalExpired:    {"Did not carry out %s", "Did not send %s"},
	domain.EventProposalVoid:       {"Did not carry out %s", "Did not send %s"},
	domain.EventProposalFailed:     {"Could not carry out %s", "Could not send %s"},
	domain.EventProposalUnknown:    {"Cannot tell whether %s was carried out", "Cannot tell yet whether %s was sent, and will not send it again"},
}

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
	}
	formats, worded := proposalLines[event.Type]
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
	case !worded:
		return ""
	case event.Type == domain.EventProposalExecuted && data.Source == domain.ReceiptOwner:
		return "Settled " + name + " as done"
	case event.Type == domain.EventProposalExecuted && data.Tool == domain.ToolMailSend && action.Target == domain.LocalTarget:
		return "Saved " + name + " in the local sent folder"
	case data.Tool == domain.ToolMailSend:
		return fmt.Sprintf(cmp.Or(formats.mail, formats.usual), name)
	default:
		return fmt.Sprintf(formats.usual, name)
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
