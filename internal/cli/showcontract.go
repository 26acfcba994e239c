package cli

import (
	"cmp"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func (c *console) showContract(run domain.Run) {
	contract := run.Contract
	c.blank()
	c.say("Contract, version %d", contract.Version)
	c.field("Request", contract.RequestID)
	c.field("Correlation", contract.CorrelationID)
	c.field("Asked by", who(contract.Actor))
	c.field("Profile", versioned(contract.Profile))
	if contract.Carried {
		c.field("Follows", string(contract.Follows)+", with its context")
	} else {
		c.field("Follows", string(contract.Follows))
	}
	c.showDefaults(run.Settings())
	c.showAcceptance(contract.Acceptance)
}

// showDefaults shows only what is set.
func (c *console) showDefaults(d domain.Defaults) {
	c.field("Task type", d.TaskType)
	c.field("Risk", string(d.Risk))
	c.field("Classified", string(d.Classification))
	if d.Tools != nil {
		c.field("Tools", cmp.Or(display.Listed(d.Tools), "none"))
	}
	models := d.Models
	c.field("Models", joined(display.Listed(models.Allow), ifSet("in %s", display.Listed(models.Regions)),
		ifSet("with %s", display.Listed(models.Capabilities)), ifSet("a window of at least %d tokens", models.MinContextTokens),
		ifSet("at most %s a million tokens", bound(models.MaxPrice)), ifSet("prefer %s", models.Prefer)))
	c.field("Context", ifSet("at most %d tokens a call", d.Context.MaxTokens))
	c.field("Memory", string(d.Memory))
	c.field("Approval", joined(string(d.ApprovalPolicy), ifSet("a proposal stays open for %s", d.ApprovalTimeout)))
	c.field("Escalation", string(d.Escalation))
	c.field("Budget", joined(ifSet("%d steps", d.Budget.Steps), ifSet("%d tokens", d.Budget.Tokens), bound(d.Budget.CostUSD)))
	c.field("Timeout", ifSet("%s", d.Timeout))
	c.field("Retention", ifSet("%s after its end", d.Retention))
	c.field("Schema", display.Gist(string(d.OutputSchema), gistLength))
}

func (c *console) showAcceptance(rules []domain.AcceptanceRule) {
	for _, rule := range rules {
		c.field("Accept if", rule.Require+ifSet(" (%s)", rule.Message))
	}
}

// bound is empty for zero, which is no bound.
func bound(amount domain.USD) string {
	if amount == 0 {
		return ""
	}
	return display.ExactDollars(amount)
}

func versioned(profile domain.ProfileVersion) string {
	if profile.Name == "" {
		return ""
	}
	return fmt.Sprintf("%s@%d", profile.Name, profile.Version)
}
