package cli

import (
	"encoding/json"
	"fmt"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

func (c *console) showContract(run domain.Run) {
	contract := run.Contract
	c.blank()
	c.say("Contract, version %d", contract.Version)
	c.contractField("Request", contract.RequestID)
	c.contractField("Correlation", contract.CorrelationID)
	c.contractField("Asked by", who(contract.Actor))
	c.contractField("Profile", versioned(contract.Profile))
	if contract.Carried {
		c.contractField("Follows", string(contract.Follows)+", with its context")
	} else {
		c.contractField("Follows", string(contract.Follows))
	}
	c.showSettings(run.Settings())
	showAcceptance(c.contractField, contract.Acceptance)
}

// contractField leaves room for the longest label of a setting.
func (c *console) contractField(label, value string) { c.wideField(20, label, value) }

// showSettings shows only what is set.
func (c *console) showSettings(settings domain.Defaults) {
	settings.OutputSchema = json.RawMessage(display.Gist(string(settings.OutputSchema), gistLength))
	for _, fact := range display.Settings(settings) {
		c.contractField(fact.Label, fact.Words)
	}
}

func showAcceptance(field func(label, value string), rules []domain.AcceptanceRule) {
	for _, rule := range rules {
		field("Accept if", rule.Require+ifSet(" (%s)", rule.Message))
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
