package domain

import (
	"cmp"
	"fmt"
	"math"
)

// The largest budget that can be asked for. The tags below repeat these.
const (
	// MaxSteps is the most steps that a budget can have.
	MaxSteps   = 1_000_000
	MaxTokens  = 1_000_000_000_000
	MaxCostUSD = 1_000_000
)

// Budget bounds a run. In a request, a zero leaves that bound as it is.
type Budget struct {
	Steps   int `json:"steps,omitempty" minimum:"1" maximum:"1000000" doc:"Each model turn, call with no effect, and judging of an action is one step."`
	Tokens  int `json:"tokens,omitempty" minimum:"1" maximum:"1000000000000" doc:"Model tokens, in and out."`
	CostUSD USD `json:"cost_usd,omitempty" exclusiveMinimum:"0" maximum:"1000000" doc:"Default: no bound. With one, only models that have a price are used."`
}

const (
	// defaultSteps is the steps in a run's default budget.
	defaultSteps = 1000
	// defaultTokens is the model tokens in a run's default budget.
	defaultTokens = 5_000_000
)

// DefaultBudget is enough for a few hundred mails.
var DefaultBudget = Budget{Steps: defaultSteps, Tokens: defaultTokens}

// Or fills the bounds that b leaves out.
func (b Budget) Or(fallback Budget) Budget {
	return Budget{Steps: cmp.Or(b.Steps, fallback.Steps), Tokens: cmp.Or(b.Tokens, fallback.Tokens), CostUSD: cmp.Or(b.CostUSD, fallback.CostUSD)}
}

// Amount returns the bounds on model use, without the steps.
func (b Budget) Amount() Amount { return Amount{b.Tokens, b.CostUSD} }

// Exceeds reports whether b allows anything that the ceiling does not.
func (b Budget) Exceeds(ceiling Budget) bool {
	return b.Steps > ceiling.Steps || !b.Amount().Within(ceiling.Amount()) || (b.CostUSD == 0 && ceiling.CostUSD > 0)
}

func (b Budget) String() string {
	if b.CostUSD == 0 {
		return fmt.Sprintf("%d steps and %d tokens", b.Steps, b.Tokens)
	}
	return fmt.Sprintf("%d steps, %d tokens and $%v", b.Steps, b.Tokens, b.CostUSD)
}

// RaisedBudget returns a budget with which a run that has spent its own can go on: what is short is doubled.
// If a script needs more steps than that, it gets them, with some to spare for what follows it.
func (r Run) RaisedBudget() Budget {
	budget, need := r.Budget, r.Usage.Amount().Plus(*cmp.Or(r.Needs, &Amount{}))
	if need.Tokens >= budget.Tokens {
		budget.Tokens = min(2*need.Tokens, MaxTokens)
	}
	if budget.CostUSD > 0 && need.CostUSD >= budget.CostUSD {
		budget.CostUSD = min(USD(math.Ceil(float64(need.CostUSD)*200)/100), MaxCostUSD)
	}
	if r.Usage.Steps >= budget.Steps || budget == r.Budget {
		budget.Steps = min(max(2*budget.Steps, r.StepsNeeded+r.StepsNeeded/10), MaxSteps)
	}
	return budget
}

// Usage is what a run has spent.
type Usage struct {
	Steps   int `json:"steps"`
	Tokens  int `json:"tokens"`
	CostUSD USD `json:"cost_usd"`
}

// Amount returns the model use, without the steps.
func (u Usage) Amount() Amount { return Amount{u.Tokens, u.CostUSD} }

// Exhausts reports whether the usage has reached any of a budget's bounds.
func (u Usage) Exhausts(b Budget) bool {
	return u.Steps >= b.Steps || u.Tokens >= b.Tokens || (b.CostUSD > 0 && u.CostUSD >= b.CostUSD)
}

// Plus adds two usages.
func (u Usage) Plus(other Usage) Usage {
	amount := u.Amount().Plus(other.Amount())
	return Usage{u.Steps + other.Steps, amount.Tokens, amount.CostUSD}
}

// Minus subtracts a usage. No field goes below zero.
func (u Usage) Minus(other Usage) Usage {
	left := u.Plus(Usage{-other.Steps, -other.Tokens, -other.CostUSD})
	return Usage{max(left.Steps, 0), max(left.Tokens, 0), max(left.CostUSD, 0)}
}

// Amount is model use. As a limit, a zero field is no limit.
type Amount struct {
	Tokens  int `json:"tokens,omitempty" doc:"Model tokens, in and out."`
	CostUSD USD `json:"cost_usd,omitempty" doc:"Model cost, in US dollars."`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.Tokens + b.Tokens, a.CostUSD.Plus(b.CostUSD)} }

// Minus subtracts an amount.
func (a Amount) Minus(b Amount) Amount { return a.Plus(Amount{-b.Tokens, -b.CostUSD}) }

// Within reports whether the amount keeps to a limit.
func (a Amount) Within(limit Amount) bool {
	return (limit.Tokens == 0 || a.Tokens <= limit.Tokens) && (limit.CostUSD == 0 || a.CostUSD <= limit.CostUSD)
}

// Allowance is an owner's use over one rolling span.
type Allowance struct {
	Span  Duration `json:"span"`
	Limit Amount   `json:"limit" doc:"A field that is left out has no limit."`
	Used  Amount   `json:"used"`
	Left  Amount   `json:"left" doc:"Only the fields that have a limit mean anything."`
}

// OwnerUsage is the short window, then the week.
type OwnerUsage struct {
	Allowances []Allowance `json:"allowances" nullable:"false"`
}
