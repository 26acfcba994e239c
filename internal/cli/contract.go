package cli

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/spf13/pflag"

	"github.com/countersign/countersign/domain"
	"github.com/countersign/countersign/internal/display"
)

// addContractFlags leaves at zero whatever is not given, so that a profile or an earlier run can fill it.
func addContractFlags(flags *pflag.FlagSet, d *domain.Defaults) {
	addToolsFlag(flags, &d.Tools)
	addBudgetFlags(flags, &d.Budget, "that the run may spend")
	flags.Lookup("steps").Usage += fmt.Sprintf(" (default: %d)", domain.DefaultBudget.Steps)
	flags.Lookup("tokens").Usage += fmt.Sprintf(" (default: %d)", domain.DefaultBudget.Tokens)
	flags.Lookup("cost-usd").Usage += "; models with no known price are then ruled out"
	addDurationFlag(flags, &d.Timeout, "timeout", "how long the run may last", domain.DefaultTimeout.String())
	addDurationFlag(flags, &d.ApprovalTimeout, "approval-timeout", "how long a proposal stays open, up to 30d at normal risk and 1d at high", domain.DefaultTimeout.String())
	addDurationFlag(flags, &d.Retention, "retention", "how long after its end the run's content is kept", "for good")
	flags.StringVar(&d.TaskType, "task-type", "", "a `label` by which rules and lists pick runs out (default: general)")
	addChoiceFlag(flags, &d.Risk, "risk", "the harm that a mistake could do, where high makes the approval policy strict", domain.RiskNormal, domain.RiskLow, domain.RiskNormal, domain.RiskHigh)
	addChoiceFlag(flags, &d.Classification, "classification", "how sensitive the data is, which rules out models that are classified lower", domain.Internal, domain.Classifications...)
	addChoiceFlag(flags, &d.ApprovalPolicy, "approval-policy", "whether a recipient or link that you did not give is warned of or denied",
		domain.ApprovalStandard, domain.ApprovalStandard, domain.ApprovalStrict)
	addChoiceFlag(flags, &d.Memory, "memory", "whether the run may use lasting memory, and a follow-up carry its context", domain.MemoryCarry, domain.MemoryCarry, domain.MemoryNone)
	addChoiceFlag(flags, &d.Escalation, "escalation", "whether a child's call that needs you reaches your inbox or is denied",
		domain.EscalateToOwner, domain.EscalateToOwner, domain.FailClosed)
	addCountFlag(flags, &d.Context.MaxTokens, "max-context-tokens", math.MaxInt32, "the most tokens that one model call is sent, at least 2048")
	flags.Func("output-schema", "a `file` with the JSON Schema that the answer must satisfy", func(path string) (err error) {
		d.OutputSchema, err = readJSON(path)
		return err
	})
	addModelFlags(flags, &d.Models)
}

func addModelFlags(flags *pflag.FlagSet, models *domain.ModelConstraints) {
	addListFlag(flags, &models.Allow, "models", "use only these models, in this order, as `names` with commas between (default: all)")
	addListFlag(flags, &models.Regions, "regions", "use only models in one of these `regions`, with commas between")
	addListFlag(flags, &models.Capabilities, "capabilities", "use only models with all these `labels`, with commas between")
	addDollarsFlag(flags, &models.MaxPrice, "max-price", "the most that a million tokens, in or out, may cost")
	addCountFlag(flags, &models.MinContextTokens, "min-context-tokens", math.MaxInt32, "the smallest window, in tokens, that a model may have")
	addChoiceFlag(flags, &models.Prefer, "prefer", "the order in which models are tried", domain.PreferListed, domain.PreferListed, domain.PreferCheapest)
}

func (c *console) showContract(run domain.Run) {
	contract := run.Contract
	c.blank()
	c.say("Contract, version %d", contract.Version)
	c.contractField("Request", contract.RequestID)
	c.contractField("Correlation", contract.CorrelationID)
	c.contractField("Asked by", actorText(contract.Actor))
	c.contractField("Routine", occurrenceText(contract.Routine))
	c.contractField("Profile", profileText(contract.Profile))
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

// dollarsIfSet formats an amount, and returns "" for zero.
func dollarsIfSet(amount domain.USD) string {
	if amount == 0 {
		return ""
	}
	return display.ExactDollars(amount)
}

func profileText(profile domain.ProfileVersion) string {
	if profile.Name == "" {
		return ""
	}
	return fmt.Sprintf("%s@%d", profile.Name, profile.Version)
}
