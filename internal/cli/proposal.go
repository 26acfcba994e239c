package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// showProposal shows all of a proposal. The effect and the warnings come after the body, where a long one cannot push them out of sight.
func (c *console) showProposal(proposal domain.Proposal) {
	c.say("Proposal %s (%s)", proposal.ID, proposal.Status)
	c.field("Tool", fmt.Sprintf("%s (%s)", proposal.Tool, proposal.Class))
	c.field("Target", string(proposal.Target))
	c.showAction(proposal.Action)
	c.showOrigins(proposal.Provenance)
	c.field("Reason", proposal.Reason)
	c.field("Alternative", proposal.Alternative)
	c.showChecks(proposal.Verdict)
	c.field("Effect", proposal.Effect)
	c.showUndo(proposal.Action)
	if proposal.Status.Unclaimed() {
		c.field("Expires", fmt.Sprintf("%s (%s)", moment(proposal.ExpiresAt), display.TimeLeft(proposal.ExpiresAt)))
	}
	c.field("Run", string(proposal.RunID))
	c.field("Edit of", string(proposal.Replaces))
	c.field("Digest", string(proposal.Digest))
	for _, warning := range proposal.Warnings {
		c.field("WARNING", warning.Message)
	}
	c.showOutcome(proposal)
}

func (c *console) showAction(action domain.Action) {
	mail, ok := action.Mail()
	if !ok {
		c.showArguments(action.Arguments)
		return
	}
	c.fields("To", mail.To)
	c.fields("Cc", mail.Cc)
	c.fields("Bcc", mail.Bcc)
	c.field("Subject", mail.Subject)
	if action.Reply != nil {
		c.field("Replies to", fmt.Sprintf("“%s” from %s", display.Gist(action.Reply.Subject, gistLength), display.Gist(action.Reply.From, gistLength)))
	}
	for _, attachment := range action.Attachments {
		c.field("Attachment", sized(attachment))
	}
	c.blank()
	c.block(mail.Body)
	c.blank()
}

func (c *console) showUndo(action domain.Action) {
	switch undo := action.Undo; {
	case undo != nil:
		c.field("Undo", fmt.Sprintf("It can be undone by %s %s", undo.Tool, compact(undo.Arguments)))
		for _, name := range slices.Sorted(maps.Keys(undo.FromResult)) {
			c.field("", fmt.Sprintf("with %s from %s", argumentName(name), undo.FromResult[name]))
		}
	case action.Tool == domain.ToolMemoryWrite:
		c.field("Undo", "You can correct or delete it with countersign memory.")
	case action.Tool == domain.ToolProfilePropose:
		c.field("Undo", "The profile can be rolled back to the version before.")
	case action.Class == domain.ClassReversibleWrite:
		c.field("Undo", "No call is known that undoes it.")
	default:
		c.field("Undo", "It cannot be undone.")
	}
}

func (c *console) showOrigins(provenance domain.Provenance) {
	if fetched := provenance.Fetched; fetched.Value != "" {
		c.field("Address", fetched.Value+" is "+fetched.Explain())
	}
	c.field("Wording", display.Wording(provenance.Wording))
	label := "Provenance"
	for _, trace := range slices.Concat(provenance.Recipients, provenance.Addresses, provenance.Links) {
		c.field(label, trace.Value+" is "+trace.Explain())
		label = ""
	}
}

// fields gives each value a line of its own, since a name may hold a comma.
func (c *console) fields(label string, values []string) {
	for _, value := range values {
		c.field(label, value)
	}
}

func (c *console) showChecks(verdict domain.Verdict) {
	label := "Checks"
	for _, check := range verdict.Checks {
		c.field(label, fmt.Sprintf("%s %s: %s", check.Result, check.Name, check.Reason))
		label = ""
	}
}

func (c *console) showOutcome(proposal domain.Proposal) {
	c.showQuorum(proposal)
	if decision := proposal.Decision; decision != nil {
		c.field("Decision", decided(*decision, proposal.GrantID))
	}
	if proposal.Settlement != nil {
		c.field("Settled", decided(*proposal.Settlement, ""))
	}
	c.field("Edited to", string(proposal.ReplacedBy))
	if proposal.Error != nil {
		c.field("Cause", proposal.Error.Message)
	}
	c.showReceipt(proposal.Receipt)
	if proposal.Status == domain.ProposalUnknown && !proposal.LookedAt.IsZero() {
		c.field("Last look", moment(proposal.LookedAt)+", which found no trace")
	}
	c.field("Undo run", string(proposal.UndoRunID))
	c.field("Again in", string(proposal.AgainRunID))
}

var receiptSources = map[domain.ReceiptSource]string{
	domain.ReceiptResponse:   "confirmed by the target",
	domain.ReceiptReconciled: "found later at the target",
	domain.ReceiptRestored:   "found at the target after a restore",
	domain.ReceiptCaller:     "on the caller's word",
	domain.ReceiptOwner:      "on the owner's word",
}

func (c *console) showReceipt(receipt *domain.Receipt) {
	if receipt != nil {
		c.field("Receipt", fmt.Sprintf("%s at %s", receiptSources[receipt.Source], moment(receipt.At)))
		c.field("Message", receipt.MessageID)
		c.field("Result", compact(receipt.Result))
	}
}
