package cli

import (
	"context"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// previewLines keeps a grant's terms on the screen when it would have covered many proposals.
const previewLines = 10

func (c *console) reportGrant(ctx context.Context, id string) error {
	grant, err := c.findGrant(ctx, id)
	if err != nil {
		return err
	}
	approved, err := c.api.ListProposals(ctx, domain.ProposalFilter{GrantID: grant.ID}).All()
	if err != nil {
		return err
	}
	return report(c, grant, func() {
		c.say("Grant %s (%s)", grant.ID, grant.Status)
		c.showGrantTerms(grant)
		c.field("Given", fmt.Sprintf("by %s at %s", who(grant.CreatedBy), moment(grant.CreatedAt)))
		if grant.Status == domain.GrantVoid {
			c.field("Ended", moment(grant.EndedAt)+", because its tool changed")
		} else if grant.EndedBy != nil {
			c.field("Ended", fmt.Sprintf("by %s at %s", who(*grant.EndedBy), moment(grant.EndedAt)))
		}
		if grant.Status == domain.GrantSuspended {
			c.say("The records were restored from a backup. It may since have been revoked, or used more often. Decide with:")
			c.suggest("grant reinstate %s", grant.ID)
			c.suggest("grant revoke %s", grant.ID)
		}
		for _, proposal := range approved {
			c.field("Proposal", fmt.Sprintf("%s (%s) %s", proposal.ID, proposal.Status, display.Action(proposal.Action)))
		}
	})
}

func (c *console) showGrantTerms(grant domain.Grant) {
	c.field("Tool", string(grant.Tool))
	c.field("Target", string(grant.Target))
	c.field("Condition", grant.Condition)
	c.field("Scope", scopeOf(grant))
	if grant.Holder == domain.HolderOwner {
		c.field("Holder", "you, in the runs that you start")
	} else {
		c.field("Holder", "the agent token "+string(grant.Holder))
	}
	c.field("Uses", usesOf(grant))
	c.field("Discloses", display.Disclosure(grant))
	c.field("Expires", fmt.Sprintf("%s, and by %s", display.GrantLife(grant), moment(grant.ExpiresAt)))
}

func scopeOf(grant domain.Grant) string {
	return string(grant.Scope) + ifSet(" %s", grant.RunID) + ifSet(" %s", grant.WorkItemID) + andChildren(grant)
}

func andChildren(grant domain.Grant) string {
	if grant.Inherit {
		return ", children too"
	}
	return ""
}

func usesOf(grant domain.Grant) string {
	if grant.MaxUses == 0 {
		return fmt.Sprintf("%d, no limit", grant.Uses)
	}
	return fmt.Sprintf("%d of %d", grant.Uses, grant.MaxUses)
}

func (c *console) showPreview(preview domain.GrantPreview) {
	c.say("This grant would approve later calls without asking you:")
	c.showGrantTerms(preview.Grant)
	c.field("Left empty", ifSet("%s, or the call is not covered", display.Listed(preview.MustBeEmpty)))
	c.say("%s", display.Coverage(preview))
	for _, past := range preview.Covered[:min(len(preview.Covered), previewLines)] {
		c.field(string(past.Status), fmt.Sprintf("%s %s", past.ID, display.Gist(past.Effect, gistLength)))
	}
	if more := len(preview.Covered) - previewLines; more > 0 {
		c.field("", fmt.Sprintf("and %d more", more))
	}
	c.blank()
}

func (c *console) showGrants(grants []domain.Grant) {
	if len(grants) == 0 {
		c.say("No grants.")
		return
	}
	rows := [][]string{{"GRANT", "STATUS", "TOOL", "SCOPE", "USES", "EXPIRES", "CONDITION"}}
	for _, grant := range grants {
		rows = append(rows, []string{string(grant.ID), string(grant.Status), string(grant.Tool), string(grant.Scope) + andChildren(grant), usesOf(grant),
			grant.ExpiresAt.Local().Format("2006-01-02 15:04"), display.Gist(grant.Condition, titleLength)})
	}
	c.table(rows)
}
