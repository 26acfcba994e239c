package display

import (
	"cmp"

	"github.com/dustin/go-humanize"

	"github.com/countersign/countersign/domain"
)

// Settings puts the settings of a run or a profile into words. One that is left out has a label and no words.
func Settings(d domain.Defaults) []Fact {
	tools := ""
	if d.Tools != nil {
		tools = cmp.Or(Listed(d.Tools), "None")
	}
	number := func(n int) string { return humanize.Comma(int64(n)) }
	tokens := func(n int) string { return number(n) + " tokens" }
	return []Fact{
		{"Task type", d.TaskType},
		{"Risk", string(d.Risk)},
		{"Classification", string(d.Classification)},
		{"Approval policy", string(d.ApprovalPolicy)},
		{"Approval timeout", unlessZero(d.ApprovalTimeout, domain.Duration.String)},
		{"Tools", tools},
		{"Escalation", string(d.Escalation)},
		{"Steps", unlessZero(d.Budget.Steps, number)},
		{"Model tokens", unlessZero(d.Budget.Tokens, number)},
		{"Cost", unlessZero(d.Budget.CostUSD, ExactDollars)},
		{"Timeout", unlessZero(d.Timeout, domain.Duration.String)},
		{"Models", Listed(d.Models.Allow)},
		{"Regions", Listed(d.Models.Regions)},
		{"Capabilities", Listed(d.Models.Capabilities)},
		{"Min context tokens", unlessZero(d.Models.MinContextTokens, tokens)},
		{"Max price", unlessZero(d.Models.MaxPrice, ExactDollars)},
		{"Prefer", string(d.Models.Prefer)},
		{"Max context tokens", unlessZero(d.Context.MaxTokens, tokens)},
		{"Memory", string(d.Memory)},
		{"Output schema", string(d.OutputSchema)},
		{"Retention", unlessZero(d.Retention, domain.Duration.String)},
	}
}

func unlessZero[Value comparable](value Value, write func(Value) string) string {
	var zero Value
	if value == zero {
		return ""
	}
	return write(value)
}
